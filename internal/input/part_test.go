package input

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

// scanned is all that a Scanner gave.
type scanned struct {
	rows   []string // in the format Words, one for each line
	parts  []Part
	starts []int // of each part in rows

	end      Part
	finished bool
	err      error
}

func scanAll(name string, text io.Reader, from Part, end int64, opts ScanOptions) scanned {
	var all scanned
	s, err := ScanText(name, text, from, end, opts)
	if err != nil {
		return scanned{err: err}
	}
	for s.Next() {
		if len(all.parts) == 0 || s.Part() != all.parts[len(all.parts)-1] {
			all.parts = append(all.parts, s.Part())
			all.starts = append(all.starts, len(all.rows))
		}
		all.rows = append(all.rows, describeLines(s)...)
	}
	all.end, all.finished = s.End()
	all.err = s.Err()
	s.Close()
	return all
}

func describeLines(s *Scanner) []string {
	text, isText := s.Text()
	if !isText {
		row, _ := s.RowAsJSON()
		return []string{describeRow(s) + " " + string(row)}
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, fmt.Sprintf("%d?%s", s.Line()+int64(len(lines)), line))
	}
	return lines
}

// checkParts cuts a text wherever it may be cut. The rows must be the same however the bytes
// arrive, when each part is read alone from only its own bytes, and when the rest is appended later.
func checkParts(t *testing.T, name, text string, opts ScanOptions) {
	t.Helper()
	whole := scanAll(name, strings.NewReader(text), Part{}, ToEnd, opts)
	if whole.err != nil {
		if !errors.Is(whole.err, fault.ErrInvalid) {
			t.Fatalf("an error of the wrong class: %v", whole.err)
		}
		return
	}
	opts.PartBytes = 1
	cut := scanAll(name, iotest.OneByteReader(strings.NewReader(text)), Part{}, ToEnd, opts)
	if cut.err != nil || !slices.Equal(cut.rows, whole.rows) {
		t.Fatalf("%q at once: %q; by the byte: %q, %v", text, whole.rows, cut.rows, cut.err)
	}

	for i, part := range cut.parts {
		end, want := int64(ToEnd), cut.rows[cut.starts[i]:]
		if i+1 < len(cut.parts) {
			end, want = cut.parts[i+1].Offset, cut.rows[cut.starts[i]:cut.starts[i+1]]
		}
		own := text[part.Offset:min(end, int64(len(text)))]
		for _, available := range []string{text[part.Offset:], own} {
			got := scanAll(name, strings.NewReader(available), part, end, opts)
			if got.err != nil || !slices.Equal(got.rows, want) {
				t.Fatalf("%q: %+v in %q gives %q, %v; want %q", text, part, available, got.rows, got.err, want)
			}
		}
	}
	checkAppends(t, name, text, opts, whole.rows)
}

func checkAppends(t *testing.T, name, text string, opts ScanOptions, want []string) {
	t.Helper()
	for n := len(text) - 1; n >= max(0, len(text)-64); n -= 1 + n%7 {
		head := scanAll(name, strings.NewReader(text[:n]), Part{}, ToEnd, opts)
		if head.err != nil || len(head.parts) == 0 {
			continue
		}
		from, kept := head.end, head.rows
		if !head.finished {
			last := len(head.parts) - 1
			from, kept = head.parts[last], head.rows[:head.starts[last]]
		}
		tail := scanAll(name, strings.NewReader(text[from.Offset:]), from, ToEnd, opts)
		if got := slices.Concat(kept, tail.rows); tail.err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q, appended to at %d and read from %+v: got %q, %v; want %q", text, n, from, got, tail.err, want)
		}
	}
}

// manyRows are more than a table's sample, before whose end no part starts.
var manyRows = "id,v\n" + strings.Repeat("1,2\n", sampleRows)

func TestAPartOfATableKnowsItsHeader(t *testing.T) {
	text := manyRows + "v,x,id\r\n3,\"4\n5\",6\n7,\"open\n8,9,a\n" + hole + "city,zip,id\nb,c,d\nid,east,west\n\"e\",f,g\n"
	checkParts(t, "a.csv", text, byKeys("id"))

	got := scanAll("a.csv", strings.NewReader(text), Part{}, ToEnd, ScanOptions{Keys: []string{"id"}, PartBytes: 1})
	if len(got.parts) < 6 || !got.finished {
		t.Errorf("%d parts, finished: %v", len(got.parts), got.finished)
	}
}

func TestPartsAreSoughtInAnyOrder(t *testing.T) {
	var lines strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&lines, "{\"id\":%d}\n", i)
	}
	for _, c := range []struct {
		name, text string
		parts      int
	}{
		{"a.jsonl", lines.String(), 4},
		{"a.jsonl.gz", gzipped(lines.String()), 1},
		{"wide.jsonl", encoded(utf16LE, byteOrderMark+lines.String()), 1},
		{"a.parquet", parquetFile(t, people(10), 3), 4},
	} {
		s, err := Scan(t.Context(), c.name, section(c.text), ScanOptions{Keys: []string{"id"}, PartBytes: 64 << 10})
		if err != nil {
			t.Fatal(err)
		}
		var parts []Part
		rows := map[Part][]string{}
		for s.Next() {
			if rows[s.Part()] == nil {
				parts = append(parts, s.Part())
			}
			rows[s.Part()] = append(rows[s.Part()], describeRow(s))
		}
		if len(parts) != c.parts || parts[0] != (Part{}) || s.Err() != nil {
			t.Fatalf("%s has the parts %v, want %d: %v", c.name, parts, c.parts, s.Err())
		}

		end := int64(ToEnd)
		for _, part := range slices.Backward(parts) {
			s.Seek(part, end)
			if got := describeRows(s); !slices.Equal(got, rows[part]) || s.Err() != nil {
				t.Errorf("%s: %+v gives %d rows, want %d: %v", c.name, part, len(got), len(rows[part]), s.Err())
			}
			end = part.Offset
		}
		s.Close()
	}
}

func TestADamagedContextIsAnError(t *testing.T) {
	for name, contexts := range map[string][]string{
		"a.csv":  {"", "x", `"{}"""`, `"{\"d\":[[5,0]]}"",""id"`},
		"a.json": {"x", `""`, `"]1"`, `"}0"`},
	} {
		for _, context := range contexts {
			_, err := ScanText(name, strings.NewReader("1"), Part{Offset: 1, Context: context}, ToEnd, byKeys("id"))
			if !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("%s, %q: got %v", name, context, err)
			}
		}
	}
}

// splitters are the ways to read text. Each has a sound last row, whose key is "needle".
var splitters = []struct {
	name, head, last string
	opts             ScanOptions
}{
	{"a.jsonl", "", `{"id":"needle"}`, byKeys("id")},
	{"a.json", "", `{"id":"needle"}`, byKeys("1")},
	{"a.json", "", `{"R":[{"id":"needle"}]}`, ScanOptions{Options: Options{Rows: "R"}, Keys: []string{"id"}}},
	{"a.csv", manyRows, "needle,needle", byKeys("id", "v")},
	{"a.csv", manyRows, "needle,x", ScanOptions{Options: Options{NoHeader: true, Escape: `\`}}},
	{"a.tsv", "", "", byKeys("id")},
	{"a.txt", "", "needle", ScanOptions{Options: Options{Format: Lines}}},
	{"a.log", "", "needle", ScanOptions{}},
}

// checkSplitter holds a splitter to checkParts, and to hiding nothing: a sound row must
// give its key or be text, whatever stands above it.
func checkSplitter(t *testing.T, text string, kind int) {
	c := splitters[kind%len(splitters)]
	checkParts(t, c.name, c.head+text, c.opts)

	all := scanAll(c.name, strings.NewReader(c.head+text+"\n"+c.last+"\n"), Part{}, ToEnd, c.opts)
	isFound := slices.ContainsFunc(all.rows, func(row string) bool {
		afterLine := strings.TrimLeft(row, "0123456789")
		keys, _, _ := strings.Cut(afterLine, " ")
		return strings.Contains(keys, "needle") || (afterLine[0] == '?' && strings.Contains(row, "needle"))
	})
	if all.err == nil && c.last != "" && !isFound {
		t.Fatalf("%s, %+v: %q hides the row below it: %q", c.name, c.opts.Keys, text, all.rows)
	}
}

// Files with a byte-order mark and no last line end look like this once they are joined.
func TestInvisibleCharactersMayPartTheRowsOfALine(t *testing.T) {
	for _, gap := range []string{byteOrderMark, "\u00a0", "\u200b \f"} {
		text := `{"id":1}` + gap + `{"id":2}` + gap + "\n"
		checkParts(t, "a.jsonl", text, byKeys("id"))
		got := scanAll("a.jsonl", strings.NewReader(text), Part{}, ToEnd, byKeys("id"))
		if want := []string{`1:1 {"id":1}`, `1:2 {"id":2}`}; !slices.Equal(got.rows, want) {
			t.Errorf("%q gives %q, %v", text, got.rows, got.err)
		}
	}
}

func TestAnyMixOfTornTextSplitsAlike(t *testing.T) {
	jsonPieces := []string{
		`{"id":1}`, `{"R":[`, `{"id":`, `{"x":`, "{", "}", "[", "]", ",", `"`, `"a"`, "2", "x", " ", "\\", "\xe9", "]}",
		"\n", "\n", "\n", "\r", "\r\n", hole, byteOrderMark, "\u00a0", "\f",
	}
	tablePieces := []string{
		"id", "v", "1", "a", ",", ",", "\t", `"`, `"`, `\`, " ", "#Fields: id v", "#", "\xe9", "1,2\n",
		"\n", "\n", "\r", "\r\n", hole, byteOrderMark,
	}
	texts := 400
	if testenv.Long() {
		texts = 20_000
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range texts {
		pieces := tablePieces
		if strings.Contains(splitters[i%len(splitters)].name, "json") {
			pieces = jsonPieces
		}
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		t.Run("", func(t *testing.T) { checkSplitter(t, text.String(), i) })
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		"{\"id\":1,\n[{\"id\":[2]},\n{\"R\":[{\"id\":3}\r\n" + hole + "]}{\"id\":4} x", "3,\"4\n5\"\nv,id\r6,\"7\n" + hole + "8",
		"[\n[1,2],\n\"a\"]\n[3]\n", "#Fields: id v\n1 2\n", "{\"R\":[{\"id\":1},{\"id\":2}],\"x\":{}}\n{\n\"x\":\n",
	} {
		for kind := range splitters {
			f.Add(seed, uint8(kind))
		}
	}
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		isUTF16 := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") || strings.HasPrefix(text, "\x00\x00\xfe")
		if len(text) < 300 && Sniff([]byte(text)) == Plain && !isUTF16 {
			checkSplitter(t, text, int(kind))
		}
	})
}
