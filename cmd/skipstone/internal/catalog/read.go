package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/dataset"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
)

// fileRead is the search of one file.
type fileRead struct {
	search *search
	file   int
	whole  bool
	parts  map[int64]struct{}
	// The index has named so many pairs of a key and a part, and rows bear out so many.
	named, confirmed int64

	runs []run
	err  error
}

func (r *fileRead) expect(part int64) {
	if part == index.WholeFile {
		r.whole = true
	} else {
		r.parts[part] = struct{}{}
		r.named++
	}
}

// maxAttempts is how often a file that keeps changing is read.
const maxAttempts = 3

func (s *search) readAll(ctx context.Context) (failures []Failure, _ error) {
	progress := parallel.NewProgress(s.opts.Progress, int64(len(s.reads)))
	err := s.catalog.Settings.eachFile(ctx, len(s.reads), func(i int) error {
		defer progress.Add(1)
		r := s.reads[i]
		for range maxAttempts {
			if r.err = r.attempt(ctx); !errors.Is(r.err, dataset.ErrChanged) {
				break
			}
			r.whole = true
		}
		return errors.Join(ctx.Err(), s.rows.failure())
	})
	for _, r := range s.reads {
		if r.err != nil {
			r.runs = nil
			failures = append(failures, Failure{s.shown(s.files[r.file].Name), r.err})
		} else if !r.whole {
			s.FalsePositives += max(0, r.named-r.confirmed)
		}
	}
	return failures, err
}

func (r *fileRead) attempt(ctx context.Context) error {
	s, readBytes := r.search, int64(0)
	file := s.files[r.file]
	h, err := s.catalog.open(ctx, file, func(bytes int64) { readBytes += bytes })
	if err != nil {
		return err
	}
	defer func() {
		h.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.FilesOpened++
		s.BytesRead += readBytes
	}()
	r.whole = r.whole || h.Version != file.Version
	rows, err := input.NewReaderAt(ctx, s.shown(file.Name), h.Bytes(), s.catalog.Settings.optionsFor(file.Name))
	if err == nil {
		err = r.collect(rows)
	}
	changed := blame(h, err)
	if err == nil && r.whole && errors.Is(changed, dataset.ErrGrew) {
		return nil // a log in use never holds still, and this is what it had when opened
	}
	return changed
}

// collect keeps the rows that have a key.
func (r *fileRead) collect(rows *input.Reader) error {
	c := collector{
		fileRead: r, reader: rows, wanted: r.search.keys.spelledAs(rows.KeyType()),
		writer: r.search.rows.newWriter(), latest: map[int]place{},
	}
	if r.whole {
		if err := c.scan(); err != nil {
			return err
		}
	} else {
		for _, part := range slices.Sorted(maps.Keys(r.parts)) {
			rows.SeekPart(part)
			if err := c.scan(); err != nil {
				return err
			}
		}
	}
	r.runs = c.writer.finish()
	return nil
}

type collector struct {
	*fileRead
	reader *input.Reader
	wanted map[string][]int
	writer *spoolWriter
	latest map[int]place // of each key that has been found
}

type place struct{ part, row int64 }

// scan reads to the end of the file, or of the part that was sought.
func (c *collector) scan() error {
	filesOnly := c.search.opts.FilesOnly
	for c.reader.Next() {
		for _, key := range c.wanted[string(c.reader.Key())] {
			at := place{part: c.reader.Part()}
			at.row, _ = c.reader.Rows()
			before, seen := c.latest[key]
			if c.latest[key] = at; !seen || before.part != at.part {
				c.confirmed++
			}
			switch {
			case seen && (filesOnly || before.row == at.row): // a list may have a key twice
			case filesOnly:
				c.writer.add(key, nil)
			default:
				row, err := c.reader.RowAsJSON()
				if err != nil {
					return err
				}
				c.writer.add(key, row)
			}
		}
	}
	return c.reader.Err()
}
