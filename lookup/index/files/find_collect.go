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

	row, part int64
	parts     int64 // that had a row
	found     map[int]keyTally
	confirmed int64 // pairs of a key and a part that has it
}

// keyTally is a key's hits in a file, and the place of the last.
type keyTally struct{ hits, part, row int64 }

func newCollector(f *fileSearch, w *spool.Writer) *collector {
	s := f.search
	c := &collector{search: s, writer: w, openKeys: len(s.keys.distinct), part: -1, found: map[int]keyTally{}}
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
	c.row++
	var matched []int
	for {
		key, ok := rows.NextKey()
		if !ok {
			break
		}
		if s.column != anyColumn && key.Column != s.column {
			continue
		}
		for _, number := range s.keys.inColumn.Match(key) {
			if c.admit(number) {
				matched = append(matched, number)
			}
		}
	}
	if len(matched) == 0 {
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
	for _, h.key = range matched {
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
		c.row++ // a line comes once for each key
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
	tally := c.found[number]
	if tally.hits > 0 && tally.row == c.row { // the row has the key twice
		return false
	}
	if tally.hits == 0 || tally.part != c.part {
		c.confirmed++
	}
	tally = keyTally{hits: tally.hits + 1, part: c.part, row: c.row}
	c.found[number] = tally

	if tally.hits == c.mostRows {
		c.openKeys--
	}
	return c.mostRows == 0 || tally.hits <= c.mostRows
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
