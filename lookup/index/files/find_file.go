package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// fileState is how a file compares with its listing, once it has been read.
type fileState int

const (
	asListed fileState = iota
	grown              // it was read up to some size, and is longer than it was listed
	stale              // it is another file, or none, and so was not read, or not to its end
)

// mostKnownKeys is for how many candidate keys a file can be dropped when they have reached the limit.
const mostKnownKeys = 64

// fileSearch is the search of one file.
type fileSearch struct {
	search *search
	file   *File

	// What to read: the whole file, or else these parts.
	whole      bool
	parts      map[int64]struct{}
	candidates int64 // pairs of a key and a part that the index named
	// keys are the numbers of the only keys that it can have, unless anyKey is set.
	keys   []int
	anyKey bool

	// What run found out.
	opened    dataset.File
	state     fileState
	err       error
	counts    Counts
	profile   profile // of what was read
	warning   string
	inherited textparts.Layout // what the index knew of a text file
}

func newFileSearch(s *search, f *File) *fileSearch {
	return &fileSearch{search: s, file: f}
}

// addCandidate notes a part that may have a key. Those of one key come together.
func (f *fileSearch) addCandidate(key int, part int64) {
	f.addPart(part)
	f.candidates++
	switch {
	case f.anyKey || (len(f.keys) > 0 && f.keys[len(f.keys)-1] == key):
	case len(f.keys) == mostKnownKeys:
		f.anyKey = true
	default:
		f.keys = append(f.keys, key)
	}
}

// addForAnyKey notes a part that the index cannot rule out.
func (f *fileSearch) addForAnyKey(part int64) {
	f.addPart(part)
	f.anyKey = true
}

func (f *fileSearch) addPart(part int64) {
	if part == index.WholeFile {
		f.whole = true
		return
	}
	if f.parts == nil {
		f.parts = map[int64]struct{}{}
	}
	f.parts[part] = struct{}{}
}

func (f *fileSearch) hasPart(part int64) bool {
	_, planned := f.parts[part]
	return planned || f.whole
}

// knowsKeys reports whether the file can have only f.keys.
func (f *fileSearch) knowsKeys() bool { return !f.whole && !f.anyKey }

// isNeeded reports whether the file may have a key that is below the limit.
func (f *fileSearch) isNeeded() bool {
	full := f.search.output.full
	return !f.knowsKeys() || slices.ContainsFunc(f.keys, func(key int) bool { return !full[key].Load() })
}

// run gives the file's hits to w, unless it is not the file that was listed.
func (f *fileSearch) run(ctx context.Context, w *spool.Writer) {
	if !f.isNeeded() {
		return
	}
	err := f.read(ctx, w)
	if errors.Is(err, dataset.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		f.state = stale
		return
	}
	f.err = err
}

func (f *fileSearch) read(ctx context.Context, w *spool.Writer) error {
	h, err := f.search.view.reader.source.Open(ctx, f.file.listed)
	if err != nil {
		return err
	}
	defer h.Close()
	f.opened = h.File
	f.counts.FilesOpened++
	h.OnRead = func(readBytes int64) { f.counts.BytesRead += readBytes }

	if h.Version != f.file.listed.Version {
		if err := f.acceptChanged(h.File); err != nil {
			return err
		}
		f.anyKey = true // it has rows that were not indexed
	}

	c := newCollector(f, w)
	defer c.close()
	grew, err := h.Conclude(f.scan(ctx, h, c))
	if grew {
		f.state = grown
	}
	if errors.Is(err, textparts.ErrChanged) {
		return f.readChanged(ctx, h, c)
	}
	if err == nil && !f.whole && !c.stoppedEarly() {
		f.counts.FalsePositives = max(0, f.candidates-c.confirmed)
	}
	return err
}

// readChanged goes on after bytes have proved not to be those that were indexed. If the file's
// version has not changed with them, as when a disk fails, another listing would not help.
func (f *fileSearch) readChanged(ctx context.Context, h *dataset.Handle, c *collector) error {
	switch {
	case f.whole || f.state == grown || h.Version != f.file.listed.Version:
		return dataset.ErrChanged
	case c.confirmed > 0:
		return fault.Damaged(f.file.Name, fault.NoOffset, "%v, though its size and times are; rebuild the index", textparts.ErrChanged)
	}
	f.warning = fmt.Sprintf("reading all of %q, until the index is rebuilt: %v", f.file.Name, textparts.ErrChanged)
	f.whole = true
	again := newCollector(f, c.writer)
	defer again.close()
	_, err := h.Conclude(f.scan(ctx, h, again))
	return err
}

// acceptChanged fails unless a file that has another version than was listed is to be read.
func (f *fileSearch) acceptChanged(opened dataset.File) error {
	listed := f.file.listed
	switch {
	case listed.GrewTo(opened):
		f.state = grown
	case listed.Content != opened.Content && !f.search.changes.churns(listed, opened):
		return dataset.ErrChanged
	}
	return nil
}
