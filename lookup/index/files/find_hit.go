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

// The flags of a stored hit. There can be a hundred million, so most have only a key, a line and a row.
const (
	textHit = 1 << iota
	countedHit
	hitWithContext
)

func (h *hit) append(dst []byte) []byte {
	flags := len(dst)
	dst = append(dst, 0)
	dst = binary.AppendUvarint(dst, uint64(h.key))
	dst = binary.AppendUvarint(dst, uint64(h.line))
	if h.isText {
		dst[flags] |= textHit
	}
	if h.rows != 1 {
		dst[flags] |= countedHit
		dst = binary.AppendUvarint(dst, uint64(h.rows))
	}
	if len(h.before)+len(h.after) > 0 {
		dst[flags] |= hitWithContext
		dst = appendLines(dst, h.before)
		dst = appendLines(dst, h.after)
	}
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

// parse takes what append made in this process. The hit's texts point into it.
func (h *hit) parse(record []byte) {
	flags := record[0]
	key, keyBytes := binary.Uvarint(record[1:])
	line, lineBytes := binary.Uvarint(record[1+keyBytes:])
	r := notesReader{rest: record[1+keyBytes+lineBytes:]}

	*h = hit{key: int(key), line: int64(line), isText: flags&textHit != 0, rows: 1}
	if flags&countedHit != 0 {
		h.rows = r.number()
	}
	if flags&hitWithContext != 0 {
		h.before = parseLines(&r)
		h.after = parseLines(&r)
	}
	h.row = r.rest
}

func parseLines(r *notesReader) []Line {
	var lines []Line
	for range r.length() {
		number := r.number()
		lines = append(lines, Line{Number: number, Text: r.bytes()})
	}
	return lines
}
