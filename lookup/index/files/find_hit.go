package files

import "encoding/binary"

// hit is a row that has a key, on its way from a file's reader to the caller.
type hit struct {
	key    int // its number
	line   int64
	isText bool
	row    []byte // empty unless the search wants rows
	rows   int64  // that it stands for

	before, after []Line
}

func (h hit) append(dst []byte) []byte {
	var isText uint64
	if h.isText {
		isText = 1
	}
	for _, n := range [...]uint64{uint64(h.key), uint64(h.line), isText, uint64(h.rows)} {
		dst = binary.AppendUvarint(dst, n)
	}
	dst = appendLines(dst, h.before)
	dst = appendLines(dst, h.after)
	return append(dst, h.row...)
}

func appendLines(dst []byte, lines []Line) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(lines)))
	for _, line := range lines {
		dst = binary.AppendUvarint(dst, uint64(line.Number))
		dst = binary.AppendUvarint(dst, uint64(len(line.Text)))
		dst = append(dst, line.Text...)
	}
	return dst
}

// parseHit takes what append made in this process. The hit's texts point into it.
func parseHit(record []byte) hit {
	r := notesReader{rest: record}
	var h hit
	h.key = int(r.number())
	h.line = r.number()
	h.isText = r.number() == 1
	h.rows = r.number()
	h.before = parseLines(&r)
	h.after = parseLines(&r)
	h.row = r.rest
	return h
}

func parseLines(r *notesReader) []Line {
	var lines []Line
	for range r.length() {
		number := r.number()
		lines = append(lines, Line{Number: number, Text: r.bytes()})
	}
	return lines
}
