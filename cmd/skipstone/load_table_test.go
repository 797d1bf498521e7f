package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
)

type quietPebble struct{ pebble.Logger }

func (quietPebble) Infof(string, ...any) {}

// flushedTable returns the table that a real database makes of some writes. A
// snapshot keeps the older versions in it.
func flushedTable(t *testing.T, later func(*pebble.DB) error) string {
	dir := t.TempDir()
	db := must(pebble.Open(dir, &pebble.Options{DisableAutomaticCompactions: true, Logger: quietPebble{pebble.DefaultLogger}}))
	err := errors.Join(db.Set([]byte("a"), []byte("old"), pebble.NoSync), db.Set([]byte("b"), []byte("old"), pebble.NoSync))
	snapshot := db.NewSnapshot()
	if err := errors.Join(err, later(db), db.Flush(), snapshot.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	return must(filepath.Glob(filepath.Join(dir, "*.sst")))[0]
}

func TestLoadingAPebbleTable(t *testing.T) {
	dir := t.TempDir()
	runWith(t, "b\nc\n", exitDone, "load", dir, "-")
	table := flushedTable(t, func(db *pebble.DB) error {
		return errors.Join(db.Set([]byte("a"), []byte("new"), pebble.NoSync), db.Delete([]byte("b"), pebble.NoSync))
	})
	runWith(t, string(must(os.ReadFile(table))), exitDone, "load", dir, "-", "--format", "sst")
	if got, want := string(runWith(t, "", exitDone, "dump", dir)), "a\tnew\nc\t\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	before := must(fingerprint(dir))
	table = flushedTable(t, func(db *pebble.DB) error { return db.DeleteRange([]byte("a"), []byte("z"), pebble.NoSync) })
	load := process(t, "load", dir, table)
	wantExit(t, load, load.Run(), exitUsage)
	if !strings.Contains(stderrOf(load), "range deletion") || must(fingerprint(dir)) != before {
		t.Errorf("a range deletion must be refused by name, and change nothing: %s", stderrOf(load))
	}
}

func TestATableUnderAnUnknownComparerIsDumpedInItsOrderAndNotLoaded(t *testing.T) {
	reversed := *pebble.DefaultComparer
	reversed.Name = "reversed"
	reversed.Compare = func(a, b []byte) int { return bytes.Compare(b, a) }
	var out objstorage.MemObj
	w := sstable.NewWriter(&out, sstable.WriterOptions{Comparer: &reversed})
	table := filepath.Join(t.TempDir(), "000001.sst")
	for _, key := range []string{"c", "b2", "b1", "b", "a"} {
		if err := w.Set([]byte(key), nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), os.WriteFile(table, out.Data(), 0o644)); err != nil {
		t.Fatal(err)
	}

	for flags, want := range map[string]string{"": "c b2 b1 b a", "--prefix b": "b2 b1 b", "--prefix b --suffix-bytes 1": "b2 b1"} {
		printed := runWith(t, "", exitDone, append([]string{"dump", table}, strings.Fields(flags)...)...)
		if got := strings.Join(strings.Fields(string(printed)), " "); got != want {
			t.Errorf("dump %s: got %q, want %q", flags, got, want)
		}
	}
	load := process(t, "load", t.TempDir(), table)
	wantExit(t, load, load.Run(), exitUsage)
	if !strings.Contains(stderrOf(load), `"reversed"`) {
		t.Errorf("the comparer must be named: %s", stderrOf(load))
	}
}

func TestTheTablesOfRocksDBAndLevelDB(t *testing.T) {
	names := map[string]string{"rocksdb11-default": "000007.sst", "rocksdb7-ribbon": "000007.sst", "leveldb-bloom": "000007.ldb"}
	for name, as := range names {
		table, dir := filepath.Join(t.TempDir(), as), t.TempDir()
		if err := os.WriteFile(table, must(os.ReadFile("../../segment/sst/testdata/"+name+".sst")), 0o644); err != nil {
			t.Fatal(err)
		}
		runWith(t, "", exitDone, "load", dir, table)
		for want, args := range map[string][]string{
			"first\n":                             {"get", dir, "a"},
			`{"key":"key-000007","deleted":true}`: {"dump", table, "--json"},
			`"verdict":"sound"`:                   {"verify", table, "--json"},
			`"keys":324,"tombstones":42`:          {"inspect", table, "--json"},
		} {
			if got := string(runWith(t, "", exitDone, args...)); !strings.Contains(got, want) {
				t.Errorf("%s of %s: %.200q lacks %q", args[0], name, got, want)
			}
		}
	}
}
