package files

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// maxAttempts is how often a file that keeps changing is read.
const maxAttempts = 3

// fileSearch is the search of one file.
type fileSearch struct {
	search *search
	file   File

	// What to read: the whole file, or else these parts.
	whole      bool
	parts      map[int64]struct{}
	candidates int64 // pairs of a key and a part that the index named

	// What run found: either runs or err.
	runs   []spool.Run
	err    error
	counts Counts
}

func (s *search) newFileSearch(file int) *fileSearch {
	return &fileSearch{search: s, file: s.view.files[file], parts: map[int64]struct{}{}}
}

// addCandidate notes a part that may have one of the keys.
func (f *fileSearch) addCandidate(part int64) {
	if part == index.WholeFile {
		f.whole = true
		return
	}
	f.parts[part] = struct{}{}
	f.candidates++
}

// run reads the file, and reads it again whole if it changes meanwhile.
func (f *fileSearch) run(ctx context.Context) {
	for range maxAttempts {
		f.err = f.attempt(ctx)
		if !errors.Is(f.err, dataset.ErrChanged) {
			return
		}
		f.whole = true
	}
}

// attempt opens and reads the file once. It sets f.runs only if it succeeds.
func (f *fileSearch) attempt(ctx context.Context) error {
	reader := f.search.view.reader
	h, err := reader.open(ctx, f.file)
	if err != nil {
		return err
	}
	defer h.Close()
	f.counts.FilesOpened++
	h.OnRead = func(readBytes int64) { f.counts.BytesRead += readBytes }
	if h.Version != f.file.listed.Version {
		f.whole = true // its parts are no longer those that were indexed
	}

	rows, err := reader.rows(ctx, f.file, h)
	if err != nil {
		return h.Conclude(err)
	}
	c := f.newCollector(rows)
	if err := f.collect(c); err != nil {
		return h.Conclude(err)
	}

	// A log in use never holds still, and the whole of it is what it had when opened.
	err = h.CheckUnchanged()
	onlyGrew := f.whole && errors.Is(err, dataset.ErrGrew)
	if err != nil && !onlyGrew {
		return err
	}

	f.runs = c.found.Finish()
	if !f.whole {
		f.counts.FalsePositives = max(0, f.candidates-c.confirmed)
	}
	return nil
}

func (f *fileSearch) collect(c *collector) error {
	if f.whole {
		return c.scan()
	}
	for _, part := range slices.Sorted(maps.Keys(f.parts)) {
		c.rows.SeekPart(part)
		if err := c.scan(); err != nil {
			return err
		}
	}
	return nil
}

// collector keeps those rows of an open file that have a key.
type collector struct {
	rows      *input.Reader
	wanted    wantedKeys
	filesOnly bool

	found     *spool.Writer
	latest    map[int]rowPlace // of each key that has been found, by its number
	confirmed int64            // pairs of a key and a part that has it
}

// rowPlace tells a file's rows apart.
type rowPlace struct{ part, row int64 }

func (f *fileSearch) newCollector(rows *input.Reader) *collector {
	return &collector{
		rows:      rows,
		wanted:    f.search.keys.wantedIn(rows.KeyType()),
		filesOnly: f.search.opts.FilesOnly,
		found:     f.search.rows.NewWriter(),
		latest:    map[int]rowPlace{},
	}
}

// scan reads to the end of the file, or of the part that was sought.
func (c *collector) scan() error {
	for c.rows.Next() {
		for _, number := range c.wanted[string(c.rows.Key())] {
			if err := c.keepRow(number); err != nil {
				return err
			}
		}
	}
	return c.rows.Err()
}

// keepRow keeps the current row as a match of the key with that number.
func (c *collector) keepRow(number int) error {
	rowsRead, _ := c.rows.Rows()
	here := rowPlace{part: c.rows.Part(), row: rowsRead}
	before, foundBefore := c.latest[number]
	c.latest[number] = here
	if !foundBefore || before.part != here.part {
		c.confirmed++
	}

	if c.filesOnly {
		if !foundBefore {
			c.found.Add(number, nil)
		}
		return nil
	}
	if foundBefore && before.row == here.row { // a list has the key twice
		return nil
	}

	row, err := c.rows.RowAsJSON()
	if err != nil {
		return err
	}
	c.found.Add(number, row)
	return nil
}
