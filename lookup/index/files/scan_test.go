package files_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// messyLake is a folder of files as they are after some years.
type messyLake struct {
	disk
	random *rand.Rand
	serial int
	names  []string // from the disk's folder
}

var messyKeys = []string{"user_id", "uid", "email", "tenant"}

const messyUsers = 25

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (m *messyLake) next() string {
	m.serial++
	return fmt.Sprint("s", m.serial)
}

func (m *messyLake) user() int { return 1000 + m.random.IntN(messyUsers) }

func (m *messyLake) email() string {
	return fmt.Sprintf(pick(m.random, "user%d@example.com", "User%d@Example.COM"), m.user())
}

// columns draws those of one file: the user's has been renamed, and others come and go.
func (m *messyLake) columns() []string {
	columns := []string{"serial", "pad"}
	for _, column := range []string{pick(m.random, "uid", "user_id"), "email", "tenant"} {
		if m.random.IntN(4) > 0 {
			columns = append(columns, column)
		}
	}
	m.random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns
}

// value draws a column's text. A few long rows give a file several parts.
func (m *messyLake) value(column string) string {
	switch column {
	case "serial":
		return m.next()
	case "pad":
		if m.random.IntN(60) == 0 {
			return strings.Repeat("x", 300<<10)
		}
		return strconv.Itoa(m.user()) // which is no key here
	case "email":
		return m.email()
	case "tenant":
		return pick(m.random, "t1", "t2", "t3")
	default:
		return strconv.Itoa(m.user())
	}
}

func isUser(column string) bool { return column == "uid" || column == "user_id" }

func (m *messyLake) foreignLine() string {
	return fmt.Sprintf("WARN %s: mail to <%s> for user=%d failed", m.next(), m.email(), m.user())
}

func (m *messyLake) jsonLine() string {
	var members []string
	for _, column := range m.columns() {
		value := m.value(column)
		spelled := strconv.Quote(value)
		if isUser(column) {
			spelled = pick(m.random, spelled, value, value+".0", "null", fmt.Sprintf("[%s,%d]", value, m.user()))
		}
		members = append(members, strconv.Quote(column)+":"+spelled)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (m *messyLake) csvLine(header []string) string {
	var fields []string
	for _, column := range header {
		value := m.value(column)
		if isUser(column) {
			value += pick(m.random, "", ".0")
		}
		fields = append(fields, value)
	}
	return strings.Join(fields, ",")
}

// lines draws more of a text file, given what it has so far.
func (m *messyLake) lines(name, before string, n int) string {
	first, _, _ := strings.Cut(before, "\n")
	var text strings.Builder
	for i := range n {
		switch odd := m.random.IntN(12); {
		case strings.Contains(name, ".log") || (odd == 0 && i > 1):
			text.WriteString(m.foreignLine())
		case strings.Contains(name, ".csv"):
			text.WriteString(m.csvLine(strings.Split(first, ",")))
		case odd == 1:
			torn := fmt.Sprintf(`{"serial":%q,"uid":%d,"email":%q}`, m.next(), m.user(), m.email())
			text.WriteString(torn[:len(torn)-1-m.random.IntN(30)])
		default:
			text.WriteString(m.jsonLine())
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (m *messyLake) parquetFile(rows int) string {
	userType := pick(m.random, parquet.Int(32), parquet.Int(64), parquet.String(), parquet.Leaf(parquet.DoubleType))
	columns := m.columns()
	group := parquet.Group{}
	for _, column := range columns {
		group[column] = parquet.String()
		if isUser(column) {
			group[column] = userType
		}
	}

	var out bytes.Buffer
	w := parquet.NewWriter(&out, parquet.NewSchema("row", group), parquet.MaxRowsPerRowGroup(7))
	slices.Sort(columns)
	for range rows {
		var row parquet.Row
		for i, column := range columns {
			value, err := group[column].Type().ConvertValue(parquet.ValueOf(m.value(column)), parquet.String().Type())
			check(m.t, err)
			row = append(row, value.Level(0, 0, i))
		}
		_, err := w.WriteRows([]parquet.Row{row})
		check(m.t, err)
	}
	check(m.t, w.Close())
	return out.String()
}

func (m *messyLake) fill(name string) {
	rows := 3 + m.random.IntN(30)
	var content string
	switch {
	case strings.Contains(name, ".parquet"):
		content = m.parquetFile(rows)
	case strings.Contains(name, ".csv"):
		content = strings.Join(m.columns(), ",") + "\n"
		content += m.lines(name, content, rows)
	default:
		content = m.lines(name, "", rows)
	}
	if strings.HasSuffix(name, ".gz") {
		content = gzipped(content)
	}
	m.write(name, content)
}

func (m *messyLake) add() {
	folder := pick(m.random, "", "_archive/", "tenant=t1/", "2024/tenant=t4/")
	name := "lake/" + folder + m.next() + pick(m.random, ".parquet", ".parquet", ".jsonl", ".jsonl.gz", ".csv", ".csv.gz", ".log")
	m.names = append(m.names, name)
	m.fill(name)
}

// move does to a file one of the things that keep its rows.
func (m *messyLake) move() {
	name := &m.names[m.random.IntN(len(m.names))]
	from := *name
	_, extensions, _ := strings.Cut(filepath.Base(from), ".")
	*name = filepath.ToSlash(filepath.Dir(from)) + "/" + m.next() + "." + extensions
	switch how := m.random.IntN(3); {
	case how == 0 && !strings.HasSuffix(from, ".gz") && !strings.HasSuffix(from, ".parquet"):
		*name += ".gz"
		m.write(*name, gzipped(m.read(from)))
		m.remove(from)
	case how == 1:
		m.write(*name, m.read(from))
		m.write(from, "")
	default:
		m.rename(from, *name)
	}
}

// change does to a file one of the things that do not.
func (m *messyLake) change() {
	at := m.random.IntN(len(m.names))
	name := m.names[at]
	switch how := m.random.IntN(4); {
	case how == 0:
		m.add()
	case how == 1 && len(m.names) > 6:
		m.remove(name)
		m.names = slices.Delete(m.names, at, at+1)
	case how == 2 && !strings.HasSuffix(name, ".gz") && !strings.HasSuffix(name, ".parquet"):
		m.write(name, m.read(name)+m.lines(name, m.read(name), 4))
	default:
		info, err := os.Stat(m.path(name))
		check(m.t, err)
		m.fill(name)
		check(m.t, os.Chtimes(m.path(name), info.ModTime(), info.ModTime()))
	}
}

// searchKeys has every key that may be in the lake, and some that cannot, in a random order.
func (m *messyLake) searchKeys() []string {
	keys := []string{"t1", "t2", "T3", "t4", "t5", "example"}
	for user := 1000; user < 1002+messyUsers; user++ {
		keys = append(keys, strconv.Itoa(user), fmt.Sprintf("USER%d@example.com", user))
	}
	m.random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys[:pick(m.random, 1, 5, len(keys), len(keys))]
}

// scanned returns what a search must give, as "key label file".
func (m *messyLake) scanned(keys []string, opts files.FindOptions) []string {
	columns := messyKeys
	rows := readPlainly(m.t, m.path("lake"))
	slices.SortStableFunc(rows, func(a, b plainRow) int { return strings.Compare(a.file, b.file) })
	if opts.In != "" {
		columns = []string{opts.In}
		rows = slices.DeleteFunc(rows, func(r plainRow) bool { return strings.Contains(filepath.Base(r.file), ".log") })
	}

	var want []string
	for _, key := range keys {
		found := int64(0)
		for _, row := range rows {
			if row.has(key, columns) && (opts.Limit == 0 || found < opts.Limit) {
				found++
				want = append(want, key+" "+row.label()+" "+row.file)
			}
		}
	}
	return want
}

// search calls during at its first match.
func (m *messyLake) search(view *files.View, keys []string, opts files.FindOptions, during func()) []string {
	var got []string
	_, err := view.Find(m.t.Context(), bytes.Fields([]byte(strings.Join(keys, " "))), opts, func(match files.Match) error {
		if len(got) == 0 {
			during()
		}
		row := struct{ Serial string }{string(match.Row)}
		if !match.IsText {
			check(m.t, json.Unmarshal(match.Row, &row))
		}
		got = append(got, string(match.Key)+" "+row.Serial+" "+match.File)
		return nil
	})
	check(m.t, err)
	return got
}

func (m *messyLake) expectSame(when string, got, want []string) {
	m.t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			m.t.Fatalf("%s: %d rows, want %d; from number %d on they are %.300q, want %.300q", when, len(got), len(want), i,
				strings.Join(got[i:], "\n"), strings.Join(want[i:], "\n"))
		}
	}
}

// withoutFiles leaves of some results what a rotation does not change.
func withoutFiles(results []string) []string {
	for i, result := range results {
		results[i] = result[:strings.LastIndexByte(result, ' ')]
	}
	slices.Sort(results)
	return results
}

func (m *messyLake) compare(x *files.Index, when string) {
	m.t.Helper()
	view, err := x.View(m.t.Context(), files.ViewOptions{})
	check(m.t, err)
	keys := m.searchKeys()
	opts := files.FindOptions{In: pick(m.random, "", "", "email", "uid"), Limit: pick[int64](m.random, 0, 0, 2)}
	m.expectSame(when, m.search(view, keys, opts, func() {}), m.scanned(keys, opts))

	// Files move after the listing, and again once the search has begun.
	opts.Limit = pick[int64](m.random, 0, 1e9)
	want := m.scanned(keys, opts)
	m.move()
	got := m.search(view, keys, opts, func() {
		m.move()
		m.move()
	})
	m.expectSame(when+", with moves", withoutFiles(got), withoutFiles(want))
}

func TestFindGivesTheRowsOfAPlainReader(t *testing.T) {
	seeds := uint64(4)
	if testenv.Long() {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			compareWithPlainReader(t, seed)
		})
	}
}

func compareWithPlainReader(t *testing.T, seed uint64) {
	m := &messyLake{disk: newDisk(t), random: rand.New(rand.NewPCG(seed, 21))}
	m.write("lake/_SUCCESS", "")
	m.write("lake/0.jsonl", `{"serial":"s0","uid":1,"user_id":1,"email":"","tenant":""}`+"\n")
	for range 10 {
		m.add()
	}
	settings := files.Settings{Paths: []string{m.path("lake")}, Input: files.Input{Keys: messyKeys, IgnoreCase: true}}
	x := m.open()

	for round := range 6 {
		if round%2 == 0 {
			info, err := x.Update(t.Context(), settings, files.UpdateOptions{})
			if err != nil || len(info.Failures) > 0 {
				t.Fatalf("round %d: %v, %v", round, info.Failures, err)
			}
		}
		m.compare(x, fmt.Sprint("round ", round))
		m.change()
		m.change()
	}
	verified, err := x.Verify(t.Context(), store.VerifyOptions{})
	if err != nil || len(verified.Hidden)+len(verified.Unread)+len(verified.Faults) > 0 {
		t.Errorf("got %+v, %v", verified, err)
	}
}
