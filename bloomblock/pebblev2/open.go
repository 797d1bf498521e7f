package pebblev2

import (
	"errors"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/fault"
)

// Options configure the filter that [Open] puts in front of a database. The
// zero value needs no tuning. The fields are:
//
//   - FalsePositiveRate float64: the share of absent keys that may reach Pebble. Zero means 0.001.
//   - Prefixes [][]byte: if there are any, only keys that begin with one of them are filtered.
//   - TrustComparer bool: admits a comparer that is not bytewise. It is a promise that equal keys
//     have the same bytes up to their Split, and that Split changes only with the comparer's name.
//   - SpareKeys uint64: the size of the smallest filter, and room added at each growth. Zero means 500,000.
//   - CheckInterval time.Duration: how often a build or a save is considered. Zero means a second.
//   - Logger *slog.Logger: is warned when the filter cannot be built, loaded or saved. Nil means slog.Default.
type Options = front.Options

// Open is pebble.Open, with one filter in front of the whole database, so that
// [DB.Get] answers most misses from memory. It does not wait for the filter,
// which is loaded or built in the background. Until then Pebble answers.
//
// The database may be new or old, and plain Pebble can still open it. opts may
// be nil. A bad option in filter, or a comparer that needs TrustComparer, is an
// error that is bloomblock.ErrInvalid, and nothing is touched.
func Open(dir string, opts *pebble.Options, filter Options) (*DB, error) {
	opts = opts.Clone()
	if opts.DebugCheck != nil && !front.SameFunc(opts.DebugCheck, pebble.DebugCheckLevels) {
		return nil, fault.Invalid("a DebugCheck other than pebble.DebugCheckLevels is given Pebble's DB, and could write past the filter")
	}
	// Pebble's default adds health checks to this one, which end when Pebble closes.
	files := opts.FS
	if files == nil {
		files = vfs.Default
	}
	opts.EnsureDefaults()

	f, err := front.New(describe(dir, files, opts), filter)
	if err != nil {
		return nil, err
	}
	attach(f, opts)
	raw, err := pebble.Open(dir, opts)
	if err != nil {
		if unlockErr := f.Abandon(); unlockErr != nil {
			return nil, errors.Join(err, unlockErr)
		}
		return nil, err
	}
	if err := f.Start(&engine{DB: raw, opts: opts, files: files}); err != nil {
		return nil, err
	}
	return &DB{raw: raw, front: f}, nil
}

func describe(dir string, files vfs.FS, opts *pebble.Options) front.Database {
	comparer := opts.Comparer
	return front.Database{
		FS:                     fileSystem{files},
		Dir:                    dir,
		Comparer:               front.Comparer{Name: comparer.Name, Compare: comparer.Compare, Equal: comparer.Equal, Split: comparer.Split},
		ReadOnly:               opts.ReadOnly,
		NoLog:                  opts.DisableWAL,
		NoCompactions:          opts.DisableAutomaticCompactions,
		LogsElsewhere:          opts.WALFailover != nil || len(opts.WALRecoveryDirs) > 0,
		ErrNotFound:            pebble.ErrNotFound,
		ErrClosed:              pebble.ErrClosed,
		ErrCancelledCompaction: pebble.ErrCancelledCompaction,
	}
}

// attach has Pebble stamp its tables, and tell the front what it does.
func attach(f *front.Front, opts *pebble.Options) {
	opts.FS = watchedFS{FS: opts.FS, front: f}
	opts.BlockPropertyCollectors = append(slices.Clip(opts.BlockPropertyCollectors), newStamper)
	opts.AddEventListener(pebble.EventListener{
		WALCreated:      func(pebble.WALCreateInfo) { f.NoteNewLog() },
		FlushBegin:      func(pebble.FlushInfo) { f.NoteFlushBegin() },
		FlushEnd:        func(pebble.FlushInfo) { f.NoteFlushEnd() },
		BackgroundError: f.NoteBackgroundError,
		CompactionEnd: func(info pebble.CompactionInfo) {
			if info.Err != nil {
				return
			}
			for _, table := range info.Output.Tables {
				f.NoteCompacted(uint64(table.FileNum))
			}
		},
	})
	if scheduler := opts.Experimental.CompactionScheduler; scheduler != nil {
		opts.Experimental.CompactionScheduler = screenedScheduler{scheduler}
	}
}

// watchedFS is the file system as Pebble gets it.
type watchedFS struct {
	vfs.FS
	front *front.Front
}

func (w watchedFS) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	w.front.NoteOpened(path)
	return w.FS.Open(path, opts...)
}

func (w watchedFS) Lock(path string) (io.Closer, error) {
	lock, err := w.FS.Lock(path)
	if err != nil {
		return nil, err
	}
	return w.front.HoldLock(lock), nil
}

func (w watchedFS) Unwrap() vfs.FS { return w.FS }

// screenedScheduler keeps Pebble's DB from the program's compaction scheduler,
// which could otherwise get it by a type assertion, and write past the filter.
type screenedScheduler struct{ pebble.CompactionScheduler }

func (s screenedScheduler) Register(goroutines int, db pebble.DBForCompaction) {
	type screened = pebble.DBForCompaction
	s.CompactionScheduler.Register(goroutines, struct{ screened }{db})
}
