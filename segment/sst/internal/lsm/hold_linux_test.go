package lsm_test

import (
	"slices"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestMoreTablesThanDescriptorsAreReadOneByOne(t *testing.T) {
	const tables = 40
	dir := t.TempDir()
	db, err := pebble.Open(dir, &pebble.Options{DisableAutomaticCompactions: true, L0StopWritesThreshold: 1000, Logger: ssttest.Quiet})
	ssttest.Check(t, err)
	flushEach(t, db, slices.Repeat([]string{"ab"}, tables)...)
	ssttest.Check(t, db.Close())

	var limit syscall.Rlimit
	ssttest.Check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	ssttest.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: tables, Max: limit.Max}))
	defer func() { ssttest.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	d, err := lsm.OpenDatabase(t.Context(), dir)
	ssttest.Check(t, err)
	defer d.Close()
	for _, file := range d.Files {
		table, err := file.Open(t.Context())
		ssttest.Check(t, err)
		ssttest.Check(t, table.Close())
	}
	if len(d.Files) != tables || d.Files[0].Held != nil {
		t.Errorf("%d tables, want %d that are not held", len(d.Files), tables)
	}
}
