package lsm_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// flushEach gives a database a table in L0 for each pair of keys.
func flushEach(t *testing.T, db *pebble.DB, pairs ...string) {
	for _, pair := range pairs {
		ssttest.Check(t, errors.Join(db.Set([]byte(pair[:1]), nil, pebble.NoSync), db.Set([]byte(pair[1:]), nil, pebble.NoSync), db.Flush()))
	}
}

func TestTablesAreInTheOrderOfGet(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{})
	flushEach(t, db, "bf")
	ssttest.Check(t, db.Compact(t.Context(), []byte("a"), []byte("z"), false))
	flushEach(t, db, "cd")
	ssttest.Check(t, errors.Join(db.DeleteRange([]byte("d"), []byte("f"), pebble.NoSync), db.Flush()))

	d, err := lsm.ReadDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	keys := bytes.Fields([]byte("a b c d e f g"))
	var got []string
	for _, p := range d.Families[0].Tables {
		first, end := p.Reach(keys)
		got = append(got, fmt.Sprintf("L%d %s bypassed=%v", p.Level, bytes.Join(keys[first:end], nil), p.Bypassed))
	}
	if want := []string{"L0 de bypassed=false", "L0 cd bypassed=false", "L6 bcdef bypassed=true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALostTableIsNotTakenForAReplacedOne(t *testing.T) {
	dir := t.TempDir()
	flushEach(t, ssttest.OpenDB(t, dir, &pebble.Options{}), "ab", "cd")
	lost := ssttest.FilesOf(t, dir, "*.sst")[0]
	ssttest.Check(t, os.Remove(lost))

	d, err := lsm.OpenDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	defer d.Close()
	for _, file := range d.Files {
		if isHeld := file.Held != nil; isHeld == (file.Path == lost) {
			t.Errorf("%s: held is %v", file.Path, isHeld)
		}
	}
	ssttest.Check(t, d.CheckNotReplaced(t.Context(), []string{lost}))
}

// The database starts a new manifest at each edit, and deletes tables as fast as it can.
func TestEveryVersionOfABusyDatabaseOpensWhole(t *testing.T) {
	dir := t.TempDir()
	db := ssttest.OpenDB(t, dir, &pebble.Options{MaxManifestFileSize: 1, DisableWAL: true})
	flushEach(t, db, "az")

	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 40 && err == nil; i++ {
			err = errors.Join(db.Set([]byte("m"), nil, pebble.NoSync), db.Flush(), db.Compact(t.Context(), []byte("a"), []byte("zz"), false))
		}
		done <- err
	}()
	for len(done) == 0 && !t.Failed() {
		d, err := lsm.OpenDatabase(t.Context(), dir)
		if err != nil {
			t.Error(err)
			break
		}
		if d.ManifestErr != nil || slices.ContainsFunc(d.Files, func(f *lsm.TableFile) bool { return f.Held == nil }) {
			t.Errorf("a table is not held, or: %v", d.ManifestErr)
		}
		d.Close()
	}
	ssttest.Check(t, <-done)
}
