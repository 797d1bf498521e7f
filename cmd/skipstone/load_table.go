package main

import (
	"context"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment/sst"
)

// copyTable writes the records of a Pebble, RocksDB or LevelDB table to the batch.
func (l *loader) copyTable(ctx context.Context, file *input.File, batch *store.Batch) error {
	atRest, _, err := file.AtRest() // a table is read from its end
	if err != nil {
		return err
	}
	table, err := sst.Open(ctx, atRest.Name())
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	cursor, err := table.NewCursor(ctx)
	if err != nil {
		return err
	}
	bar := l.progress("loading")
	defer bar.finish()
	records := bar.follow(cursor, int64(table.Info().Entries))
	for ; records.Next(); l.rows++ {
		if records.Deleted() {
			err = batch.Delete(records.Key())
		} else {
			err = batch.Set(records.Key(), records.Value())
		}
		if err != nil {
			return err
		}
	}
	return records.Err()
}
