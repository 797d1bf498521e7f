package input

import (
	"bytes"
)

// blocks is the format "words": text in blocks of whole lines, with no keys. Lines end as
// grep's do, only at LF, and also at a hole.
type blocks struct {
	lines *lineReader
	// stopAt is an offset. The line that starts there, or next after, belongs to another block.
	stopAt int64
	text   []byte
}

func (b *blocks) next() (int, error) {
	l := b.lines
	if err := b.awaitLine(); err != nil {
		return 0, err
	}

	text := l.buf[l.start:l.hole]
	whole := len(text)
	if l.hole == len(l.buf) && !l.atEOF() {
		whole = bytes.LastIndexByte(text, '\n') + 1
	}
	if room := max(b.stopAt-l.offset(), 1); room < int64(whole) {
		if i := bytes.IndexByte(text[room-1:whole], '\n'); i >= 0 {
			whole = int(room) + i
		}
	}

	b.text = text[:whole]
	line := l.ended + 1
	l.start += whole
	l.ended += bytes.Count(b.text, []byte("\n"))
	return line, nil
}

// awaitLine reads until the unread text starts with a whole line.
func (b *blocks) awaitLine() error {
	l := b.lines
	for {
		if err := l.skipHole(); err != nil {
			return err
		}
		l.lf = l.find('\n', l.lf)
		end := min(l.lf, l.findHole())
		switch {
		case end-l.start > l.maxBytes:
			return l.tooLong(l.ended + 1)
		case end < len(l.buf), l.atEOF() && end > l.start:
			return nil
		case l.err != nil:
			return l.err
		}
		l.fill()
	}
}

func (b *blocks) nextKey() (Key, bool)       { return Key{}, false }
func (b *blocks) value() ([]byte, error)     { return nil, nil }
func (b *blocks) rowAsJSON() ([]byte, error) { return nil, nil }
func (b *blocks) keyColumns() []Column       { return nil }
func (b *blocks) names() []string            { return nil }
func (b *blocks) warnings() []string         { return nil }
func (b *blocks) context() string            { return "" }
