package input

import (
	"errors"
	"io"
)

// wideText passes on UTF-16 or UTF-32, and fails where a line of ASCII has been appended
// to it. A decoder would make valid Chinese of that line, and so hide its keys.
type wideText struct {
	r    io.Reader
	name string // of the encoding

	offset    int64
	bigEndian bool // as the first line end or byte-order mark shows
	decided   bool
	plainRun  int // of the latest bytes, which are plain ASCII
	last      [2]byte
	err       error
}

// minPlainRun is the shortest line that is noticed.
const minPlainRun = 3

func (w *wideText) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.r.Read(p)
	for i, c := range p[:n] {
		if c == '\n' && w.endsPlainLine() {
			w.err = w.mixed()
			return i, w.err
		}
		w.note(c)
	}

	endsInPlainLine := w.last[1] == '\n' && w.plainRun > minPlainRun
	if errors.Is(err, io.EOF) && (endsInPlainLine || w.offset%2 != 0) {
		err = w.mixed()
	}
	w.err = err
	return n, err
}

func (w *wideText) note(c byte) {
	if w.offset%2 != 0 && !w.decided {
		switch [2]byte{w.last[1], c} {
		case [2]byte{0xfe, 0xff}, [2]byte{0, '\n'}:
			w.decided, w.bigEndian = true, true
		case [2]byte{0xff, 0xfe}, [2]byte{'\n', 0}:
			w.decided = true
		}
	}

	w.plainRun++
	if !isPlain(c) {
		w.plainRun = 0
	}
	w.last = [2]byte{w.last[1], c}
	w.offset++
}

// endsPlainLine reports whether an LF byte here would end a line of ASCII. As the low byte of a
// character, it is in common Chinese ones. As the high byte it is Gurmukhi or Gujarati, which
// follow no Chinese, but may follow punctuation such as U+2026, whose high byte is a space.
func (w *wideText) endsPlainLine() bool {
	isHighByte := (w.offset%2 == 0) == w.bigEndian
	if !w.decided || !isHighByte || w.plainRun < minPlainRun {
		return false
	}
	highBefore := w.last[0]
	return highBefore != ' ' && highBefore != '\n' || w.last[1] == '\r'
}

func (w *wideText) mixed() error {
	return problem(0, "the text is not valid %s near byte %d: it is cut short, or text in another encoding, such as UTF-8, "+
		"was appended to it; convert each piece to UTF-8", w.name, w.offset)
}
