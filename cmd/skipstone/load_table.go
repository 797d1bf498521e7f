package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment/sst"
)

// copyTable writes the records of a Pebble table to the batch.
func (l *loader) copyTable(ctx context.Context, file *input.File, batch *store.Batch) error {
	path, ok := file.Path()
	if !ok { // a table is read from its end, which a stream cannot do
		spool, err := os.CreateTemp("", "skipstone-input-*.sst")
		if err != nil {
			return err
		}
		path = spool.Name()
		defer func() { _ = os.Remove(path) }()
		_, err = io.Copy(spool, file)
		if err := errors.Join(err, spool.Close()); err != nil {
			return err
		}
	}
	table, err := sst.Open(ctx, path)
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
