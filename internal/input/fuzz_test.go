package input

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
)

// FuzzTable drives every stage under any mix of flags. The result may not
// depend on how the bytes arrive, and fields agree with encoding/csv wherever
// that has the same rules.
func FuzzTable(f *testing.F) {
	for i, seed := range []string{
		"k,v\na,\"1\n\"\"2\"\n", "sep=;\r\nTitle\r\n\r\nk;v;w\r\na;1,5;\r\n", "k\tv\ra\t1",
		encoded(utf16LE, byteOrderMark+"k,v\na,1\n"), gzipped("k,v\na,1\n"), zstded("a\nb\n"),
	} {
		f.Add([]byte(seed), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, flags uint8) {
		opts := Options{
			Format: []Format{CSV, CSV, TSV, Lines}[flags&3], NoHeader: flags&4 != 0, Ragged: flags&8 != 0,
			FirstLine: int(flags >> 4 & 1 * 2), Key: []string{"", "k", "2", ""}[flags>>5&3], Trim: flags&128 != 0,
		}
		got, _, err := readAll("a", bytes.NewReader(data), opts)
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			t.Fatalf("an error of the wrong class: %v", err)
		}
		slow, _, slowErr := readAll("a", iotest.OneByteReader(bytes.NewReader(data)), opts)
		if (err == nil) != (slowErr == nil) || err == nil && !slices.Equal(got, slow) {
			t.Fatalf("at once: %q, %v; by the byte: %q, %v", got, err, slow, slowErr)
		}
		compareWithEncodingCSV(t, data)
	})
}

func compareWithEncodingCSV(t *testing.T, data []byte) {
	want, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || !utf8.Valid(data) || bytes.ContainsAny(data, "\r"+byteOrderMark) {
		return
	}
	want = slices.DeleteFunc(want, func(cells []string) bool { return isBlank([]byte(strings.Join(cells, ""))) })
	fields := fieldReader{lines: newLineReader(bytes.NewReader(data), nil), delimiter: []byte(",")}
	for _, cells := range want {
		if err := fields.next(); err != nil || fields.count() != len(cells) {
			t.Fatalf("%d fields, %v; want %q", fields.count(), err, cells)
		}
		for i, cell := range cells {
			if string(fields.field(i)) != cell {
				t.Fatalf("got %q, want %q", fields.field(i), cell)
			}
		}
	}
}

// FuzzJSONArray holds the cutting of an array into rows to encoding/json.
func FuzzJSONArray(f *testing.F) {
	for _, seed := range []string{"{\"k\": \"]\\\"\\\\\"},\r\n[1, [2]]]", `1,"a" , null]`, "]", "1,]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		data := append([]byte("[\n"), rest...)
		var want []json.RawMessage
		wantErr := json.Unmarshal(data, &want)
		text := jsonText{lines: newLineReader(iotest.OneByteReader(bytes.NewReader(data)), nil), format: JSON}
		for i := 0; ; i++ {
			var row jsonRow
			err := text.next(&row)
			got := row.text
			if err != nil {
				if wantErr == nil && (!errors.Is(err, io.EOF) || i != len(want)) {
					t.Fatalf("%d rows and %v; want %d and %v", i, err, len(want), wantErr)
				}
				return
			}
			if !json.Valid(got) {
				t.Fatalf("row %d is %s", i, got)
			}
			if compact := new(bytes.Buffer); wantErr == nil && (json.Compact(compact, want[i]) != nil || compact.String() != string(got)) {
				t.Fatalf("row %d is %s, want %s", i, got, want[i])
			}
		}
	})
}

// FuzzJSONLines checks each accepted row against encoding/json.
func FuzzJSONLines(f *testing.F) {
	for _, seed := range []string{`{"k":"a\u00e9\ud83d\ude00\n","v":[1,{"k":"]"}]}`, `{ "\u006b" : 1e400 }`, `[1,2]`, `"a"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := NewReader("a.jsonl", bytes.NewReader(data), Options{})
		for err == nil && r.Next() {
			raw := json.RawMessage(r.Value())
			var object map[string]json.RawMessage
			var array []json.RawMessage
			if json.Unmarshal(raw, &object) == nil {
				raw = object[r.KeyColumn()]
			} else if json.Unmarshal(raw, &array) == nil {
				raw = array[0]
			}
			want := string(raw)
			_ = json.Unmarshal(raw, &want) // anything but a string stays as written
			if raw != nil && !bytes.Contains(data, []byte(hexSuffix)) && string(r.Key()) != want {
				t.Fatalf("%s: key %q, want %q", r.Value(), r.Key(), want)
			}
		}
		if err == nil {
			err = r.Err()
		}
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			t.Fatalf("an error of the wrong class: %v", err)
		}
	})
}
