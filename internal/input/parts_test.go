package input

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
)

func readerAt(t *testing.T, name, text string, opts Options) *Reader {
	t.Helper()
	r, err := NewReaderAt(t.Context(), name, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// byPart returns each record as "key row".
func byPart(t *testing.T, r *Reader) map[int64][]string {
	t.Helper()
	records := map[int64][]string{}
	for r.Next() {
		row, err := r.RowAsJSON()
		if err != nil {
			t.Fatal(err)
		}
		records[r.Part()] = append(records[r.Part()], string(r.Key())+" "+string(row))
	}
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	return records
}

func TestAPartReadAloneHasTheRowsThatItHadInTheWhole(t *testing.T) {
	repeat := func(head, format string) string {
		var text strings.Builder
		text.WriteString(head)
		for i := 0; text.Len() < 4*minPartBytes+1000; i++ {
			fmt.Fprintf(&text, format, i, strings.Repeat("x", i%400))
		}
		return text.String()
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	if _, err := w.Write([]byte(repeat("", "%d%s\n"))); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, text, key string
		parts           int
	}{
		{"quoted.csv", repeat("\uFEFFA title\r\n\r\nnote;id;n\r\n", "\"two\r\n%[2]s\nlines\";%[1]d;1\r\n"), "id", 5},
		{"joined.tsv", repeat("", "id\tv\r%d\t%s\r\r"), "id", 5},
		{"lists.jsonl", repeat("{}\n", "{\"a\":{\"b\":[%d,\"k\"]},\"c\":%q}\n{\"a\":null}\n"), "a.b", 5},
		{"array.json", repeat("[\n", "{\"id\": %d,\r\n \"c\": %q},") + `{"id":0}]`, "id", 5},
		{"loose.jsonl", repeat("", "{\"userId\":%d,\"c\":%q}\n"), "user_id", 5},
		{"keys.txt", repeat("\n", "%d%s\r\n"), "", 5},
		{"keys.txt.gz", zipped.String(), "", 1},
		{"wide.txt", encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), repeat("", "%d%s\n")), "", 1},
		{"groups.parquet", parquetFile(t, people(10), 3), "id", 4},
	} {
		opts := Options{Key: c.key, AnyKeys: true, KeysOnly: true}
		whole := byPart(t, readerAt(t, c.name, c.text, opts))
		parts := slices.Sorted(maps.Keys(whole))
		if len(parts) < c.parts-1 || len(parts) > c.parts || parts[0] != 0 {
			t.Fatalf("%s has the parts %d, want about %d", c.name, parts, c.parts)
		}
		for first := range parts {
			for stride := 1; stride <= 2; stride++ {
				r := readerAt(t, c.name, c.text, opts)
				for i := first; i < len(parts); i += stride {
					r.SeekPart(parts[i])
					if got := byPart(t, r); len(got) != 1 || !slices.Equal(got[parts[i]], whole[parts[i]]) {
						t.Fatalf("%s: part %d gives %d records in %d parts, want %d", c.name, parts[i], len(got[parts[i]]),
							len(got), len(whole[parts[i]]))
					}
				}
			}
		}
	}
}

func TestPathsAndListsOfKeys(t *testing.T) {
	anyKeys := func(key string) Options { return Options{Key: key, AnyKeys: true, KeysOnly: true} }
	checkReadings(t, map[string]reading{
		"a path": {
			"f.jsonl", `{"_id":{"$oid":"5f"},"a":{"b":[1]}}`, Options{Key: "_id.$oid", Value: "a.b"}, []string{"5f=[1]"}, "",
		},
		"an exact name wins": {"f.jsonl", `{"a":{"b":1},"a.b":2}` + "\n" + `{"a":{"b":3}}`, anyKeys("a.b"), []string{"2=", "3="}, ""},
		"dots below the top": {"f.jsonl", `{"a":{"b.c":{"d":1}}}`, anyKeys("a.b.c.d"), []string{"1="}, ""},
		"lists": {
			"f.jsonl", `{"s":[{"id":["\u0061",null,["\u0062"]]},{},{"id":"c"}]}`, anyKeys("s.id"), []string{"a=", "b=", "c="}, "",
		},
		"null or absent":     {"f.jsonl", "{\"x\":1}\n{\"id\":null}\n{\"id\":[]}\n{\"id\":7}", anyKeys("id"), []string{"7="}, ""},
		"the typed name too": {"f.jsonl", "{\"userId\":1}\n{\"user_id\":2}", anyKeys("user_id"), []string{"1=", "2="}, ""},
		"a name seen late": {
			"f.jsonl", "{\"user\":0}\n{\"User ID\":1}\n{\"userId\":2,\"user_id\":3}\n{\"userIds\":4,\"userId\":{}}",
			anyKeys("user_id"), []string{"1=", "3="}, "",
		},
		"a late accent": {"f.jsonl", "{}\n{\"Cl\\u00c9\":1}", anyKeys("clé"), []string{"1="}, ""},
		"a short row": {
			"f.csv", "a,id\n1\n2,x\n", Options{Key: "id", AnyKeys: true, KeysOnly: true, Ragged: true}, []string{"x="}, "",
		},
	})
	checkRefusals(t, map[string]refusal{
		"a list as one key":  {"f.jsonl", `{"a":{"b":[1]}}`, Options{Key: "a.b"}, 1, "not a string or a number"},
		"an absent path":     {"f.jsonl", "{\"a\":{\"b\":1}}\n{\"a\":1}", Options{Key: "a.b"}, 2, `no column "a.b"`},
		"an object as a key": {"f.jsonl", `{"a":[{"b":1}]}`, anyKeys("a"), 1, "not a string or a number"},
		"a step twice":       {"f.jsonl", `{"a":{"b":1},"a":{"b":2}}`, anyKeys("a.b"), 1, "twice"},
	})
}
