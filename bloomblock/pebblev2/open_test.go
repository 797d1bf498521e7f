package pebblev2_test

import (
	"errors"
	"log/slog"
	"reflect"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/internal/fronttest"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
)

func TestInFront(t *testing.T) { fronttest.Run(t, version) }

func BenchmarkInFront(b *testing.B) { fronttest.Benchmark(b, version) }

func TestEveryMethodOfPebbleIsOfferedOrListed(t *testing.T) {
	fronttest.CheckMethods(t,
		fronttest.Wrapper{Ours: reflect.TypeFor[*pebblev2.DB](), Pebbles: reflect.TypeFor[*pebble.DB]()},
		fronttest.Wrapper{Ours: reflect.TypeFor[*pebblev2.Batch](), Pebbles: reflect.TypeFor[*pebble.Batch]()})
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
		db, err := pebblev2.Open(dir, nil, pebblev2.Options{})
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
	db, err := pebblev2.Open("db", opts, pebblev2.Options{})
	must(t, err)
	must(t, db.Set([]byte("key"), nil, pebble.Sync))
	must(t, db.Close())
	if opts.FS != files || opts.EventListener != listener || len(opts.BlockPropertyCollectors) != 0 || flushes == 0 {
		t.Errorf("the program's listener saw %d flushes, and its options are now:\n%v", flushes, opts)
	}
}

func TestADebugCheckCannotGetPebblesDB(t *testing.T) {
	opts := &pebble.Options{FS: vfs.NewMem(), DebugCheck: func(*pebble.DB) error { return nil }}
	if _, err := pebblev2.Open("db", opts, pebblev2.Options{}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("got %v, want ErrInvalid", err)
	}
}

func TestBadBatchesAreRefused(t *testing.T) {
	db, err := pebblev2.Open("db", &pebble.Options{FS: vfs.NewMem(), Logger: silentLogger{}}, pebblev2.Options{})
	must(t, err)
	var batch pebblev2.Batch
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

// idleScheduler allows no compaction, and keeps what it is given.
type idleScheduler struct{ db pebble.DBForCompaction }

func (s *idleScheduler) Register(_ int, db pebble.DBForCompaction)       { s.db = db }
func (*idleScheduler) Unregister()                                       {}
func (*idleScheduler) TrySchedule() (bool, pebble.CompactionGrantHandle) { return false, nil }
func (*idleScheduler) UpdateGetAllowedWithoutPermission()                {}

func TestASchedulerCannotGetPebblesDB(t *testing.T) {
	scheduler := &idleScheduler{}
	opts := &pebble.Options{FS: vfs.NewMem(), Logger: silentLogger{}}
	opts.Experimental.CompactionScheduler = scheduler
	db, err := pebblev2.Open("db", opts, pebblev2.Options{})
	must(t, err)
	if _, writes := scheduler.db.(pebble.Writer); writes || scheduler.db.GetAllowedWithoutPermission() == 0 {
		t.Errorf("the scheduler got a %T", scheduler.db)
	}
	must(t, db.Close())
}

// A downloaded table is local, and still has keys that are not those in its file.
func TestASyntheticPrefixIsBypassedAfterADownload(t *testing.T) {
	d := newDisk(vfs.NewMem())
	config := fronttest.Config{Newest: true, NoCompactions: true}
	external, err := d.upload([][]byte{[]byte("a"), []byte("b")}, config)
	must(t, err)
	external.SyntheticPrefix = []byte("tenant/")
	external.StartKey, external.EndKey = []byte("tenant/a"), []byte("tenant/c")
	filter := pebblev2.Options{Logger: slog.New(slog.DiscardHandler)}

	db, err := pebblev2.Open("db", d.options(config), filter)
	must(t, err)
	_, err = db.IngestExternalFiles(t.Context(), []pebble.ExternalFile{external})
	must(t, err)
	must(t, db.Download(t.Context(), []pebble.DownloadSpan{{StartKey: []byte("a"), EndKey: []byte("z"), ViaBackingFileDownload: true}}))
	if _, remoteBytes, _, err := db.EstimateDiskUsageByBackingType([]byte("a"), []byte("z")); remoteBytes != 0 || err != nil {
		t.Fatalf("%d bytes are still remote, with error %v", remoteBytes, err)
	}
	must(t, db.Close())

	db, err = pebblev2.Open("db", d.options(config), filter)
	must(t, err)
	if err := db.WaitReady(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want ErrUnsupported", err)
	}
	if found, err := db.Has([]byte("tenant/b")); !found || err != nil {
		t.Errorf("found %v, error %v", found, err)
	}
	must(t, db.Close())
}
