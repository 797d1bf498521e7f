package pebblev1_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/internal/fronttest"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"
)

func TestInFront(t *testing.T) { fronttest.Run(t, version) }

func BenchmarkInFront(b *testing.B) { fronttest.Benchmark(b, version) }

func TestEveryMethodOfPebbleIsOfferedOrListed(t *testing.T) {
	fronttest.CheckMethods(t,
		fronttest.Wrapper{Ours: reflect.TypeFor[*pebblev1.DB](), Pebbles: reflect.TypeFor[*pebble.DB]()},
		fronttest.Wrapper{Ours: reflect.TypeFor[*pebblev1.Batch](), Pebbles: reflect.TypeFor[*pebble.Batch]()})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOpenTakesNilOptions(t *testing.T) {
	dir := t.TempDir() + "/new"
	for run := range uint64(2) {
		db, err := pebblev1.Open(dir, nil, pebblev1.Options{})
		must(t, err)
		must(t, db.WaitReady(t.Context()))
		if found, err := db.Has([]byte("key")); found != (run == 1) || err != nil || db.Stats().Loads != run {
			t.Errorf("run %d: found %v, error %v: %+v", run, found, err, db.Stats())
		}
		if size := db.Stats().FilterBytes; size > 1<<20 {
			t.Errorf("the smallest filter takes %d bytes", size)
		}
		must(t, db.Set([]byte("key"), nil, pebble.Sync))
		must(t, db.Close())
	}
}

func TestOpenLeavesItsOptionsAsTheyWere(t *testing.T) {
	files := vfs.NewMem()
	flushes := 0
	listener := &pebble.EventListener{FlushEnd: func(pebble.FlushInfo) { flushes++ }}
	opts := &pebble.Options{FS: files, Logger: silentLogger{}, EventListener: listener, DebugCheck: pebble.DebugCheckLevels}
	db, err := pebblev1.Open("db", opts, pebblev1.Options{})
	must(t, err)
	must(t, db.Set([]byte("key"), nil, pebble.Sync))
	must(t, db.Close())
	if opts.FS != files || opts.EventListener != listener || len(opts.TablePropertyCollectors) != 0 || flushes == 0 {
		t.Errorf("the program's listener saw %d flushes, and its options are now:\n%v", flushes, opts)
	}
}

func TestADebugCheckCannotGetPebblesDB(t *testing.T) {
	opts := &pebble.Options{FS: vfs.NewMem(), DebugCheck: func(*pebble.DB) error { return nil }}
	if _, err := pebblev1.Open("db", opts, pebblev1.Options{}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("got %v, want ErrInvalid", err)
	}
}

func TestBadBatchesAreRefused(t *testing.T) {
	db, err := pebblev1.Open("db", &pebble.Options{FS: vfs.NewMem(), Logger: silentLogger{}}, pebblev1.Options{})
	must(t, err)
	var batch pebblev1.Batch
	must(t, batch.Set([]byte("key"), []byte("value"), nil))
	if err := batch.Commit(nil); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("committing a batch of no database: got %v, want ErrInvalid", err)
	}
	must(t, batch.SetRepr(batch.Repr()[:batch.Len()-1]))
	if err := db.Apply(&batch, nil); !errors.Is(err, pebble.ErrInvalidBatch) {
		t.Errorf("applying a batch that is cut short: got %v, want ErrInvalidBatch", err)
	}
	must(t, db.Close())
}
