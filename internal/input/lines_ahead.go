package input

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// This file is how a lineReader looks ahead, and goes back.

// sampleBytes is how far ahead the shape of a text is judged.
const sampleBytes = 1 << 20

// peek returns an unread byte, unless the input ends or fails before it.
func (l *lineReader) peek(at int) (c byte, ok bool) {
	if l.start+at < len(l.buf) {
		return l.buf[l.start+at], true
	}
	return l.fillAndPeek(at)
}

func (l *lineReader) fillAndPeek(at int) (c byte, ok bool) {
	for l.start+at >= len(l.buf) {
		if l.err != nil {
			return 0, false
		}
		l.fill()
	}
	return l.buf[l.start+at], true
}

// peekPast returns the place and the value of the first unread byte, from at on,
// that is not one of skip. It returns false if a sample's worth has none.
func (l *lineReader) peekPast(at int, skip string) (int, byte, bool) {
	for limit := at + sampleBytes; at < limit; at++ {
		c, ok := l.peek(at)
		if !ok || strings.IndexByte(skip, c) < 0 {
			return at, c, ok
		}
	}
	return at, 0, false
}

// peekPastSpace is peekPast for all that trimSpace would remove, within the line.
func (l *lineReader) peekPastSpace(at int) (int, byte, bool) {
	for limit := at + sampleBytes; at < limit; {
		c, ok := l.peek(at)
		if !ok || isVisibleASCII(c) || isLineEnd(c) {
			return at, c, ok
		}
		for !utf8.FullRune(l.unread()[at:]) {
			if _, more := l.peek(len(l.unread())); !more {
				l.dependOn(ToEnd) // the rest of the character may yet be appended
				return at, c, true
			}
		}
		r, size := utf8.DecodeRune(l.unread()[at:])
		if !isAnySpace(r) {
			return at, c, true
		}
		at += size
	}
	return at, 0, false
}

// peekLine returns the rest of the line and leaves it unread, unless it is longer than a sample.
// It reads no further than it must, so that a slow producer of lines gets each answer at once.
func (l *lineReader) peekLine() ([]byte, bool) {
	for {
		end := l.findEnd()
		switch {
		case end-l.start > sampleBytes:
			return nil, false
		case end < len(l.buf) || l.err != nil:
			return l.buf[l.start:end], true
		}
		l.fill()
	}
}

// errSampleEnd is where a look ahead stops, if the input goes on.
var errSampleEnd = errors.New("end of the sample")

// lookAhead returns a reader of the next lines, and leaves them unread in l.
// It checks no encoding, and ends with io.EOF only where the input does.
func (l *lineReader) lookAhead() *lineReader {
	l.peek(sampleBytes)

	ahead := *l
	if !l.isBinary() {
		ahead.charset = nil
	}
	if len(l.unread()) > sampleBytes {
		ahead.buf = l.buf[:l.start+sampleBytes]
		ahead.err = errSampleEnd
		ahead.lf, ahead.cr, ahead.hole = 0, 0, 0
	}
	return &ahead
}

// endOfSample returns the offset at which a look ahead stops, or ToEnd if more text would move that.
func (l *lineReader) endOfSample() int64 {
	if errors.Is(l.err, errSampleEnd) {
		return l.base + int64(len(l.buf))
	}
	return ToEnd
}

// dependOn notes that the text up to an offset has had a say in how earlier text is read.
func (l *lineReader) dependOn(offset int64) { l.lookedTo = max(l.lookedTo, offset) }

// breakAt notes that a row of several lines turned out to be none at an offset, or at ToEnd.
func (l *lineReader) breakAt(offset int64) {
	l.brokenTo = max(l.brokenTo, offset)
	l.dependOn(offset)
}

// heldRow is the start of a row that may have to be read again, and so stays in the buffer.
type heldRow struct {
	active       bool
	start, ended int
}

// hold keeps the text from here on until release or rewind, if the reader is lenient.
// A hole ends the hold, and so does more text than a row may have.
func (l *lineReader) hold() { l.held = heldRow{active: l.lenient, start: l.start, ended: l.ended} }

func (l *lineReader) release() { l.held.active = false }

// keptFrom returns the index of the first byte of buf that is still needed.
func (l *lineReader) keptFrom() int {
	if l.held.active {
		return l.held.start
	}
	return l.start
}

// heldText returns what has been read since hold, if that is still held.
func (l *lineReader) heldText() []byte { return l.buf[l.keptFrom():l.start] }

// rewind makes what is held unread again.
func (l *lineReader) rewind() {
	if !l.held.active {
		return
	}
	// The searches are taken back no further than they must be, which keeps them linear.
	held := l.heldText()
	l.lf = firstOr(held, '\n', l.held.start, l.lf)
	l.cr = firstOr(held, '\r', l.held.start, l.cr)
	l.start = l.held.start
	l.ended = l.held.ended
	l.release()
}

// firstOr returns the index of the first c in text, which lies at base, or else the fallback.
func firstOr(text []byte, c byte, base, fallback int) int {
	for i, b := range text {
		if b == c {
			return base + i
		}
	}
	return fallback
}

// badLine passes over the rest of the line, and returns it as a *badRow. A strict reader
// stops there, and so does not wait for the line's end.
func (l *lineReader) badLine(explain func() error) error {
	if !l.lenient {
		return explain()
	}
	line, _, err := l.nextRow()
	if err != nil {
		return err
	}
	return &badRow{line: l.number, text: line, explain: explain}
}

// atEOF reports whether the input has no more bytes than those in the buffer.
func (l *lineReader) atEOF() bool { return errors.Is(l.err, io.EOF) }
