package input

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestJSONLines(t *testing.T) {
	checkReadings(t, map[string]reading{
		"exact numbers": {
			name: "a.jsonl", text: `{"id":12345678901234567890123,"n":0.10000000000000000001}` + "\n" + `{"n":1E400, "id" : 1.50 }`,
			opts: Options{Value: "n"}, want: []string{"12345678901234567890123=0.10000000000000000001", "1.50=1E400"},
		},
		"whole row": {
			name: "a.ndjson", text: ` {"id": "a", "n": 9007199254740993} `, want: []string{`a={"id": "a", "n": 9007199254740993}`},
		},
		"escapes": {
			name: "a.jsonl", text: `{"\u0069d":"\u00e9\ud83d\ude00\/","v":"a\n\"\\"}`, opts: Options{Key: "id", Value: "v"},
			want: []string{"é😀/=a\n\"\\"},
		},
		"nested values": {
			name: "a.jsonl", text: `{"v":{"id":"}],\\","x":[1,{}]},"id":"a"}`, opts: Options{Key: "ID", Value: "v"},
			want: []string{`a={"id":"}],\\","x":[1,{}]}`},
		},
		"a broken name": {name: "a.jsonl", text: `{"id\ud800":1,"id":2}`, opts: Options{Key: "id", KeysOnly: true}, want: []string{"2="}},
		"null value":    {name: "a.jsonl", text: `{"id":"a","v":null}`, opts: Options{Value: "2"}, want: []string{"a=null"}},
		"arrays": {
			name: "a.jsonl", text: "[1,\"a\"]\n[2, \"b\", 3]\n", opts: Options{Key: "2", Value: "1"}, want: []string{"a=1", "b=2"},
		},
		"lone values": {name: "a.jsonl", text: "\"a b\"\n7\n", opts: Options{KeysOnly: true}, want: []string{"a b=", "7="}},
		"one list":    {name: "a.jsonl", text: `["a","b"]`, want: []string{`a=["a","b"]`}, warning: "--format json"},
	})
	checkRefusals(t, map[string]refusal{
		"not JSON":         {name: "a.jsonl", text: "{\"id\":1}\n\n{\"id\":NaN}\n", line: 3, mentions: "not JSON at byte 7"},
		"text after a row": {name: "a.jsonl", text: `{"id":1} 2`, line: 1, mentions: "not JSON"},
		"a torn line":      {name: "a.jsonl", text: "{\"id\": 1,\n{\"id\": 2}\n", line: 1, mentions: "not JSON"},
		"no key":           {name: "a.jsonl", text: "{\"id\":1}\n{\"x\":2}\n", line: 2, mentions: `"id"`},
		"no value": {
			name: "a.jsonl", text: "{\"id\":1,\"v\":1}\n{\"id\":2}\n", opts: Options{Value: "v"}, line: 2, mentions: "--value",
		},
		"null key":          {name: "a.jsonl", text: `{"id":null}`, line: 1, mentions: "null"},
		"empty row":         {name: "a.jsonl", text: `{ }`, line: 1, mentions: "no key"},
		"key twice":         {name: "a.jsonl", text: `{"id":1,"id":2}`, line: 1, mentions: "twice"},
		"mixed rows":        {name: "a.jsonl", text: "{\"id\":1}\n[2]\n", line: 2, mentions: "mixed"},
		"a list as one key": {"f.jsonl", `{"a":{"b":[1]}}`, Options{Key: "a.b"}, 1, "not a string or a number"},
		"an absent path":    {"f.jsonl", "{\"a\":{\"b\":1}}\n{\"a\":1}", Options{Key: "a.b"}, 2, `no column "a.b"`},
		"lone surrogate":    {name: "a.jsonl", text: `{"id":"\ud83d"}`, line: 1, mentions: "surrogate"},
	})
}

func TestJSONInEachLayout(t *testing.T) {
	const indented = "{\n  \"id\": \"a],\\\"\\\\\",\n  \"n\": [1.50, {}]\n}"
	want := []string{`a],"\={"id":"a],\"\\","n":[1.50,{}]}`, `2={"id":2}`}
	readings := map[string]reading{}
	for title, text := range map[string]string{
		"one line":   `[{"id":"a],\"\\","n":[1.50,{}]},{"id":2}]`,
		"indented":   "[\n" + indented + ",\n{\"id\": 2}\n]\n",
		"Windows":    byteOrderMark + strings.ReplaceAll("\n[ \n"+indented+"\n, {\"id\": 2} ] \n\n", "\n", "\r\n"),
		"UTF-16":     encoded(utf16LE, byteOrderMark+"["+indented+",{\"id\":2}]"),
		"gzip":       gzipped("[" + indented + ",{\"id\":2}]"),
		"in turn":    indented + "\n{\n\"id\": 2}\n",
		"glued":      `{"id":"a],\"\\","n":[1.50,{}]}{"id":2}`,
		"two lists":  "[\n" + indented + "]\n[\n{\"id\": 2}]",
		"row a line": `{"id":"a],\"\\","n":[1.50,{}]}` + "\n" + `{"id":2}`,
	} {
		for _, name := range []string{"a.json", "a.jsonl"} {
			readings[title+", "+name] = reading{name: name, text: text, want: want}
		}
	}
	checkReadings(t, readings)
	keysOnly := Options{KeysOnly: true}
	checkReadings(t, map[string]reading{
		"a list of keys":    {name: "a.json", text: `["a b", 7,true]`, opts: keysOnly, want: []string{"a b=", "7=", "true="}},
		"a list of arrays":  {name: "a.json", text: `[["a",1],["b",2]]`, opts: Options{Value: "2"}, want: []string{"a=1", "b=2"}},
		"lines of arrays":   {name: "a.json", text: "[\"a\",1]\n[\"b\",2]\n", opts: Options{Value: "2"}, want: []string{"a=1", "b=2"}},
		"an empty list":     {name: "a.json", text: "[ ]\n"},
		"a list of one":     {name: "a.json", text: `[{"k":"a","v":1}]`, opts: keysOnly, want: []string{"a="}},
		"a map":             {name: "a.json", text: `{"x":"7","y":"8"}`, opts: keysOnly, want: []string{"7="}, warning: "to_entries"},
		"an indented map":   {name: "a.jsonl", text: "{\n\"x\": 7\n}", opts: keysOnly, want: []string{"7="}, warning: "to_entries"},
		"one row, as asked": {name: "a.json", text: `{"x":"7","y":"8"}`, opts: Options{Key: "y", KeysOnly: true}, want: []string{"8="}},
		"rows in documents": {
			name: "a.json", text: `{"n":2,"d":{"Items":[{"id":1}, {"id":2}]},"z":[]}{"d":{"items":[{"id":3}]}}`,
			opts: Options{Rows: "d.items", Key: "id"}, want: []string{`1={"id":1}`, `2={"id":2}`, `3={"id":3}`},
		},
		"a path": {
			name: "a.jsonl", text: `{"_id":{"$oid":"5f"},"a":{"b":[1]}}`, opts: Options{Key: "_id.$oid", Value: "a.b"},
			want: []string{"5f=[1]"},
		},
		"names that vary": {
			name: "a.jsonl", text: `{"userId":1}` + "\n" + `{"user_id":2}`, opts: Options{Key: "userId", KeysOnly: true},
			want: []string{"1=", "2="},
		},
		"a nested key": {
			name: "a.json", text: `[{"_id":{"$oid":"f0"}}]`, opts: Options{Key: "_id.$oid", KeysOnly: true}, want: []string{"f0="},
		},
	})
	checkRefusals(t, map[string]refusal{
		"cut after a row":  {name: "a.json", text: "[\n{\"id\":1}", line: 2, mentions: "cut short"},
		"cut in a number":  {name: "a.json", text: "[1,\n23", line: 2, mentions: "cut short"},
		"cut in a row":     {name: "a.json", text: "[\n{\"id\":1,\n\"v\":", line: 3, mentions: "unexpected end"},
		"a last comma":     {name: "a.json", text: "[\r\n{\"id\":1},\r\n]", line: 3, mentions: "not JSON"},
		"no comma":         {name: "a.json", text: "[\r{\"id\":1}\r{\"id\":2}]", line: 3, mentions: "comma"},
		"an open string":   {name: "a.json", text: "[{\n\"id\":\"a\n}]", line: 2, mentions: "not JSON"},
		"no such rows":     {name: "a.json", text: `{"data":[{"id":1}]}`, opts: Options{Rows: "items"}, line: 1, mentions: `"data"`},
		"Windows-1252":     {name: "a.json", text: "[\n\"\xe9\"]", line: 2, mentions: "--encoding"},
		"an object as key": {name: "a.json", text: `{"_id":{"$oid":"f0"}}`, line: 1, mentions: `--key '_id.$oid'`},
		"a wrapped list":   {name: "a.json", text: `{"data":[{"id":1}]}`, line: 1, mentions: "--rows data"},
	})
}

func TestAnArrayIsStreamed(t *testing.T) {
	const rows = 200_000
	text := "[" + strings.Repeat(`{"id":"a key","n":1},`, rows) + "{"
	broken := errors.New("the rest is still to come")
	r, err := NewReader("a.json", io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken)), Options{})
	if err != nil {
		t.Fatal(err)
	}
	read := 0
	for r.Next() {
		read++
	}
	if read != rows || !errors.Is(r.Err(), broken) || cap(r.lines.buf) >= len(text) {
		t.Errorf("%d rows, in a buffer of %d bytes: %v", read, cap(r.lines.buf), r.Err())
	}
}

func TestWhatDumpPrintsIsReadBack(t *testing.T) {
	const dumped = `{"key_hex":"00ff","value":"a\nb"}` + "\n" + `{"key":"\u0000a","value_hex":"ff"}` + "\n"
	want := []string{"\x00\xff=a\nb", "\x00a=\xff"}
	checkReadings(t, map[string]reading{
		"by name":   {name: "a.jsonl", text: dumped, opts: Options{Key: "key", Value: "value"}, want: want},
		"by number": {name: "a.jsonl", text: dumped, opts: Options{Value: "2"}, want: want},
		"with --hex": {
			name: "a.jsonl", text: `{"key_hex":"61","value_hex":"62"}`, opts: Options{Value: "2", Hex: true,
				HexValues: true}, want: []string{"a=b"},
		},
		"as it is written": {
			name: "a.jsonl", text: `{"key_hex":"61","value_hex":"62"}`, opts: Options{Key: "key_hex", Value: "value"},
			want: []string{"61=b"},
		},
	})
}
