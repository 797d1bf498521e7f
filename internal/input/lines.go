package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// lineReader splits text at LF, CRLF and CR, and checks its encoding.
type lineReader struct {
	r        io.Reader
	charset  *charset // nil checks nothing
	maxBytes int
	tooLong  func(line int) error

	buf    []byte
	base   int64 // the offset of buf[0] in r
	start  int   // buf[start:] is unread
	lf, cr int   // no LF, and no CR, lies between start and these; each byte is searched once
	err    error // of r, reported after the lines in buf
	number int   // of the last line returned

	skipped int64 // lines that were passed over, and were not empty
}

// next returns a line and its ending, both valid until the next call.
func (l *lineReader) next() (line, ending []byte, err error) {
	line, ending, err = l.split()
	if err != nil {
		return nil, nil, err
	}
	return line, ending, l.checkEncoding(line, l.number)
}

// nextRow is next for a line that starts a row. Files that were joined have a
// byte-order mark at each joint, not only at the top.
func (l *lineReader) nextRow() (line, ending []byte, err error) {
	line, ending, err = l.next()
	if len(line) > 0 && line[0] == byteOrderMark[0] && !l.isBinary() {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	return line, ending, err
}

func (l *lineReader) isBinary() bool { return l.charset != nil && l.charset.binary }

// split returns the next line and its ending, whatever their encoding.
func (l *lineReader) split() (line, ending []byte, err error) {
	for {
		l.lf = l.find('\n', l.lf)
		l.cr = l.find('\r', l.cr)
		end := min(l.lf, l.cr)
		if end-l.start > l.maxBytes {
			return nil, nil, l.tooLong(l.number + 1)
		}

		switch {
		case l.lf == end && end < len(l.buf): // LF
			return l.cut(end, end+1)
		case l.lf == end+1 && l.lf < len(l.buf): // CRLF
			return l.cut(end, end+2)
		case end+1 < len(l.buf): // CR, with another byte after it
			return l.cut(end, end+1)
		case l.err == nil: // the line may go on, or an LF may follow its CR
			l.fill()
		case errors.Is(l.err, io.EOF) && l.start < len(l.buf): // the last line
			return l.cut(end, len(l.buf))
		default:
			return nil, nil, l.err
		}
	}
}

// cut consumes the line that ends at buf[end], and its ending, which stops before buf[next].
func (l *lineReader) cut(end, next int) (line, ending []byte, err error) {
	line = l.buf[l.start:end]
	l.start = next
	l.number++
	return line, l.buf[end:next], nil
}

// find returns the index of the next c in buf, or len(buf).
func (l *lineReader) find(c byte, from int) int {
	from = max(from, l.start)
	if i := bytes.IndexByte(l.buf[from:], c); i >= 0 {
		return from + i
	}
	return len(l.buf)
}

// fill reads once, after making room if there is none.
func (l *lineReader) fill() {
	if len(l.buf) == cap(l.buf) {
		l.makeRoom()
	}
	end := min(cap(l.buf), len(l.buf)+minPartBytes) // so that a part is not read far past its end
	n, err := l.r.Read(l.buf[len(l.buf):end])
	l.buf = l.buf[:len(l.buf)+n]
	l.err = err
}

// makeRoom drops what has been consumed, and grows the buffer if that frees less than half.
func (l *lineReader) makeRoom() {
	const firstBufferBytes = 64 << 10

	unread := l.unread()
	if len(unread) >= cap(l.buf)/2 {
		grown := max(4*cap(l.buf), firstBufferBytes)
		l.buf = make([]byte, 0, min(grown, l.maxBytes+sampleBytes))
	}
	l.buf = append(l.buf[:0], unread...)

	l.base += int64(l.start)
	l.lf -= l.start
	l.cr -= l.start
	l.start = 0
}

// unread returns what has been read from r and not yet taken.
func (l *lineReader) unread() []byte { return l.buf[l.start:] }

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
// that is not one of skip. The value is 0 if the sample has none.
func (l *lineReader) peekPast(at int, skip string) (int, byte) {
	for ; at < sampleBytes; at++ {
		c, ok := l.peek(at)
		if !ok || strings.IndexByte(skip, c) < 0 {
			return at, c
		}
	}
	return at, 0
}

// take returns unread bytes, valid until the next read, and counts their lines.
func (l *lineReader) take(n int) []byte {
	text := l.unread()[:n]
	l.start += n
	l.number += countLineEnds(text)
	return text
}

func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if bytes.IndexByte(text, '\r') >= 0 {
		n += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return n
}

// offset returns where the next line starts.
func (l *lineReader) offset() int64 { return l.base + int64(l.start) }

// restart goes on with r, which begins with the line at offset. Lines are
// numbered as if none had been passed over.
func (l *lineReader) restart(r io.Reader, offset int64) {
	l.r = r
	l.err = nil
	l.base = offset
	l.buf = l.buf[:0]
	l.start, l.lf, l.cr = 0, 0, 0
}

// sampleBytes is how far ahead the shape of a table is judged.
const sampleBytes = 1 << 20

// errSampleEnd is where a look ahead stops, if the input goes on.
var errSampleEnd = errors.New("end of the sample")

// lookAhead returns a reader of the next lines, and leaves them unread in l.
// It checks no encoding, and ends with io.EOF only where the input does.
func (l *lineReader) lookAhead() *lineReader {
	for l.err == nil && len(l.buf)-l.start < sampleBytes {
		l.fill()
	}

	ahead := *l
	if !l.isBinary() {
		ahead.charset = nil
	}
	if l.err == nil || len(l.buf)-l.start > sampleBytes {
		ahead.buf = l.buf[:min(len(l.buf), l.start+sampleBytes)]
		ahead.err = errSampleEnd
		ahead.lf, ahead.cr = 0, 0
	}
	return &ahead
}

// skipTo leaves the reader before the given line, or at the end of the input.
func (l *lineReader) skipTo(number int) error {
	for l.number < number-1 {
		line, _, err := l.split()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		l.skip(line)
	}
	return nil
}

// skip counts a line that is passed over, unless it is empty and so no row at all.
func (l *lineReader) skip(line []byte) {
	if len(line) > 0 {
		l.skipped++
	}
}

func (l *lineReader) checkEncoding(text []byte, number int) error {
	if l.charset == nil {
		return nil
	}
	return l.charset.check(text, number)
}
