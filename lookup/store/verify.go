package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// Fault is one thing wrong with a store.
type Fault struct {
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
	// Progress, if set, is told how many of the segments' bytes are checked.
	Progress func(done, total int64)
}

// Verification is the outcome of Verify.
type Verification struct {
	// Generation is zero if the manifest is damaged.
	Generation uint64
	// Segments, Keys and SizeBytes say what was checked.
	Segments  int
	Keys      uint64
	SizeBytes int64
	// Faults are ordered by file. A sound store has none.
	Faults []Fault
	// RetiredBytes is the size of the files that await [Store.Clean], which are no fault.
	RetiredBytes int64
	// Unlisted are the finished segment files that are no part of the store. They are no fault either.
	Unlisted []FileInfo
}

// Verify reads every live file of a store and returns all of its faults. It
// checks each checksum, the order of the keys, the manifest against the files,
// and every key against its segment's own filter and its routing filter. A
// manifest that has gone back in time is a fault. Files that await [Store.Clean]
// are ignored. If the manifest is damaged, each segment is checked by itself.
//
// Verify changes nothing, needs no open Store, and may run beside writers. It
// uses every core, and holds one index and one filter block for each, and one
// routing filter.
//
// Damage is never an error. An error means that something could not be checked,
// and comes with the faults that were found elsewhere.
func Verify(ctx context.Context, in Storage, opts VerifyOptions) (Verification, error) {
	files, err := stored.New(in)
	if err != nil {
		return Verification{}, err
	}
	return restartIfOvertaken(func() (Verification, error) { return verifyNewest(ctx, files, opts) })
}

func verifyNewest(ctx context.Context, files *stored.Files, opts VerifyOptions) (Verification, error) {
	log, err := manifest.Open(ctx, files, manifest.Options{Role: manifest.StoreRole, Logger: slog.New(slog.DiscardHandler)})
	if errors.Is(err, ErrDamaged) {
		return verifyWithoutManifest(ctx, files, err, opts)
	}
	if err != nil {
		return Verification{}, err
	}
	census, err := cleanup.TakeCensus(ctx, log)
	if errors.Is(err, ErrDamaged) {
		return verifyWithoutManifest(ctx, files, err, opts)
	}
	if err != nil {
		return Verification{}, err
	}
	m := census.Manifest
	a, err := auditStore(ctx, log, m, opts.Progress)
	if errors.Is(err, errOvertaken) {
		return Verification{}, err
	}

	v := Verification{
		Generation: m.Generation, Segments: m.Entries.Len(), Faults: a.faults(),
		RetiredBytes: census.RetiredBytes(), Unlisted: census.Unlisted(),
	}
	v.Keys, v.SizeBytes = manifest.Totals(m.Segments())
	if rollback := census.Rollback(); rollback != nil {
		v.Faults = slices.Insert(v.Faults, 0, Fault{File: manifest.Name, Err: rollback})
	}
	return v, err
}

// verifyWithoutManifest checks each segment file by itself.
func verifyWithoutManifest(ctx context.Context, files *stored.Files, manifestErr error, opts VerifyOptions) (Verification, error) {
	v := Verification{Faults: []Fault{{File: manifest.Name, Err: manifestErr}}}
	if placed, ok := errors.AsType[*fault.Error](manifestErr); ok { // perhaps in a checkpoint
		v.Faults[0].File = placed.File
	}
	listed, err := files.List(ctx, manifest.SegmentDir)
	if err != nil {
		return v, err
	}
	var segments []FileInfo
	for _, f := range listed {
		if file, ours := manifest.ParseName(f.Name); ours && f.Name == file.Name() {
			segments = append(segments, f)
			v.SizeBytes += f.SizeBytes
		}
	}

	progress := parallel.NewProgress(opts.Progress, v.SizeBytes)
	checks := make([]segmentCheck, len(segments))
	errs := make([]error, len(segments))
	err = parallel.OnCores(ctx, len(segments), func(i int) error {
		checks[i], errs[i] = checkFile(ctx, files, segments[i].Name, segments[i].SizeBytes, segment.VerifyOptions{})
		progress.Add(segments[i].SizeBytes)
		return nil
	})
	for _, check := range checks {
		v.Segments++
		v.Keys += check.keys
		v.Faults = append(v.Faults, check.storeFaults()...)
	}
	sortFaults(v.Faults)
	return v, cmp.Or(err, cmp.Or(errs...))
}

func sortFaults(faults []Fault) {
	slices.SortStableFunc(faults, func(a, b Fault) int { return strings.Compare(a.File, b.File) })
}
