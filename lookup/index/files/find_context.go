package files

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// surroundings gives the lines around a file's hits, which come in order. It reads the
// file for itself, as lines, so it serves every format and may go into any part.
type surroundings struct {
	ctx  context.Context
	file textparts.File
	opts FindOptions

	rows  *textparts.Reader // nil before the first hit
	block []byte            // what is left of the one that rows gave last
	next  int64             // the number of its first line
	ended bool

	held    []Line        // that have been read, and that a later hit may need
	givenTo map[int]int64 // for each key, its last line that was given
}

func newSurroundings(ctx context.Context, file textparts.File, opts FindOptions) *surroundings {
	file.Options = input.ScanOptions{Options: input.Options{Format: input.Words, Encoding: file.Options.Encoding}}
	return &surroundings{ctx: ctx, file: file, opts: opts, givenTo: map[int]int64{}}
}

func (s *surroundings) close() {
	if s.rows != nil {
		s.rows.Close()
	}
}

// add gives a hit its context, which lasts until the next call.
func (s *surroundings) add(h *hit) error {
	first, last := h.line-int64(s.opts.Context), h.line+int64(s.opts.Context)
	if err := s.hold(first, last); err != nil {
		return err
	}
	if s.opts.ContextOnce {
		first = max(first, s.givenTo[h.key]+1)
		s.givenTo[h.key] = last
	}
	h.before = s.between(first, h.line-1)
	h.after = s.between(max(first, h.line+1), last)
	return nil
}

// between returns those of the held lines.
func (s *surroundings) between(first, last int64) []Line {
	start := s.position(first)
	return s.held[start:max(start, s.position(last+1))]
}

// position returns how many of the held lines are before one.
func (s *surroundings) position(number int64) int {
	return sort.Search(len(s.held), func(i int) bool { return s.held[i].Number >= number })
}

// hold reads up to the last of some lines, and forgets those before the first.
func (s *surroundings) hold(first, last int64) error {
	s.held = s.held[s.position(first):]
	if err := s.seek(first); err != nil {
		return err
	}
	for s.fill() && s.next <= last {
		text, rest, _ := bytes.Cut(s.block, lineFeed)
		if s.next >= first {
			s.held = append(s.held, Line{Number: s.next, Text: slices.Clone(text)})
		}
		s.block = rest
		s.next++
	}
	return s.rows.Err()
}

// seek passes over the parts that lie wholly before a line.
func (s *surroundings) seek(line int64) error {
	layout := s.file.Layout
	part := layout.PartOfLine(line)
	if s.rows != nil && (s.ended || part <= layout.PartOfLine(s.next+1)) {
		return nil
	}
	rows, err := s.file.Read(s.ctx, part, layout.Parts())
	if err != nil {
		return err
	}
	s.close()
	s.rows, s.block = rows, nil
	return nil
}

// fill reports whether there is another line.
func (s *surroundings) fill() bool {
	if len(s.block) == 0 && !s.ended {
		s.ended = !s.rows.Next()
		if !s.ended {
			s.block, _ = s.rows.Text()
			s.next = s.rows.Line()
		}
	}
	return len(s.block) > 0
}
