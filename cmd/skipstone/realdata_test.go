package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

func readSystemFile(t *testing.T, path, debianPackage string) []byte {
	if testing.Short() {
		t.Skip("reads a large file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		testenv.Missing(t, path+", from Debian's "+debianPackage+",")
	}
	return data
}

// checkAbsent looks up keys that are inside the store's key ranges, but not in it.
func checkAbsent(t *testing.T, dir string, keys []string) {
	out := runWith(t, strings.Join(keys, "\n"), exitAbsent, "get", dir, "--keys", "-", "--stats", "--json")
	stats := decodeAnswers(t, out[bytes.LastIndex(out, []byte(`{"stats"`)):])[0].Stats
	if stats["lookups"] != len(keys) || stats["found"] != 0 || stats["filter_skips"] < len(keys) {
		t.Errorf("of %d absent keys: %v", len(keys), stats)
	}
	if stats["filter_reads"] == 0 {
		t.Error("the store is not routed")
	}
	testenv.CheckRateAtMost(t, uint64(stats["false_positives"]), uint64(len(keys)), 0.002)
}

func TestIEEERegistry(t *testing.T) {
	const path = "/usr/share/ieee-data/oui.csv"
	rows := must(csv.NewReader(bytes.NewReader(readSystemFile(t, path, "ieee-data"))).ReadAll())
	header, rows := rows[0], rows[1:]
	want := map[string][]string{}
	var keys, absent []string
	for _, row := range rows {
		want[row[1]] = row
		keys, absent = append(keys, row[1]), append(absent, row[1]+"0")
	}

	dir := t.TempDir()
	var loaded struct{ Rows, Segments int }
	summary := runWith(t, "", exitDone, "load", dir, path, "--key", "assignment", "--segment-keys", "1000", "--json")
	if err := json.Unmarshal(summary, &loaded); err != nil {
		t.Fatal(err)
	}
	if loaded.Rows != len(rows) || loaded.Segments != (len(rows)+999)/1000 {
		t.Errorf("loaded %+v of %d rows", loaded, len(rows))
	}
	answers := decodeAnswers(t, runWith(t, "", exitDone, "get", dir, "--keys", path, "--key", "2", "--json", "--filter-cache", "16KiB"))
	if len(answers) != len(keys) {
		t.Fatalf("%d answers for %d keys", len(answers), len(keys))
	}
	for i, a := range answers {
		var got map[string]string
		if err := json.Unmarshal([]byte(a.Value), &got); err != nil || a.Key != keys[i] || len(got) != len(header) {
			t.Fatalf("%s: got %+v, %v", keys[i], a, err)
		}
		for column, name := range header {
			// encoding/csv turns a quoted CRLF into LF.
			if strings.ReplaceAll(got[name], "\r\n", "\n") != want[a.Key][column] {
				t.Fatalf("%s: %s is %q, want %q", a.Key, name, got[name], want[a.Key][column])
			}
		}
	}
	if n := bytes.Count(runWith(t, "", exitDone, "dump", dir), []byte("\n")); n != len(want) {
		t.Errorf("dump has %d records, want %d", n, len(want))
	}
	checkAbsent(t, dir, absent)
	t.Logf("%d rows, %d distinct keys", len(rows), len(want))
}

func TestShuffledWordList(t *testing.T) {
	words := strings.Fields(string(readSystemFile(t, "/usr/share/dict/american-english-insane", "wamerican-insane")))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	list := strings.Join(words, "\n") + "\n"
	dir := t.TempDir()
	for part := range slices.Chunk(words, 70_000) { // each load merges routing filters
		runWith(t, strings.Join(part, "\n"), exitDone, "load", dir, "-", "--segment-keys", "5000")
	}
	runWith(t, "", exitDone, "verify", dir)

	withValues := func(words []string) string { return strings.Join(words, "\t\n") + "\t\n" }
	if got := runWith(t, list, exitDone, "get", dir, "--keys", "-"); string(got) != withValues(words) {
		t.Error("get does not give every word back, in the order asked")
	}
	absent := make([]string, len(words)/4)
	for i := range absent {
		absent[i] = words[i] + "#"
	}
	checkAbsent(t, dir, absent)
	slices.Sort(words)
	if got := runWith(t, "", exitDone, "dump", dir); string(got) != withValues(words) {
		t.Error("dump does not give every word, in key order")
	}
	t.Logf("%d words", len(words))
}
