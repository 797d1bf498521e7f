package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// Fault is one thing wrong with a store.
type Fault struct {
	_ [0]func()

	// File is the name in the Storage, or "MANIFEST".
	File string
	// Err is an ErrDamaged or, for a filter that this build cannot check, an
	// ErrNewerVersion.
	Err error
	// Repairable says that a Rebuild with DamagedOnly removes the fault. Other
	// damage has lost data, and the file must be restored from a copy.
	Repairable bool
}

// VerifyOptions configure Verify.
type VerifyOptions struct {
	_ [0]func()

	// Progress, if set, is told how many of the segments' bytes are checked.
	Progress func(done, total int64)
}

// Verification is the outcome of Verify.
type Verification struct {
	_ [0]func()

	// Generation is zero if the manifest is damaged.
	Generation uint64
	// Segments, Keys and SizeBytes say what was checked.
	Segments  int
	Keys      uint64
	SizeBytes int64
	// Faults are ordered by file. A sound store has none.
	Faults []Fault
	// RetiredBytes and Unlisted are as in [Inspection]. They are no fault.
	RetiredBytes int64
	Unlisted     []FileInfo
}

// maxRestarts bounds how often work starts over because a writer got ahead.
const maxRestarts = 4

// Verify reads every live file of a store and returns all of its faults. It
// checks each checksum, the order of the keys, the manifest against the files,
// and every key against its segment's own filter and the one that lookups use. A
// manifest that has gone back in time is a fault. Files that await [Store.Clean]
// are ignored. If the manifest is damaged, each segment is checked by itself.
//
// Verify changes nothing, needs no open Store, and may run beside writers. It
// uses every core, and holds one index and a few filters for each, and one
// routing filter.
//
// Damage is never an error. An error means that something could not be checked,
// and comes with the faults that were found elsewhere.
func Verify(ctx context.Context, in Storage, opts VerifyOptions) (Verification, error) {
	files, err := stored.New(in)
	if err != nil {
		return Verification{}, err
	}
	for range maxRestarts {
		log, err := manifest.Open(ctx, files, manifest.Options{Logger: slog.New(slog.DiscardHandler)})
		if errors.Is(err, ErrDamaged) {
			return verifyUnlisted(ctx, files, err, opts)
		}
		if err != nil {
			return Verification{}, err
		}
		census, err := log.TakeCensus(ctx)
		if err != nil {
			return Verification{}, err
		}
		m := census.Manifest
		a, err := auditStore(ctx, log, m, opts.Progress)
		if errors.Is(err, errConflicted) {
			continue
		}
		v := Verification{Generation: m.Generation, Segments: m.Segments.Len(), Faults: a.faults()}
		v.RetiredBytes, v.Unlisted = census.RetiredBytes(), describeFiles(census.Unlisted())
		v.Keys, v.SizeBytes = manifest.Totals(m.AllSegments())
		if rollback := census.Rollback(); rollback != nil {
			v.Faults = slices.Insert(v.Faults, 0, Fault{File: manifest.Name, Err: rollback})
		}
		return v, err
	}
	return Verification{}, errConflicted
}

// errConflicted means that work on one generation no longer fits the store.
var errConflicted = fmt.Errorf("%w: the store kept changing", ErrConflict)

// verifyUnlisted checks the segment files of a store without a usable manifest.
func verifyUnlisted(ctx context.Context, from *stored.Files, manifestErr error, opts VerifyOptions) (Verification, error) {
	v := Verification{Faults: []Fault{{File: manifest.Name, Err: manifestErr}}}
	if placed, ok := errors.AsType[*fault.Error](manifestErr); ok { // perhaps in a checkpoint
		v.Faults[0].File = placed.File
	}
	files, err := from.List(ctx, manifest.SegmentDir)
	if err != nil {
		return v, err
	}
	files = slices.DeleteFunc(files, func(f storage.FileInfo) bool {
		id, ok := manifest.ParseName(f.Name)
		return !ok || f.Name != id.Name()
	})
	for _, f := range files {
		v.SizeBytes += f.SizeBytes
	}
	progress := parallel.NewProgress(opts.Progress, v.SizeBytes)
	checks, errs := make([]segmentCheck, len(files)), make([]error, len(files))
	err = parallel.OnCores(ctx, len(files), func(i int) error {
		checks[i], errs[i] = checkFile(ctx, from, files[i].Name, files[i].SizeBytes, segment.VerifyOptions{})
		progress.Add(files[i].SizeBytes)
		return nil
	})
	for _, c := range checks {
		v.Segments++
		v.Keys += c.keys
		for _, f := range c.faults {
			v.Faults = append(v.Faults, Fault{File: f.File, Err: f.Err})
		}
	}
	sortFaults(v.Faults)
	return v, cmp.Or(err, cmp.Or(errs...))
}

func sortFaults(faults []Fault) {
	slices.SortStableFunc(faults, func(a, b Fault) int { return strings.Compare(a.File, b.File) })
}
