// Package storebench is what "skipstone bench" does for a store: it makes the same
// lookups with filters on and off, and on another engine if asked, and reports
// their latency, reads, bytes and opens side by side.
//
// [Standard] measures a generated store, and [Store] one that exists. Both then:
//
//  1. open the store, called the subject, read-only and at one generation (subject.go);
//  2. plan a list of lookups, each with its right answer (plan.go, storekeys.go);
//  3. set up the engines, which are the ways to answer them (engines.go);
//  4. have package rig time a run of each engine (run.go);
//  5. for charts, sweep over segment counts and filter sizes (sweep.go).
//
// Every run starts from a newly opened store, with its filters loaded and an empty
// cache, and makes its lookups from one goroutine. A wrong answer is an error of
// the class store.ErrDamaged.
package storebench

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// Standard measures the standard workload: random 16-byte keys, so that every
// segment spans the whole key range, with JSON values of about 100 bytes. It
// writes the store to a temporary folder, which it removes however it ends.
func Standard(ctx context.Context, opts Options) (_ *Report, err error) {
	b, err := newBenchmark(opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	segments := cmp.Or(opts.Segments, defaultSegments)
	dataset := rig.Dataset{Segments: segments, SegmentKeys: cmp.Or(opts.SegmentKeys, workload.SegmentKeys)}
	if opts.Mixed {
		dataset = rig.Mixed(segments)
	}
	b.dataset = &dataset

	dir, err := b.scratch("store")
	if err != nil {
		return nil, err
	}
	if err := dataset.Write(ctx, store.Dir(dir), b.opts.Progress); err != nil {
		return nil, err
	}
	return b.run(ctx, store.Dir(dir))
}

// Store measures an existing store, which it never changes. Commits that others
// make meanwhile are not seen.
func Store(ctx context.Context, storage store.Storage, opts Options) (_ *Report, err error) {
	if storage == nil {
		return nil, fault.Invalid("the storage is nil")
	}
	if opts.Segments != 0 || opts.SegmentKeys != 0 || opts.Mixed {
		return nil, fault.Invalid("the number and size of segments are for a generated store, not for one that exists")
	}

	b, err := newBenchmark(opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	return b.run(ctx, storage)
}

// benchmark is one call of Standard or Store.
type benchmark struct {
	opts    Options
	dataset *rig.Dataset // nil for a store of the user's
	tempDir string       // made when first needed
	subject *subject
	report  *Report
}

func newBenchmark(opts Options) (*benchmark, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	opts.CacheBytes = cmp.Or(opts.CacheBytes, workload.CacheBytes)
	if opts.Progress == nil {
		opts.Progress = rig.Silent
	}
	return &benchmark{opts: opts, report: new(Report)}, nil
}

// scratch makes a folder that close removes.
func (b *benchmark) scratch(name string) (string, error) {
	if b.tempDir == "" {
		tempDir, err := os.MkdirTemp("", "skipstone-bench-")
		if err != nil {
			return "", fault.IO("", fault.NoOffset, err)
		}
		b.tempDir = tempDir
	}
	dir := filepath.Join(b.tempDir, name)
	return dir, fault.IO("", fault.NoOffset, os.Mkdir(dir, 0o777))
}

func (b *benchmark) close() error {
	var closeErr error
	if b.subject != nil {
		closeErr = b.subject.store.Close()
	}
	removeErr := os.RemoveAll(b.tempDir)
	return errors.Join(closeErr, fault.IO("", fault.NoOffset, removeErr))
}
