package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
)

// fileUpdate is the indexing of one file.
type fileUpdate struct {
	file   File
	digest string

	// What run found out: either err, or the rest.
	err               error
	keyColumn         string
	rows, keylessRows int64
	warnings          []string
}

// run adds the file's entries to the batch. It keeps an error of the file in
// u.err, and returns only one that must end the whole update.
func (u *fileUpdate) run(ctx context.Context, reader reader, batch *index.Batch, progress *parallel.Progress) error {
	leftBytes := u.file.SizeBytes
	advance := func(readBytes int64) {
		readBytes = min(readBytes, leftBytes)
		leftBytes -= readBytes
		progress.Add(readBytes)
	}
	defer advance(u.file.SizeBytes) // of Parquet, only one column is read

	h, err := reader.open(ctx, u.file)
	if err != nil {
		u.err = err
		return nil
	}
	defer h.Close()
	h.OnRead = advance
	if err := h.AwaitStable(); err != nil {
		return err
	}

	rows, err := reader.rows(ctx, u.file, h)
	if err != nil {
		u.err = h.Conclude(err)
		return nil
	}

	recorded := stamp{keyType: rows.KeyType(), digest: u.digest, version: h.Version}
	entry := index.File{Name: u.file.listed.Name, Version: recorded.String()}
	err = batch.Add(entry, func(add func(part int64, key []byte) error) error {
		for rows.Next() {
			if err := add(rows.Part(), rows.Key()); err != nil {
				return err
			}
		}
		u.err = h.Conclude(rows.Err())
		return u.err // which keeps the file out of the batch
	})
	if u.err != nil {
		return nil
	}
	if err != nil {
		return err
	}

	u.describe(rows)
	return nil
}

// describe notes what a reader has seen by the end of the file.
func (u *fileUpdate) describe(rows *input.Reader) {
	u.keyColumn = rows.KeyColumn()
	u.rows, u.keylessRows = rows.Rows()
	u.warnings = rows.Warnings()
	if u.rows > 0 && !u.hasKeys() {
		u.warnings = append(u.warnings, fmt.Sprintf("%s: no row has a key in %q", u.file.Name, u.keyColumn))
	}
}

func (u fileUpdate) hasKeys() bool { return u.keylessRows < u.rows }

// vanished reports a file that has gone since the listing.
func (u fileUpdate) vanished() bool { return errors.Is(u.err, fs.ErrNotExist) }

// failedForInput reports a failure whose cause is the Input, and not the file's rows.
func (u fileUpdate) failedForInput() bool {
	if problem, ok := errors.AsType[*input.Error](u.err); ok {
		return problem.OfColumn
	}
	return errors.Is(u.err, fault.ErrInvalid)
}
