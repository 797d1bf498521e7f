package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
)

// lineReader splits text at LF, CRLF and CR. lines_ahead.go has the ways to look past the next line.
type lineReader struct {
	r        io.Reader
	charset  *charset // nil checks nothing
	maxBytes int
	tooLong  func(line int) error
	// lenient makes a run of NULs, a hole, part two rows, and lets a row be read again.
	lenient bool

	buf   []byte
	base  int64 // the offset of buf[0] in the text
	start int   // buf[start:] is unread
	// No LF, no CR and no hole lies between start and these, so that each byte is searched once.
	lf, cr, hole int
	beyondASCII  bool  // some byte that was read is; until then, no line needs its encoding checked
	byteBefore   byte  // the one before buf[0]
	err          error // of r, reported after the lines in buf

	ended   int   // line ends that have been read
	number  int   // of the last line returned
	skipped int64 // lines that were passed over, and were not empty

	held heldRow
	// lookedTo is the offset up to which the text has had a say in rows that were returned.
	lookedTo int64
	// brokenTo is the offset at which a row of several lines turned out to be none. Before it,
	// no other row may span lines, or else each line of a file could read all the rest.
	brokenTo int64
}

func newLineReader(r io.Reader, c *charset) *lineReader {
	return &lineReader{r: r, charset: c, maxBytes: maxRowBytes, tooLong: rowTooLong}
}

// restart goes on with r, which starts at a part.
func (l *lineReader) restart(r io.Reader, from Part) {
	*l = lineReader{
		r: r, charset: l.charset, maxBytes: l.maxBytes, tooLong: l.tooLong, lenient: l.lenient,
		buf: l.buf[:0], base: from.Offset, ended: int(from.Lines),
	}
}

// nextRow is split for a line that starts a row. Files that were joined have a
// byte-order mark at each joint, not only at the top.
func (l *lineReader) nextRow() (line, ending []byte, err error) {
	line, ending, err = l.split()
	if len(line) > 0 && line[0] == byteOrderMark[0] && !l.isBinary() {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	return line, ending, err
}

func (l *lineReader) isBinary() bool { return l.charset != nil && l.charset.binary }

// hasHoles reports whether NULs are holes, and not data.
func (l *lineReader) hasHoles() bool { return l.lenient && !l.isBinary() }

// split returns the next line and its ending, both valid until the next read. A line that
// a hole or the end of the input cuts off has no ending.
func (l *lineReader) split() (line, ending []byte, err error) {
	for {
		end := l.findEnd()
		if end-l.keptFrom() > l.maxBytes {
			return nil, nil, l.tooLong(l.ended + 1)
		}

		found := end < len(l.buf)
		switch {
		case found && end == l.lf:
			return l.cut(end, end+1)
		case found && end == l.hole && end > l.start:
			return l.cut(end, end)
		case found && end == l.hole:
			if err := l.skipHole(); err != nil {
				return nil, nil, err
			}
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

// findEnd returns the index in buf of the next line end or hole, or len(buf).
func (l *lineReader) findEnd() int {
	l.lf = l.find('\n', l.lf)
	l.cr = l.find('\r', l.cr)
	return min(l.lf, l.cr, l.findHole())
}

// findHole returns the index in buf of the next hole, or len(buf).
func (l *lineReader) findHole() int {
	if l.hasHoles() {
		l.hole = l.find(0, l.hole)
	} else {
		l.hole = len(l.buf)
	}
	return l.hole
}

// find returns the index of the next c in buf, or len(buf).
func (l *lineReader) find(c byte, from int) int {
	from = max(from, l.start)
	if from == len(l.buf) || l.buf[from] == c {
		return from
	}
	if i := bytes.IndexByte(l.buf[from:], c); i >= 0 {
		return from + i
	}
	return len(l.buf)
}

// cut consumes the line that ends at buf[end], and its ending, which stops before buf[next].
func (l *lineReader) cut(end, next int) (line, ending []byte, err error) {
	line = l.buf[l.start:end]
	l.start = next
	l.number = l.ended + 1
	if next > end {
		l.ended++
	}
	return line, l.buf[end:next], nil
}

// skipHole passes over any NULs that come next, in bounded memory however many they are.
func (l *lineReader) skipHole() error {
	if c, ok := l.peek(0); !ok || c != 0 || !l.hasHoles() {
		return nil
	}
	l.peek(utf16SignBytes - 1)
	if startsAsUTF16(l.unread()) {
		return problem(l.ended+1, "the text is in UTF-16 from here on, with no byte-order mark at the top; "+
			"pass --encoding utf-16le or utf-16be if all of it is, or else convert each piece to UTF-8")
	}

	wasHeld := l.held.active && l.held.start == l.start
	l.release()
	for {
		l.start += countZeros(l.unread())
		if l.start < len(l.buf) || l.err != nil {
			break
		}
		l.fill()
	}
	if wasHeld {
		l.hold()
	}
	return nil
}

// countZeros returns how many NULs text starts with.
func countZeros(text []byte) int {
	n := 0
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:]) == 0 {
		n += 8
	}
	for n < len(text) && text[n] == 0 {
		n++
	}
	return n
}

// fill reads once, after making room if there is none.
func (l *lineReader) fill() {
	const maxReadBytes = 256 << 10 // so that a part is not read far past its end

	if len(l.buf) == cap(l.buf) {
		l.makeRoom()
	}
	end := min(cap(l.buf), len(l.buf)+maxReadBytes)
	n, err := l.r.Read(l.buf[len(l.buf):end])
	l.buf = l.buf[:len(l.buf)+n]
	l.err = err
	l.beyondASCII = l.beyondASCII || !isASCII(l.buf[len(l.buf)-n:])
}

const firstBufferBytes = 64 << 10

// firstBuffers spares each of many small files a buffer of its own.
var firstBuffers = sync.Pool{New: func() any { return new([firstBufferBytes]byte) }}

// close gives up the buffer, and with it all text that was returned.
func (l *lineReader) close() {
	if cap(l.buf) == firstBufferBytes {
		firstBuffers.Put((*[firstBufferBytes]byte)(l.buf[:firstBufferBytes]))
	}
	l.restart(nil, Part{})
	l.buf = nil
	l.err = fault.ErrClosed
}

// makeRoom drops what has been consumed, and grows the buffer if that frees less than half.
func (l *lineReader) makeRoom() {
	if l.buf == nil {
		l.buf = firstBuffers.Get().(*[firstBufferBytes]byte)[:0]
		return
	}

	maxBufferBytes := l.maxBytes + 2*sampleBytes
	if len(l.buf)-l.keptFrom() >= maxBufferBytes {
		l.release()
	}
	from := l.keptFrom()
	kept := l.buf[from:]
	if from > 0 {
		l.byteBefore = l.buf[from-1]
	}
	if len(kept) >= cap(l.buf)/2 && cap(l.buf) < maxBufferBytes {
		l.buf = make([]byte, 0, min(4*cap(l.buf), maxBufferBytes))
	}
	l.buf = append(l.buf[:0], kept...)

	l.base += int64(from)
	l.start -= from
	l.held.start -= from
	l.lf -= from
	l.cr -= from
	l.hole -= from
}

// unread returns what has been read from r and not yet taken.
func (l *lineReader) unread() []byte { return l.buf[l.start:] }

// take returns unread bytes, valid until the next read, and counts their lines.
func (l *lineReader) take(n int) []byte {
	text := l.unread()[:n]
	l.start += n
	l.ended += countLineEnds(text)
	return text
}

func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if bytes.IndexByte(text, '\r') >= 0 {
		n += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return n
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func hasLineEnd(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// offset returns where the unread text starts.
func (l *lineReader) offset() int64 { return l.base + int64(l.start) }

// followsLF reports whether the last byte that was consumed is an LF.
func (l *lineReader) followsLF() bool {
	if l.start > 0 {
		return l.buf[l.start-1] == '\n'
	}
	return l.byteBefore == '\n'
}

// skipTo leaves the reader before the given line, or at the end of the input.
func (l *lineReader) skipTo(number int) error {
	for l.ended < number-1 {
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
	if l.charset == nil || (!l.beyondASCII && number > 1) { // the first line is also checked for NULs
		return nil
	}
	return l.charset.check(text, number)
}
