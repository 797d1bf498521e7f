package input

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// lineReader splits text at LF, CRLF and CR, and checks its encoding.
type lineReader struct {
	r        io.Reader
	charset  charset
	maxBytes int
	tooLong  func(line int) error

	buf    []byte
	base   int64 // the offset of buf[0] in r
	start  int   // buf[start:] is unread
	lf, cr int   // no LF, and no CR, lies between start and these; each byte is searched once
	err    error // of r, reported after the lines in buf
	number int   // of the last line returned

	skipped int64 // see Reader.Skipped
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
	if len(line) > 0 && line[0] == byteOrderMark[0] && !l.charset.binary {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	return line, ending, err
}

func (l *lineReader) split() (line, ending []byte, err error) {
	for {
		l.lf, l.cr = l.find('\n', l.lf), l.find('\r', l.cr)
		end := min(l.lf, l.cr)
		if end-l.start > l.maxBytes {
			return nil, nil, l.tooLong(l.number + 1)
		}
		after := end + 1
		switch {
		case end == l.cr && l.lf == after && after < len(l.buf):
			after++
		case after < len(l.buf), end == l.lf && end < len(l.buf):
		case l.err == nil: // the line may go on, or an LF may follow its CR
			l.fill()
			continue
		case errors.Is(l.err, io.EOF) && l.start < len(l.buf):
			after = len(l.buf)
		default:
			return nil, nil, l.err
		}
		line, ending = l.buf[l.start:end], l.buf[end:after]
		l.start = after
		l.number++
		return line, ending, nil
	}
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
		unread := l.buf[l.start:]
		if len(unread) >= cap(l.buf)/2 {
			l.buf = make([]byte, 0, min(max(4*cap(l.buf), 64<<10), l.maxBytes+sampleBytes))
		}
		l.buf = append(l.buf[:0], unread...)
		l.base += int64(l.start)
		l.lf, l.cr, l.start = l.lf-l.start, l.cr-l.start, 0
	}
	var n int
	n, l.err = l.r.Read(l.buf[len(l.buf):min(cap(l.buf), len(l.buf)+minPartBytes)]) // so that a part is not read far past its end
	l.buf = l.buf[:len(l.buf)+n]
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

// peekPast returns the first unread byte, from at on, that is not one of skip.
// It is 0 if the sample has none.
func (l *lineReader) peekPast(at int, skip string) (int, byte) {
	for ; at < sampleBytes; at++ {
		if c, ok := l.peek(at); !ok || strings.IndexByte(skip, c) < 0 {
			return at, c
		}
	}
	return at, 0
}

// take returns unread bytes, valid until the next read, and counts their lines.
func (l *lineReader) take(n int) []byte {
	text := l.unread()[:n]
	l.start, l.number = l.start+n, l.number+countLineEnds(text)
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
	l.r, l.base, l.buf, l.err = r, offset, l.buf[:0], nil
	l.start, l.lf, l.cr = 0, 0, 0
}

// sampleBytes is how far ahead the shape of a table is judged.
const sampleBytes = 1 << 20

// lookAhead returns a reader of the next lines, and leaves them unread in l.
// It checks no encoding, and ends with io.EOF only where the input does.
func (l *lineReader) lookAhead() *lineReader {
	for l.err == nil && len(l.buf)-l.start < sampleBytes {
		l.fill()
	}
	ahead := *l
	ahead.charset = charset{binary: l.charset.binary}
	if ahead.err == nil || len(l.buf)-l.start > sampleBytes {
		ahead.buf, ahead.err = l.buf[:min(len(l.buf), l.start+sampleBytes)], errSampleEnd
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
		} else if err != nil {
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

func (l *lineReader) checkEncoding(line []byte, number int) error {
	switch c := &l.charset; {
	case c.binary || c.name == "":
	case c.assumed && number == 1 && bytes.IndexByte(line, 0) >= 0:
		return hasNUL(number)
	case c.encoding != nil:
		// Decoders put this in place of what they cannot read, which would merge keys.
		if bytes.Contains(line, []byte(string(utf8.RuneError))) {
			return problem(number, "the text is not valid %s, or holds the replacement character U+FFFD; check --encoding, or convert the file to UTF-8", c.name)
		}
	case !utf8.Valid(line):
		return problem(number, "the text is not UTF-8: %s; name its encoding, such as --encoding windows-1252, or keep the bytes with --encoding binary", excerpt(aroundInvalid(line)))
	}
	return nil
}

func hasNUL(line int) error {
	return problem(line, "the text has a NUL byte, as UTF-16 without a byte-order mark does; pass --encoding utf-16le or utf-16be, or keep the bytes with --encoding binary")
}

// aroundInvalid returns the line from shortly before its first invalid byte.
func aroundInvalid(line []byte) []byte {
	at := 0
	for {
		r, size := utf8.DecodeRune(line[at:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		at += size
	}
	from := max(0, at-20)
	for from < at && !utf8.RuneStart(line[from]) {
		from++
	}
	return line[from:]
}
