package files

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// collector turns those rows of one file that have a key into hits.
type collector struct {
	search  *search
	writer  *spool.Writer
	record  []byte
	lines   *words.Matcher // nil until there is text
	context *surroundings  // nil unless it is wanted

	// mostRows is how many hits of a key the file need give, or 0 for all.
	mostRows int64
	// openKeys counts the keys that the file may have, and that have fewer hits than that.
	openKeys int

	hits map[int]int64 // of each key, if there is a most

	matched   []int      // the keys of the present row
	isNewRow  bool       // no key has been seen in it yet
	seen      *sightings // nil until one has in any
	part      int64
	partBegan int64 // seen.rows at the part's start
	parts     int64 // that had a row
	confirmed int64 // pairs of a key and a part that has it
}

// sightings say in which row each key was last seen. They pass from file to file, and
// their rows go on counting, so that a file costs nothing for the keys that it lacks.
type sightings struct {
	rows    int64   // that had a key
	lastRow []int64 // by the key's number
}

func (s *search) takeSightings() *sightings {
	if seen, ok := s.sightings.Get().(*sightings); ok {
		return seen
	}
	return &sightings{lastRow: make([]int64, len(s.keys.distinct))}
}

func (c *collector) close() {
	if c.seen != nil {
		c.search.sightings.Put(c.seen)
	}
}

func newCollector(f *fileSearch, w *spool.Writer) *collector {
	s := f.search
	c := &collector{search: s, writer: w, openKeys: len(s.keys.distinct), part: -1, hits: map[int]int64{}}
	if f.knowsKeys() {
		c.openKeys = len(f.keys)
	}
	switch {
	case s.opts.FilesOnly:
		c.mostRows = 1
	case s.changes.rounds == 1: // later, some hits may be repeats
		c.mostRows = s.opts.Limit
	}
	return c
}

func (c *collector) stoppedEarly() bool { return c.openKeys == 0 }

// collect reads to the end of the file or of the part that was sought, or until it has enough.
func (c *collector) collect(rows *input.Scanner) error {
	defer c.writer.Flush()
	for !c.stoppedEarly() && rows.Next() {
		if part := rows.Part().Offset; part != c.part {
			c.part = part
			c.parts++
			if c.seen != nil {
				c.partBegan = c.seen.rows
			}
			c.writer.Flush()
		}
		if err := c.match(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (c *collector) match(rows *input.Scanner) error {
	if text, isText := rows.Text(); isText {
		return c.matchText(text, rows.Line())
	}
	return c.matchKeys(rows)
}

func (c *collector) matchKeys(rows *input.Scanner) error {
	s := c.search
	c.isNewRow = true
	c.matched = c.matched[:0]
	for {
		key, ok := rows.NextKey()
		if !ok {
			break
		}
		if s.column != anyColumn && int(key.Column) != s.column {
			continue
		}
		for _, number := range s.keys.inColumn.Match(key) {
			if c.admit(number) {
				c.matched = append(c.matched, number)
			}
		}
	}
	if len(c.matched) == 0 {
		return nil
	}

	h := hit{line: rows.Line()}
	if s.opts.wantsRows() {
		row, err := rows.RowAsJSON()
		if err != nil {
			return err
		}
		h.row = row
	}
	for _, h.key = range c.matched {
		if err := c.give(h); err != nil {
			return err
		}
	}
	return nil
}

// matchText takes whole lines, and the number of the first.
func (c *collector) matchText(text []byte, line int64) error {
	if c.lines == nil {
		c.lines = c.search.keys.inText().NewMatcher()
	}
	counted := 0
	for m := range c.lines.Search(text) {
		line += int64(bytes.Count(text[counted:m.Start], lineFeed))
		counted = m.Start
		c.isNewRow = true // a line comes once for each key
		if !c.admit(m.Key) {
			continue
		}
		h := hit{key: m.Key, line: line, isText: true}
		if c.search.opts.wantsRows() {
			h.row = text[m.Start:m.End]
		}
		if err := c.give(h); err != nil {
			return err
		}
	}
	return nil
}

// admit notes that the present row has a key, and reports whether that is a hit to give.
func (c *collector) admit(number int) bool {
	if c.seen == nil {
		c.seen = c.search.takeSightings()
		c.partBegan = c.seen.rows
	}
	if c.isNewRow {
		c.isNewRow = false
		c.seen.rows++
	}
	lastRow := c.seen.lastRow[number]
	c.seen.lastRow[number] = c.seen.rows
	if lastRow == c.seen.rows { // the row has the key twice
		return false
	}
	if lastRow <= c.partBegan {
		c.confirmed++
	}
	if c.mostRows == 0 {
		return true
	}

	c.hits[number]++
	if c.hits[number] == c.mostRows {
		c.openKeys--
	}
	return c.hits[number] <= c.mostRows
}

func (c *collector) give(h hit) error {
	if c.context != nil {
		if err := c.context.add(&h); err != nil {
			return err
		}
	}
	h.rows = 1
	c.record = h.append(c.record[:0])
	c.writer.Add(c.record)
	return nil
}
