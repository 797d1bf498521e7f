package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func section(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

// describeRow gives the current row as "LINE:KEY,KEY", or as "LINE?TEXT" if it is text.
// A key of another column than the first has its index before it, as in "1=KEY".
func describeRow(s *Scanner) string {
	if text, ok := s.Text(); ok {
		return fmt.Sprintf("%d?%s", s.Line(), text)
	}
	var keys []string
	for key, ok := s.NextKey(); ok; key, ok = s.NextKey() {
		if key.Column == 0 {
			keys = append(keys, string(key.Text))
		} else {
			keys = append(keys, fmt.Sprintf("%d=%s", key.Column, key.Text))
		}
	}
	return fmt.Sprintf("%d:%s", s.Line(), strings.Join(keys, ","))
}

func describeRows(s *Scanner) []string {
	var rows []string
	for s.Next() {
		rows = append(rows, describeRow(s))
	}
	return rows
}

func byKeys(keys ...string) ScanOptions { return ScanOptions{Keys: keys} }

// scanning is a file that is searched, and all its rows.
type scanning struct {
	name, text string
	opts       ScanOptions
	want       string // the rows, with " | " between them
	warning    string // part of a warning, if there must be one
	failure    string // part of the error that follows the rows, if there must be one
}

func checkScannings(t *testing.T, scannings map[string]scanning) {
	t.Helper()
	for title, c := range scannings {
		t.Run(title, func(t *testing.T) {
			s, err := Scan(t.Context(), c.name, section(c.text), c.opts)
			if err != nil {
				t.Fatal(err)
			}
			got := strings.Join(describeRows(s), " | ")
			if got != c.want {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
			if err := s.Err(); (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Fatalf("got the error %v, want %q", err, c.failure)
			}
			if warnings := strings.Join(s.Summary().Warnings, "\n"); !strings.Contains(warnings, c.warning) {
				t.Errorf("warnings %q, want %q", warnings, c.warning)
			}
			if s.Format() != Parquet {
				checkParts(t, c.name, c.text, c.opts)
			}
		})
	}
}

const hole = "\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func TestABadLineOfJSONCostsOnlyItself(t *testing.T) {
	scannings := map[string]scanning{}
	for _, bad := range []string{
		`{"id":"x","sta`, `{"id":"x",`, `{"id":"x","a":`, `{"a":[{"id":"x"},`, `{"id":"x","s{"id":"y"}`, `{`, `"x"},`,
		`listening on :8080`, `[INFO] x`, `[2026-03-01 09:00] x`, `[1] x`, `  at main.go:7`, `7`, `"x"`, `["x"]`,
		`{"id":"x"} and more`, `{"id":"x","n":NaN}`, `{"id":"x","id":"y"}`, `{"id":{"n":"x"}}`, `{"id":["x",{}]}`,
		`{"id":"\ud83d"}`, "{\"id\":\"x\",\"m\":\"\xe9\"}", "{\"id\":\"x\",\"m\":\"\t\"}",
	} {
		const a, b = `{"id":"a"}` + "\n", `{"id":"b"}` + "\n"
		for place, c := range map[string]scanning{
			"first":  {text: bad + "\n" + a + b, want: "1?" + bad + " | 2:a | 3:b"},
			"second": {text: a + bad + "\r\n" + b + a, want: "1:a | 2?" + bad + " | 3:b | 4:a"},
			"last":   {text: a + b + bad, want: "1:a | 2:b | 3?" + bad},
			"a hole": {text: a + bad + hole + b, want: "1:a | 2?" + bad + " | 2:b"},
		} {
			c.name, c.opts, c.warning = "a.jsonl", byKeys("id"), "1 line could not be parsed"
			scannings[bad+", "+place] = c
		}
	}
	checkScannings(t, scannings)
}

func TestEachRowOfJSONHasItsOwnKeys(t *testing.T) {
	jsonl := func(keys string, want string, lines ...string) scanning {
		return scanning{name: "a.jsonl.1", text: strings.Join(lines, "\n"), opts: byKeys(strings.Fields(keys)...), want: want}
	}
	checkScannings(t, map[string]scanning{
		"spellings": jsonl("requestId", "1: | 2:a | 3:b | 4:c", `{"m":0}`, `{"request_id":"a"}`, `{"requestId":"b"}`, `{"Request ID":"c"}`),
		"the exact one wins": jsonl("user_id", "1:3 | 2:4 | 3:",
			`{"userId":2,"user_id":3}`, `{"userId":4,"user_id":null}`, `{"userIds":5}`),
		"an accent":        jsonl("clé", "1:1", `{"Cl\u00c9":1}`),
		"paths":            jsonl("a.b_c", "1:2 | 2:3 | 3:4 | 4:", `{"a":{"b_c":1},"a.b_c":2}`, `{"a":{"b_c":3}}`, `{"A":{"bC":4}}`, `{"a":1}`),
		"dots below":       jsonl("a.b.c.d", "1:1", `{"a":{"b.c":{"d":1}}}`),
		"lists":            jsonl("s.id", "1:a,b,c", `{"s":[{"id":["\u0061",null,["\u0062"]]},{},[{"id":"c"}]]}`),
		"null or absent":   jsonl("id", "1: | 2: | 3: | 4:7", `{"x":1}`, `{"id":null}`, `{"id":[]}`, `{"id":7}`),
		"several columns":  jsonl("id ip", "1:7,1=a | 2:1=b", `{"ip":"a","id":7}`, `{"ip":"b"}`),
		"by number":        jsonl("2", "1:b | 2: | 3:d | 4?[5]", `{"x":"a","y":"b"}`, `{"x":"c"}`, `["c","d"]`, `[5]`),
		"a year as a name": jsonl("2024", "1:7", `{"2024":7}`),
		"as dump prints":   jsonl("key", "1:a | 2:\xff", `{"key":"a"}`, `{"key_hex":"ff"}`),
		"layouts in turn": jsonl("id", "1:a | 1:b | 2:c | 5:d | 5:e | 7:f | 9:g",
			`{"id":"a"} {"id":"b"}`, `{`, ` "id": "c"`, `}`, `[{"id":"d"},{"id":"e"}]`, `[`, `{"id":"f"}`, `]`, `{"id":"g"}`),
		"glued and torn": jsonl("id", `1:a | 1:b | 1?{"id":"c`, `{"id":"a"}{"id":"b"}{"id":"c`),
		"a bad element":  jsonl("id", `2:a | 3?{"id":"b", "n":NaN} | 5:c`, `[`, `{"id":"a"},`, `{"id":"b",`, `"n":NaN},`, `{"id":"c"}]`),
		"a torn list":    jsonl("id", `1:a | 1?{"id":"b | 2:c`, `[{"id":"a"},{"id":"b`, `[{"id":"c"},`),
		"a line in a list": jsonl("id", `2:a | 3?signal x | 4:b | 5:c | 6?]`,
			`[`, `{"id":"a"},`, `signal x`, `{"id":"b"},`, `{"id":"c"}`, `]`),
	})
}

func TestRowsInsideDocuments(t *testing.T) {
	documents := func(path, want string, lines ...string) scanning {
		opts := ScanOptions{Options: Options{Rows: path}, Keys: []string{"id"}}
		return scanning{name: "a.json", text: strings.Join(lines, "\n"), opts: opts, want: want}
	}
	const one = `{"Records":[{"id":"z"}]}`
	checkScannings(t, map[string]scanning{
		"one":      documents("Records", "1:a | 1:b", `{"n":{"Records":[]},"Records":[{"id":"a"},{"id":"b"}],"z":1}`),
		"indented": documents("records", "3:a | 6:z", `{`, `"Records": [`, `{"id": "a"}`, `]`, `}`, one),
		"none":     documents("Records", "3:z", `{"Records":[]}`, `{"Records":null}`, one),
		"no list":  documents("Records", "1:a", `{"Records":{"id":"a"}}`),
		"through lists": documents("a.b.c", "1:x | 1:y | 1:z",
			`{"a":[{"b":[{"c":[{"id":"x"}]},{"c":[{"id":"y"}]}]},7,{"b.c":[{"id":"z"}]}]}`),
		"another document": documents("Records", `1?{"id":"a"} | 2?started | 3:z`, `{"id":"a"}`, `started`, one),
		"torn above":       documents("Records", `1?{"x": | 2:z | 3:z`, `{"x":`, one, one),
		"torn in a row":    documents("Records", `1:a | 1?{"id":"b | 2:z`, `{"Records":[{"id":"a"},{"id":"b`, one),
		"torn after a row": documents("Records", `1:a | 2?`+one+` | 3?`+one, `{"Records":[{"id":"a"},`, one, one),
	})
}

func TestABadLineOfATableCostsOnlyItself(t *testing.T) {
	scannings := map[string]scanning{}
	for _, bad := range []string{`x`, `x,1,2`, `x,"open`, `x,"a" b`, `x,"say \"hi\""`, "x,\xe9", `listening on :8080`} {
		const header, a, b = "id,v\n", "a,1\n", "b,\"2\n3\"\n"
		for place, c := range map[string]scanning{
			"first":  {text: header + bad + "\n" + a + b, want: "2?" + bad + " | 3:a | 4:b"},
			"second": {text: header + a + bad + "\r\n" + b + a, want: "2:a | 3?" + bad + " | 4:b | 6:a"},
			"last":   {text: header + b + a + bad, want: "2:b | 4:a | 5?" + bad},
			"a hole": {text: header + a + bad + hole + b, want: "2:a | 3?" + bad + " | 3:b"},
		} {
			c.name, c.opts, c.warning = "a.csv", byKeys("id"), "1 line could not be parsed"
			scannings[bad+", "+place] = c
		}
	}
	checkScannings(t, scannings)
}

func TestEachRowOfATableGoesByItsOwnHeader(t *testing.T) {
	csv := func(keys string, want string, lines ...string) scanning {
		return scanning{name: "a.csv", text: strings.Join(lines, "\n"), opts: byKeys(strings.Fields(keys)...), want: want}
	}
	with := func(c scanning, opts Options, warning string) scanning {
		c.opts.Options, c.warning = opts, warning
		return c
	}
	checkScannings(t, map[string]scanning{
		"another order":   csv("id", "2:1 | 4:2", "id,name", "1,Ann", "name,id", "Bob,2"),
		"another case":    csv("id", "2:1 | 4:2", "id,name", "1,Ann", `"Name", ID`, "Bob,2"),
		"a column gained": csv("id", "1?n,x | 2?5,6 | 4:2", "n,x", "5,6", "n,id,x", "7,2,8"),
		"a column lost":   csv("id", "2:1 | 4:", "id,n,x", "1,5,6", "n,x", "7,8"),
		"other columns":   csv("id", "2:1 | 4:2", "id,name", "1,Ann", "city,zip,id", "Rome,7,2"),
		"perhaps a header": with(csv("id", "2:1 | 3:city,id | 4:Rome,2", "id,name", "1,Ann", "city,id", "Rome,2"),
			Options{}, "may be another header"),
		"a column replaced": csv("id", "2:1 | 4:2", "id,a,b,c", "1,5,6,7", "d,b,a,id", "8,6,5,2"),
		"names as data":     csv("name", "2:type,name | 3:size,bytes", "name,type,note", "type,text,name", "size,int,bytes"),
		"a name as data":    csv("email", "2:a@x.org | 3:b@x.org", "email,kind", "a@x.org,email", "b@x.org,phone"),
		"several columns":   csv("ip id old", "2:a,1=1", "id,ip", "1,a"),
		"a name twice":      csv("id", "2:1,2", "id,id", "1,2"),
		"no such column":    csv("id", "2:", "n;x,y", "1;2,3"),
		"a lost header":     csv("id", "1?r-1,200 | 2?r-2,201 | 4:r-3", "r-1,200", "r-2,201", "id,status", "r-3,202"),
		"a line above":      csv("id", "2?started x | 4:1", "# note", "started x", "id,v", "1,2"),
		"shifted cells":     csv("id", "2:1 | 3?Smith, J,2, | 4:3", "name,id,note", "Ann,1,", "Smith, J,2,", "Bob,3,"),
		"stray quotes":      csv("id", "2?a\t\"x | 3:b | 4:c", "id\tv", "a\t\"x", "b\t5\"", "c\t\"two", "lines\""),
		"last delimiters":   csv("id", "2:1 | 3:2", "id,v", "1,a,", "2,b,"),
		"perhaps no header": with(csv("1", "1?r-1,200 | 2:r-2", "r-1,200", "r-2,201"), Options{}, "--no-header"),
		"no header":         with(csv("2", "1?00 | 2:b | 3:c", "00", "a,b", "a,c,d"), Options{NoHeader: true}, ""),
		"a hole on top":     with(csv("1", "1:a | 2:b", hole+"a,1", "b,2"), Options{NoHeader: true}, ""),
		"ragged":            with(csv("id", "2: | 3:x", "a,id", "1", "2,x"), Options{Ragged: true}, ""),
		"no escape":         with(csv("id", `2?"say \"hi\"",1`, "v,id", `"say \"hi\"",1`), Options{}, "--escape"),
		"an escape":         with(csv("id", "2:1", "v,id", `"say \"hi\", x",1`), Options{Escape: `\`}, ""),
		"misencoded lines":  with(csv("id", "2?1,\"a \xe9\" | 4:2", "id,Stra\xdfe", "1,\"a", "\xe9\"", "2,b"), Options{}, "--encoding"),
		"fields in comments": csv("c-ip", "3:a | 6:b",
			"#Software: IIS", "#Fields: date c-ip", "2026-03-01 a", "#Date: later", "#Fields: c-ip port date", "b 80 2026-03-02"),
	})
}

func TestPartitionsStandInForColumns(t *testing.T) {
	opts := byKeys("tenant", "id")
	opts.Partitions = []Partition{{"Tenant", "outer"}, {"day", "1"}, {"Tenant", "T1"}}
	opts.IgnoreCase = true
	checkScannings(t, map[string]scanning{
		"JSON":    {name: "a.jsonl", text: `{"id":1}{"tenant":"t2"}` + "\nx", opts: opts, want: "1:1=1,t1 | 1:t2 | 2?x"},
		"CSV":     {name: "a.csv", text: "2024,n\n1,2\n", opts: opts, want: "2:t1"},
		"Parquet": {name: "000_0", text: parquetFile(t, people(2), 1), opts: opts, want: "0:1=0,t1 | 0:1=1,t1"},
	})
}

func TestStreamsThatStopOrBreak(t *testing.T) {
	const (
		a, b, c = `{"id":"a"}` + "\n", `{"id":"b","pad":"0123456789"}` + "\n", `{"id":"c"}` + "\n"
		// bzip2 of the first of those, since Go cannot write it.
		bzippedA = "\x42\x5a\x68\x31\x31\x41\x59\x26\x53\x59\x1d\x3f\x79\xf7\x00\x00\x04\xd9\x80\x00\x10\x10\x00\x00\x10\x24\x20" +
			"\x00\x0a\x20\x00\x31\x0c\x08\x21\xa1\x9a\x83\xe2\x4a\x10\xbc\x5d\xc9\x14\xe1\x42\x40\x74\xfd\xe7\xdc"
	)
	id := byKeys("id")
	scannings := map[string]scanning{
		"bzip2":                {text: bzippedA + bzippedA, want: "1:a | 2:a"},
		"bzip2, padded":        {text: bzippedA + hole, want: "1:a"},
		"bzip2, torn":          {text: bzippedA + bzippedA[:30] + bzippedA, want: "1:a", failure: "damaged"},
		"UTF-8 after UTF-16":   {text: encoded(utf16LE, byteOrderMark+a) + "r-3\r\nr-4\r\n", want: "1:a", failure: "appended"},
		"UTF-8 inside UTF-16":  {text: encoded(utf16LE, byteOrderMark+a) + "r-3\n" + encoded(utf16LE, c), want: "1:a", failure: "appended"},
		"UTF-8 after UTF-16BE": {text: encoded(utf16BE, byteOrderMark+a) + "r-3\n", want: "1:a", failure: "appended"},
		"UTF-16 after UTF-8":   {text: a + encoded(utf16BE, c), want: "1:a", failure: "UTF-16"},
		"Chinese in UTF-16":    {text: encoded(utf16LE, byteOrderMark+`{"id":"中文上午上一…ਜ"}`), want: "1:中文上午上一…ਜ"},
		"Chinese in UTF-16BE":  {text: encoded(utf16BE, byteOrderMark+`{"id":"中文上午上一…ਜ"}`), want: "1:中文上午上一…ਜ"},
	}
	for codec, compress := range map[string]func(string) string{"gzip": gzipped, "zstd": zstded, "xz": xzed} {
		torn := compress(b)
		scannings[codec+", stops"] = scanning{text: compress(a) + torn[:11], want: "1:a", warning: "still being written"}
		scannings[codec+", stops at once"] = scanning{text: torn[:7], warning: "still being written"}
		scannings[codec+", torn"] = scanning{text: compress(a) + torn[:11] + compress(c), want: "1:a", failure: "damaged"}
	}
	for title, c := range scannings {
		c.name, c.opts = "a.jsonl", id
		scannings[title] = c
	}
	checkScannings(t, scannings)
}

func TestNoPrefixOfAStreamPassesForTheWhole(t *testing.T) {
	for _, whole := range []string{gzipped("a\nb\n"), zstded("a\nb\n"), xzed("a\nb\n")} {
		for n := 6; n < len(whole); n++ {
			if got, _, err := readAll("a", strings.NewReader(whole[:n]), Options{}); err == nil {
				t.Errorf("%q: read as %q", whole[:n], got)
			}
			s, err := ScanText("a", strings.NewReader(whole[:n]), Part{}, ToEnd, ScanOptions{})
			if err == nil {
				describeRows(s)
				err = s.Err()
			}
			if err != nil {
				t.Errorf("%q: %v", whole[:n], err)
			}
		}
	}
}

func TestTextIsKnownByItsBytes(t *testing.T) {
	login := "\x07\x00\x00\x00\xd2\x30\x00\x00pts/0" + hole + "ts/0ann" + hole + "host.example.org" + hole + "\x9c\xa1\x42\x69\x00"
	for text, isText := range map[string]bool{
		"":                                    true,
		hole:                                  true,
		hole + "a line\n" + hole + "é\n":      true,
		"\x1b[32mok\x1b[0m\x07\x08\x7f\n":     true,
		"8=FIX.4.2\x019=5\x0135=0\x01\n":      true,
		"caf\xe9 cr\xe8me\n" + hole + "ok\n":  true,
		login:                                 false,
		"Obj\x01\x04\x16avro.schema":          false,
		"ORC\x11\x00\x00\x0a\x06\x12\x04\x08": false,
	} {
		s, err := ScanText("a.log", strings.NewReader(text), Part{}, ToEnd, ScanOptions{})
		if (err == nil) != isText || (err != nil && !errors.Is(err, ErrNotText)) {
			t.Errorf("%q: %v, %v", text, s, err)
		}
	}
}

func TestWordsComeInBlocksOfWholeLines(t *testing.T) {
	const text = "a\r\n\nb\rc\n" + hole + "d" + hole + "e\n" + hole + "f"
	checkScannings(t, map[string]scanning{
		"at once":  {name: "a.log", text: text, want: "1?a\r\n\nb\rc\n | 4?d | 4?e\n | 5?f"},
		"in parts": {name: "a.log", text: text, opts: ScanOptions{PartBytes: 4}, want: "1?a\r\n\n | 3?b\rc\n | 4?d | 4?e\n | 5?f"},
	})
}

func TestASummary(t *testing.T) {
	s, err := Scan(t.Context(), "a.jsonl", section(`{"m":0}`+"\nx\n"+`{"userId":1,"n":2}`), byKeys("user_id", "ip"))
	if err != nil {
		t.Fatal(err)
	}
	describeRows(s)
	got := s.Summary()
	got.Warnings = nil
	const want = "{2 1 1 [{userId text true} { text false}] [m] []}"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAFailedReadEndsAScanWithAnError(t *testing.T) {
	for name, text := range map[string]string{
		"a.log": "a\nb\n", "a.csv": "id,v\n1,\"a\nb\"\n", "a.json": "[{\"id\":1},\n{\"id\":2}]\nx\n", "a.jsonl.zst": zstded("{}\n"),
	} {
		for n := range len(text) + 1 {
			// A dropped connection gives the same error as a stream that stops.
			broken := io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(io.ErrUnexpectedEOF))
			s, err := ScanText(name, broken, Part{}, ToEnd, byKeys("id"))
			if err == nil {
				describeRows(s)
				err = s.Err()
			}
			if !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s, failing after %d bytes: got %v", name, n, err)
			}
		}
	}
}

func TestFormatsByName(t *testing.T) {
	for want, names := range map[Format][]string{
		JSONL: {
			"a.jsonl", "x.csv/A.NDJSON.gz", "a.jsonl.1", "a.jsonl.12.xz",
			"a.jsonl-20260301.gz", "a.jsonl.2026-03-01T09:00:00Z", "a.jsonl.gz.1",
		},
		CSV:     {"a.json.csv", "a.csv.bz2", "a.csv_2026-03-01_09"},
		Parquet: {"a.snappy.parquet", "a.gz.parquet"},
		"":      {"a", "a.log.1", "a.csv.bak", "a.csv/b", "a.jsonl.crc", "a.gz", "csv.1"},
	} {
		for _, name := range names {
			if got, ok := FormatByName(name); got != want || ok != (want != "") {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
	if !slices.Equal([]Container{Sniff([]byte(gzipped(""))), Sniff([]byte(xzed(""))), Sniff([]byte("PAR1\n"))}, []Container{Gzip, Xz, Plain}) {
		t.Error("a container is mistaken")
	}
}
