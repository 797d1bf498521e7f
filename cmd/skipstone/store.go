package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

// storage resolves a STORE argument. It creates nothing.
func (a *app) storage(ctx context.Context, location string) (store.Storage, error) {
	if isBucket(location) {
		return a.s3.storage(ctx, location)
	}
	if location == "" || strings.Contains(location, "://") {
		return nil, fault.Invalid("%q is neither a directory nor s3://bucket/prefix", location)
	}
	if info, err := os.Stat(location); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s: %w: it is a file, and a store is a directory", location, store.ErrNoStore)
	}
	// A load must not put its files among those of a database.
	if target, err := report.Identify(ctx, location); err == nil && target == report.TablesTarget {
		return nil, fmt.Errorf("%s: %w: the directory holds Pebble's files, which only inspect and verify take", location, store.ErrNoStore)
	}
	return store.Dir(location), nil
}

// openStore opens a STORE argument, with its warnings on stderr.
func (a *app) openStore(ctx context.Context, location string, opts store.Options) (*store.Store, error) {
	storage, err := a.storage(ctx, location)
	if err != nil {
		return nil, err
	}
	opts.Logger = a.logger
	return store.Open(ctx, storage, opts)
}

// commit commits what fill writes, or nothing if it fails.
func (a *app) commit(ctx context.Context, s *store.Store, fill func(*store.Batch) error) (store.CommitInfo, error) {
	batch := s.NewBatch(ctx)
	if err := fill(batch); err != nil {
		if abortErr := batch.Abort(); abortErr != nil {
			a.warnf("unfinished files stay until compact removes them: %v", abortErr)
		}
		return store.CommitInfo{}, err
	}
	return batch.Commit(ctx)
}

// recordCount is the number of stored records, tombstones and hidden ones included.
func recordCount(s *store.Store) (n int64) {
	for _, seg := range s.Segments() {
		n += int64(seg.Summary.Keys)
	}
	return n
}
