package index

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// checkInterval is how many keys a FileWriter takes between two looks at whether to go on.
const checkInterval = 1 << 12

// Add covers a file, in place of any of that name. keys must call add for each of
// the file's keys, in any order and from one goroutine at a time. A part is the
// host's own number for where the key is: a row group, a block, an offset. Keys
// that come part by part are fastest. add keeps no key.
//
// If keys or add fails, none of that file is added, and the batch goes on without
// it. A negative part and an empty Version are refused.
func (b *Batch) Add(f File, keys func(add func(part int64, key []byte) error) error) error {
	if keys == nil {
		return fault.Invalid("%q has no function for its keys", f.Name)
	}
	return b.Put(f, func(w *FileWriter) error { return keys(w.Add) })
}

// Put is Add for a host that keeps more than keys with a file, or that has a file
// whose leading parts the index has seen before. fill gives all of that to w.
func (b *Batch) Put(f File, fill func(w *FileWriter) error) error {
	b.ending.RLock()
	defer b.ending.RUnlock()
	if err := b.check(); err != nil {
		return err
	}
	switch {
	case f.Version == "":
		return fault.Invalid("%q has no version, so a change to it could not be noticed", f.Name)
	case fill == nil:
		return fault.Invalid("%q has no function for its keys", f.Name)
	}
	w := &FileWriter{batch: b, keys: b.routes.NewSource(filter.PrefixRule{}), change: fileChange{file: f}}
	fillErr := fill(w)
	change, err := w.finish(fillErr)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed[f.Name] = change
	b.added = append(b.added, change)
	return nil
}

// FileWriter takes what the index is to hold of one file. It serves one goroutine at
// a time, until the function that was given it returns. Its first error is final, so
// a host that ignores one cannot leave a key out.
type FileWriter struct {
	batch  *Batch
	keys   *routed.Source
	count  int
	upload *stored.Upload // of the attachment
	change fileChange
	err    error
}

// fileChange is a file that a batch covers.
type fileChange struct {
	file File

	// reusedIDs are the entries of the file whose parts below reusedBelow this one takes over.
	reusedIDs   []segment.ID
	reusedBelow int64

	freshID    segment.ID
	freshParts []int64
	notes      string
	attachment *manifest.Attachment
}

// Add takes a key of a part, and does not keep it.
func (w *FileWriter) Add(part int64, key []byte) error {
	w.count++
	switch {
	case w.err != nil:
	case part < 0:
		w.err = fault.Invalid("%q has a negative part: %d", w.change.file.Name, part)
	case part < w.change.reusedBelow:
		w.err = fault.Invalid("part %d of %q is among those that it reuses", part, w.change.file.Name)
	case w.count%checkInterval == 0:
		w.err = w.batch.check()
	}
	if w.err != nil {
		return w.err
	}
	w.keys.SetPart(part)
	w.keys.Add(key)
	return nil
}

// Reuse takes over the parts below a number from a file that the index covers, as
// after a rename or an append, without reading or writing their keys. It must come
// first, and any keys that follow must be in later parts. The attachment comes along
// unless a new one is written; the notes do not.
//
// The old file is no longer covered afterwards, so only one file can reuse it. If
// another commit changes the old file first, the new one stays uncovered.
func (w *FileWriter) Reuse(old File, partsBelow int64) error {
	if w.err != nil {
		return w.err
	}
	entries := w.batch.base.entriesOf(old)
	switch {
	case w.count > 0 || w.change.reusedIDs != nil:
		w.err = fault.Invalid("%q can reuse one file, before any keys of its own", w.change.file.Name)
	case len(entries) == 0:
		w.err = fault.Invalid("%q cannot reuse %q, which is not covered at that version", w.change.file.Name, old.Name)
	}
	if w.err != nil {
		return w.err
	}
	for _, entry := range entries {
		w.change.reusedIDs = append(w.change.reusedIDs, entry.EntryID)
	}
	w.change.reusedBelow = partsBelow
	return nil
}

// SetNotes keeps a few bytes of the host's own with the file, such as a checksum of
// each part. They are read whenever the index is opened. See [View.Notes].
func (w *FileWriter) SetNotes(notes []byte) { w.change.notes = string(notes) }

// Write appends to the file's attachment, which holds what is too large for its notes,
// and is read only on demand. The host puts its own checksums in it. See [View.ReadAttachment].
func (w *FileWriter) Write(p []byte) (int, error) {
	if w.err == nil && w.upload == nil {
		w.change.attachment = new(manifest.Attachment)
		w.change.attachment.File, w.upload, w.err = w.batch.pending.Create(w.batch.ctx, manifest.AttachmentFile)
	}
	if w.err != nil {
		return 0, w.err
	}
	var n int
	n, w.err = w.upload.Write(p)
	return n, w.err
}

// finish is given the outcome of filling w.
func (w *FileWriter) finish(fillErr error) (*fileChange, error) {
	err := cmp.Or(fillErr, w.err)
	w.err = fault.Invalid("a key of %q came after its function had returned", w.change.file.Name)
	change := w.change
	if w.upload != nil {
		err = w.upload.Finish(w.batch.ctx, err)
		change.attachment.SizeBytes = w.upload.SizeBytes
	}
	if err != nil {
		return nil, err
	}
	_, _ = rand.Read(change.freshID[:]) // never fails
	change.freshParts = w.keys.Finish(change.freshID)
	return &change, w.batch.check()
}

// entries returns the manifest's entries for the file. reused are those of the file
// that it reuses, as they are now.
func (c *fileChange) entries(reused []*manifest.HostFile) []manifest.Entry {
	var files []*manifest.HostFile
	attachment := c.attachment
	for _, old := range reused {
		attachment = cmp.Or(attachment, old.Attachment)
		if parts, _ := slices.BinarySearch(old.Parts, c.reusedBelow); parts > 0 {
			kept := *old // with its ID and its route
			kept.Parts, kept.Notes, kept.Attachment = old.Parts[:parts:parts], "", nil
			files = append(files, &kept)
		}
	}
	if len(c.freshParts) > 0 || len(files) == 0 {
		files = append(files, &manifest.HostFile{EntryID: c.freshID, Parts: c.freshParts})
	}
	for _, f := range files {
		f.Name, f.Version = c.file.Name, c.file.Version
	}
	files[0].Notes, files[0].Attachment = c.notes, attachment
	return manifest.AsEntries(files)
}
