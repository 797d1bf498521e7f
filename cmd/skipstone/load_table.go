package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// copyTable writes the records of a segment, or of a Pebble, RocksDB or LevelDB
// table, to the batch.
func (l *loader) copyTable(ctx context.Context, file *input.File, batch *store.Batch) error {
	table, err := openTable(ctx, file)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()

	bar := l.progress("loading")
	defer bar.finish()
	records := bar.follow(table, table.Stored)
	for records.Next() {
		if records.Deleted() {
			err = batch.Delete(records.Key())
		} else {
			err = batch.Set(records.Key(), records.Value())
		}
		if err != nil {
			return err
		}
		l.rows++
	}
	return records.Err()
}

func openTable(ctx context.Context, file *input.File) (*target.Records, error) {
	path, err := file.PathAtRest() // a table is read from its end
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(file.Name), ".seg") {
		return target.Segment(path).Scan(ctx, lookup.ScanOptions{})
	}
	return target.LoadTable(ctx, path)
}
