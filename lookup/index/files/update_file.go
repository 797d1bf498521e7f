package files

import (
	"context"
	"errors"
	"io/fs"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// maxAttempts is how often an update reads a file that is rewritten meanwhile.
const maxAttempts = 3

// fileUpdate is the indexing of one file.
type fileUpdate struct {
	update *update
	place  int // among the view's files
	file   *File
	digest string

	// What run found out: either err, or the rest.
	err     error
	profile profile
	reused  bool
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
	defer advance(u.file.SizeBytes) // of Parquet, only some columns are read

	for attempt := 1; ; attempt++ {
		err := u.attempt(ctx, reader, batch, advance)
		if err != nil || attempt == maxAttempts || !errors.Is(u.err, dataset.ErrChanged) {
			return err
		}
		now, err := reader.source.Describe(ctx, u.file.listed.Name)
		if err != nil {
			u.err = err
			return nil
		}
		u.file.listed = now
	}
}

// attempt records the file under the version that it had when it was opened. One that
// grows meanwhile, as a log in use does, is thus no failure, and is only uncovered again.
func (u *fileUpdate) attempt(ctx context.Context, reader reader, batch *index.Batch, onRead func(int64)) error {
	h, err := reader.source.Open(ctx, u.file.listed)
	u.err = err
	if err != nil {
		return nil
	}
	defer h.Close()
	h.OnRead = onRead
	if err := h.AwaitStable(); err != nil {
		return err
	}

	entry := index.File{Name: h.Name, Version: newStamp(u.digest, h.File).String()}
	err = batch.Put(entry, func(w *index.FileWriter) error {
		read, err := reader.indexFile(ctx, *u.file, h, u.update.ancestors, w)
		_, u.err = h.Conclude(err)
		if errors.Is(u.err, textparts.ErrChanged) {
			u.err = dataset.ErrChanged
		}
		if u.err != nil {
			return u.err // which keeps the file out of the batch
		}
		w.SetNotes(read.notes())
		u.profile, u.reused = read.profile, read.reused
		u.update.remarks.note(u.place, u.file.Name, read.profile, read.summary)
		return nil
	})
	if u.err != nil { // if the batch was the cause, its next use says so
		return nil
	}
	return err
}

// vanished reports a file that has gone since the listing.
func (u *fileUpdate) vanished() bool { return errors.Is(u.err, fs.ErrNotExist) }

// failedForInput reports a failure whose cause is the Input, and not the file's rows.
func (u *fileUpdate) failedForInput() bool {
	if problem, ok := errors.AsType[*input.Error](u.err); ok {
		return problem.OfColumn
	}
	return errors.Is(u.err, fault.ErrInvalid) && !errors.Is(u.err, input.ErrNotText) && !errors.Is(u.err, errors.ErrUnsupported)
}
