package words

import (
	"bytes"
	"iter"
)

// folding is what has been done to the case of a text. A key is compared with a form
// under the same folding.
type folding int

const (
	unfolded folding = iota
	foldedASCII
	foldedUnicode
	foldings
)

// chunkBytes is about how much text is worked on at once, so that it stays in the cache.
const chunkBytes = 32 << 10

// chunks yields text in runs of whole lines, each with its offset.
func chunks(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for start := 0; start < len(text); {
			end := min(lineEnd(text, min(start+chunkBytes, len(text)))+1, len(text))
			if !yield(start, text[start:end]) {
				return
			}
			start = end
		}
	}
}

// lineEnd returns the first line feed at or after an offset, or the end of text.
func lineEnd(text []byte, offset int) int { return indexFrom(text, offset, '\n') }

func lineStart(text []byte, offset int) int { return bytes.LastIndexByte(text[:offset], '\n') + 1 }

// indexFrom returns the first c at or after an offset, or the end of text.
func indexFrom(text []byte, offset int, c byte) int {
	at := bytes.IndexByte(text[offset:], c)
	if at < 0 {
		return len(text)
	}
	return offset + at
}

// former makes the forms of lines. What it returns lasts until the same method is called again.
type former struct {
	ignoreCase bool

	lowerChunk, plain, lowerPlain, folded []byte
}

// first returns the first form of all the lines in a chunk. Each keeps its offset.
func (f *former) first(chunk []byte) ([]byte, folding) {
	if !f.ignoreCase {
		return chunk, unfolded
	}
	f.lowerChunk = appendLower(f.lowerChunk[:0], chunk)
	return f.lowerChunk, foldedASCII
}

// others calls visit with each further form of a line.
func (f *former) others(line []byte, visit func(form []byte, how folding)) {
	f.plain = appendPlain(f.plain[:0], line)
	escaped := len(f.plain) != len(line) // every escape is longer than what it stands for
	if !f.ignoreCase {
		if escaped {
			visit(f.plain, unfolded)
		}
		return
	}
	f.folded = AppendFolded(f.folded[:0], line)
	visit(f.folded, foldedUnicode)
	if escaped {
		f.lowerPlain = appendLower(f.lowerPlain[:0], f.plain)
		visit(f.lowerPlain, foldedASCII)
		f.folded = AppendFolded(f.folded[:0], f.plain)
		visit(f.folded, foldedUnicode)
	}
}

// unusualLines yields the bounds of each line in a chunk whose other forms may differ from its first.
func (f *former) unusualLines(chunk []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		marks := markFinder{text: chunk, beyondASCII: f.ignoreCase}
		for at := marks.next(0); at < len(chunk); {
			end := lineEnd(chunk, at)
			if !yield(lineStart(chunk, at), end) {
				return
			}
			at = marks.next(end)
		}
	}
}

// markFinder finds the bytes that make a line unusual. It remembers the next one of each
// kind, so the text is searched once for each.
type markFinder struct {
	text        []byte
	beyondASCII bool

	escapes  [len(escapeMarks)]int
	nonASCII int
}

// next returns the first mark at or after an offset, or the end of the text. Offsets must not go back.
func (m *markFinder) next(offset int) int {
	first := len(m.text)
	for i, mark := range escapeMarks {
		if m.escapes[i] <= offset {
			m.escapes[i] = indexFrom(m.text, offset, mark)
		}
		first = min(first, m.escapes[i])
	}
	if !m.beyondASCII {
		return first
	}
	if m.nonASCII <= offset {
		m.nonASCII = offset + asciiBytes(m.text[offset:])
	}
	return min(first, m.nonASCII)
}
