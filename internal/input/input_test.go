package input

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/skipstone/skipstone/internal/fault"
)

// readAll returns each record as "key=value".
func readAll(name string, r io.Reader, opts Options) (records, warnings []string, err error) {
	reader, err := NewReader(name, r, opts)
	if err != nil {
		return nil, nil, err
	}
	for reader.Next() {
		records = append(records, string(reader.Key())+"="+string(reader.Value()))
	}
	return records, reader.Warnings(), reader.Err()
}

// reading is a file that must be accepted.
type reading struct {
	name, text string
	opts       Options
	want       []string
	warning    string // part of the one warning, if there must be one
}

func checkReadings(t *testing.T, readings map[string]reading) {
	t.Helper()
	for title, c := range readings {
		t.Run(title, func(t *testing.T) {
			// One byte at a time, every boundary falls between two reads.
			for _, r := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
				got, warnings, err := readAll(c.name, r, c.opts)
				if err != nil || !slices.Equal(got, c.want) {
					t.Fatalf("got %q, %v; want %q", got, err, c.want)
				}
				// TestWhatIsAssumedOfAHeaderIsStated has the cases of this one.
				warnings = slices.DeleteFunc(warnings, func(w string) bool {
					return strings.Contains(w, "pass --no-header if it is data") && (c.warning == "" || !strings.Contains(w, c.warning))
				})
				asWanted := len(warnings) == 0
				if c.warning != "" {
					asWanted = len(warnings) == 1 && strings.Contains(warnings[0], c.warning)
				}
				if !asWanted {
					t.Fatalf("warnings %q, want %q", warnings, c.warning)
				}
			}
		})
	}
}

// refusal is a file that must be refused at a line, by a message that names
// the cause or the flag.
type refusal struct {
	name, text string
	opts       Options
	line       int
	mentions   string
}

func checkRefusals(t *testing.T, refusals map[string]refusal) {
	t.Helper()
	for title, c := range refusals {
		t.Run(title, func(t *testing.T) {
			got, _, err := readAll(c.name, strings.NewReader(c.text), c.opts)
			if !errors.Is(err, fault.ErrInvalid) {
				t.Fatalf("got %q, %v; want a refusal", got, err)
			}
			line := 0
			if e, ok := errors.AsType[*Error](err); ok {
				line = e.Line
				if e.File != c.name {
					t.Errorf("%v does not name the file", err)
				}
			}
			if line != c.line || !strings.Contains(err.Error(), c.mentions) {
				t.Errorf("got %v; want line %d and %q", err, c.line, c.mentions)
			}
		})
	}
}

func encoded(e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func tarred(name, text string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func xzed(text string) string {
	var out bytes.Buffer
	w, _ := xz.WriterConfig{DictCap: 4 << 10}.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

func TestEveryFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	lineEnds := func(ending string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, "\n", ending) }
	}
	in := func(e encoding.Encoding, mark string) func(string) string {
		return func(s string) string { return encoded(e, mark+s) }
	}
	savings := map[string]struct {
		save             func(string) string
		suffix, encoding string
	}{
		"clean":             {save: lineEnds("\n")},
		"CRLF":              {save: lineEnds("\r\n")},
		"CR":                {save: lineEnds("\r")},
		"CR CRLF":           {save: lineEnds("\r\r\n")},
		"blank lines":       {save: lineEnds("\n \t\n\n")},
		"mixed line ends":   {save: func(s string) string { return strings.Replace(s, "\n", "\r", 1) }},
		"no last line end":  {save: strings.TrimSpace},
		"marks at joints":   {save: lineEnds("\n" + byteOrderMark)},
		"UTF-8 mark":        {save: in(encoding.Nop, byteOrderMark)},
		"mark beats flag":   {save: in(encoding.Nop, byteOrderMark), encoding: "windows-1252"},
		"UTF-16LE":          {save: in(utf16LE, byteOrderMark)},
		"UTF-16BE":          {save: in(utf16BE, byteOrderMark)},
		"UTF-16LE, no mark": {save: in(utf16LE, ""), encoding: "UTF-16LE"},
		"UTF-32LE":          {save: in(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), byteOrderMark)},
		"Windows-1252":      {save: in(charmap.Windows1252, ""), encoding: "cp1252"},
		"code page 858":     {save: in(charmap.CodePage858, ""), encoding: "IBM00858"},
		"gzip":              {save: gzipped, suffix: ".gz"},
		"gzip, not named":   {save: gzipped},
		"gzip in two parts": {save: func(s string) string { return gzipped(s[:5]) + gzipped(s[5:]) }, suffix: ".GZ"},
		"zstd":              {save: zstded, suffix: ".zst"},
		"gzip, padded":      {save: func(s string) string { return gzipped(s) + strings.Repeat("\x00", 512) }},
		"zstd, padded":      {save: func(s string) string { return zstded(s) + strings.Repeat("\x00", 512) }},
		"gzip twice":        {save: func(s string) string { return gzipped(gzipped(s)) }, suffix: ".gz.gz"},
		"xz, rotated":       {save: xzed, suffix: "-20260301.xz"},
		"zstd of UTF-16":    {save: func(s string) string { return zstded(encoded(utf16LE, byteOrderMark+s)) }, suffix: ".zst"},
	}
	pairs := []string{"007=Zoë", "é=5 €"}
	readings := map[string]reading{}
	for _, clean := range []reading{
		{name: "a.csv", text: "id,name\n007,Zoë\né,5 €\n", opts: Options{Key: "id", Value: "name"}, want: pairs},
		{name: "a.TSV", text: "id\tname\n007\tZoë\né\t5 €\n", opts: Options{Value: "2"}, want: pairs},
		{
			name: "a.jsonl", text: `{"id":"007","name":"Zoë"}` + "\n" + `{"name":"5 €","id":"é"}` + "\n",
			opts: Options{Value: "name"}, want: pairs,
		},
		{name: "a.txt", text: "007\né €\n", want: []string{"007=", "é €="}},
	} {
		for title, saving := range savings {
			c := clean
			c.name, c.text, c.opts.Encoding = c.name+saving.suffix, saving.save(c.text), saving.encoding
			readings[clean.name+", "+title] = c
		}
	}
	checkReadings(t, readings)
}

func TestKeys(t *testing.T) {
	checkReadings(t, map[string]reading{
		"empty file": {name: "a"},
		"spaces are kept": {
			name: "a", text: "a\n b\nc\u00a0\n", want: []string{"a=", " b=", "c\u00a0="},
			warning: "2 keys have spaces around them (the first at line 2)",
		},
		"trimmed": {name: "a", text: " b c\t\n\u200bd\u00a0\n", opts: Options{Trim: true}, want: []string{"b c=", "d="}},
		"long, decomposed": {
			name: "a", text: "0123456789abcdef\ncafe\u0301 au lait, to go\n",
			want: []string{"0123456789abcdef=", "cafe\u0301 au lait, to go="}, warning: "composed form (line 2)",
		},
		"never normalised": {
			name: "a", text: "e\u0301\né\n1.50\n+1\n", want: []string{"e\u0301=", "é=", "1.50=", "+1="},
			warning: "composed form (line 1)",
		},
		"floats": {name: "a", text: "1\n1003.0\n", want: []string{"1=", "1003.0="}, warning: "written as a float (line 2)"},
		"hex": {
			name: "a", text: "00FF\n 0x0a \n0x\n", opts: Options{Hex: true}, want: []string{"\x00\xff=", "\n=", "="},
			warning: "empty key (line 3)",
		},
		"binary": {
			name: "a", text: "\xff\xfe\x00\n\xe9\n", opts: Options{Encoding: "binary"}, want: []string{"\xff\xfe\x00=", "\xe9="},
		},
		"ASCII":            {name: "a", text: "a~\n", opts: Options{Encoding: "us-ascii"}, want: []string{"a~="}},
		"first line":       {name: "a", text: "Keys\n\na\n", opts: Options{FirstLine: 3}, want: []string{"a="}},
		"an unnamed array": {name: "a", text: "[\n1\n]\n", want: []string{"[=", "1=", "]="}, warning: "--format json "},
		"one on a line":    {name: "a", text: `[{"a":1}]`, want: []string{`[{"a":1}]=`}, warning: "--format json "},
		"said to be lines": {name: "a", text: "[\n", opts: Options{Format: Lines}, want: []string{"[="}},
		"an unnamed table": {name: "a", text: "a,1\nb,2\n", want: []string{"a,1=", "b,2="}, warning: "--format csv"},
		"commas, as asked": {name: "a", text: "a,1\n", opts: Options{Format: Lines}, want: []string{"a,1="}},
		"some commas":      {name: "a", text: "a,1\nb\n", want: []string{"a,1=", "b="}},
	})
}

func TestBytesThatAreNotPlainText(t *testing.T) {
	whole := gzipped("a\nb\nc\n")
	checkRefusals(t, map[string]refusal{
		"Windows-1252":  {name: "a.csv", text: "id,name\n1,a\n2,Zo\xeb\n", line: 3, mentions: "--encoding windows-1252"},
		"inside quotes": {name: "a.csv", text: "id,name\n1,\"a\n\xeb\"\n", line: 3, mentions: "--encoding"},
		"UTF-16 table, no mark": {
			name: "a.csv", text: encoded(utf16LE, "Title\nid,name\n1,a\n"), line: 1, mentions: "--encoding utf-16le",
		},
		"UTF-16 list, no mark":   {name: "a", text: encoded(utf16BE, "a\nb\n"), line: 1, mentions: "utf-16be"},
		"UTF-16 appended":        {name: "a", text: "a\n" + encoded(utf16LE, "b\n"), line: 2, mentions: "NUL"},
		"a hole":                 {name: "a", text: "\x00\x00\x00\x00\x00\x00a\n", line: 1, mentions: "copytruncate"},
		"a binary file":          {name: "a", text: "ORC\x11\x00\x00\x02\x06\x12\x04\n", mentions: "not text"},
		"UTF-16 cut short":       {name: "a", text: encoded(utf16LE, byteOrderMark+"a\nb") + "c", mentions: "not valid UTF-16"},
		"unknown encoding":       {name: "a", text: "a\n", opts: Options{Encoding: "ansi"}, mentions: "--encoding"},
		"gzip cut in its header": {name: "a", text: whole[:4], mentions: "cut short"},
		"gzip cut at its end":    {name: "a", text: whole[:len(whole)-1], mentions: "cut short"},
		"zstd cut short":         {name: "a.csv", text: zstded("a,b\nc,d\n")[:12], mentions: "cut short"},
		"a workbook":             {name: "a.xlsx", text: "PK\x03\x04rest", mentions: "save it as CSV"},
		"a tar archive": {
			name: "a.csv.tar.gz", text: gzipped(tarred("a.csv", "id\n1\n")), opts: Options{Key: "id"}, mentions: "tar archive",
		},
		"not ASCII":         {name: "a", text: "a\né\n", opts: Options{Encoding: "ASCII"}, line: 2, mentions: "not valid ASCII"},
		"bad hex":           {name: "a", text: "00\nabc\n", opts: Options{Hex: true}, line: 2, mentions: "hexadecimal"},
		"columns of a list": {name: "a", text: "id,x\n", opts: Options{Key: "id"}, mentions: "--format"},
		"a table as keys":   {name: "a.sst", text: "x", mentions: "--format"},
	})
}

func TestAFailedReadIsNeverTheEnd(t *testing.T) {
	broken := errors.New("broken disk")
	for name, text := range map[string]string{
		"a":         "a\nb\n",
		"a.csv":     "id,name\n1,\"a\nb\"\n",
		"a.jsonl":   encoded(utf16LE, byteOrderMark+"{\"id\":1}\n"),
		"a.json":    "[{\"id\": \"a\"},\r\n{\"id\":2}]\n",
		"a.gz":      gzipped("a\nb\n"),
		"a.csv.zst": zstded("id,name\n1,a\n"),
	} {
		for n := range len(text) + 1 {
			_, _, err := readAll(name, io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(broken)), Options{})
			if !errors.Is(err, broken) || !errors.Is(err, fault.ErrIO) {
				t.Errorf("%s, failing after %d bytes: got %v", name, n, err)
			}
		}
	}
}

func TestSkippedLinesAreCounted(t *testing.T) {
	for _, c := range []struct {
		name, text string
		firstLine  int
		want       int64
	}{
		{"a.csv", "k,v\na,1\n", 0, 0},
		{"a.csv", "Report\n\nk,v\na,1\n,\nk,v\nb,2\n", 0, 3},
		{"a.jsonl", "# note\n1\n\n2\n", 2, 1},
		{"a.json", "[\n\n1,\n\n2]\n", 0, 0},
		{"a.txt", "a\n \n\nb\n", 0, 1},
	} {
		r, err := NewReader(c.name, strings.NewReader(c.text), Options{FirstLine: c.firstLine})
		if err != nil {
			t.Fatal(err)
		}
		for r.Next() {
		}
		if r.Err() != nil || r.Skipped() != c.want {
			t.Errorf("%q: %d skipped, %v; want %d", c.text, r.Skipped(), r.Err(), c.want)
		}
	}
}
