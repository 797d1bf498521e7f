package index

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/store"
)

// Fault is a filter that is damaged, missing or of a newer version.
type Fault struct {
	// File is the filter's name in the Storage.
	File string
	// Err is a [store.ErrDamaged] or a [store.ErrNewerVersion].
	Err error
	// Affected are the host's files that it answers for. Adding them again removes the fault.
	Affected []File
}

// Verify refreshes the index, checks every byte of its filters, and returns their
// faults. It may return those that it found together with an error that kept it from
// finding more. Only the host can tell whether the keys are those of its files.
func (x *Index) Verify(ctx context.Context, opts store.VerifyOptions) ([]Fault, error) {
	for {
		if err := x.Refresh(ctx); err != nil {
			return nil, err
		}
		m := x.current.Load().manifest
		faults, err := x.verify(ctx, m, opts.Progress)
		if !errors.Is(err, store.ErrSnapshotExpired) || m.Same(x.log.Head()) {
			return faults, err
		}
	}
}

func (x *Index) verify(ctx context.Context, m *manifest.Manifest, report func(done, total int64)) ([]Fault, error) {
	var totalBytes int64
	for _, f := range m.Filters {
		totalBytes += f.SizeBytes
	}
	progress := parallel.NewProgress(report, totalBytes)
	faults := make([]Fault, len(m.Filters))
	err := parallel.OnCores(ctx, len(m.Filters), func(i int) error {
		f := m.Filters[i]
		defer progress.Add(f.SizeBytes)
		err := routed.Check(ctx, x.log, f)
		if err == nil || stored.IsTransient(err) {
			return err
		}
		faults[i] = Fault{File: f.File.Name(), Err: err, Affected: filesOf(m.RoutedTo(f))}
		return nil
	})
	return slices.DeleteFunc(faults, func(f Fault) bool { return f.Err == nil }), err
}

// Repair removes the files that the faults of Verify affect, in one commit, and
// returns them. Each is then a candidate for every key, until the host adds it again.
func (x *Index) Repair(ctx context.Context) ([]File, error) {
	faults, err := x.Verify(ctx, store.VerifyOptions{})
	if err != nil || len(faults) == 0 {
		return nil, err
	}
	batch := x.NewBatch(ctx)
	var removed []File
	for _, fault := range faults {
		removed = append(removed, fault.Affected...)
	}
	for _, f := range removed {
		_ = batch.Remove(f.Name) // Commit fails for the same cause
	}
	if err := batch.Commit(ctx); err != nil {
		return nil, err
	}
	return removed, nil
}
