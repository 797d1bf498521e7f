package files

import (
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// The index keeps notes with each file: its profile, which every view reads, and then
// for text its parts, which only a search that has a candidate in it does.

// profile is what reading a whole file has shown.
type profile struct {
	// types has those of each key column. A column that the file lacks has none.
	types []typeSet
	// byWords says that the whole file is text without keys.
	byWords bool

	rowCounts
}

// rowCounts are those of a file, or of its leading parts.
type rowCounts struct{ rows, keylessRows, unparsedLines int64 }

// covers reports whether a profile has the rows of another, and at least its types. One that
// was inherited keeps those of parts that have gone.
func (p profile) covers(other profile) bool {
	for column, types := range other.types {
		if types&^p.typesIn(column) != 0 {
			return false
		}
	}
	return p.rowCounts == other.rowCounts
}

// hasText reports whether some of the file is matched by words.
func (p profile) hasText() bool { return p.byWords || p.unparsedLines > 0 }

// lacksKeys reports a file that has rows, and no key in any of them.
func (p profile) lacksKeys() bool { return !p.byWords && p.rows > 0 && p.keylessRows == p.rows }

// anyColumn stands for all the key columns, where one could be chosen.
const anyColumn = -1

// typesIn returns the types of one key column, or of anyColumn.
func (p profile) typesIn(column int) typeSet {
	var types typeSet
	for i, inColumn := range p.types {
		if column == anyColumn || column == i {
			types |= inColumn
		}
	}
	return types
}

// takeSummary adds what a scanner has seen by the end of the file.
func (p *profile) takeSummary(format input.Format, summary input.Summary) {
	p.byWords = format == input.Words
	p.rows = summary.Rows
	p.keylessRows = summary.KeylessRows
	p.unparsedLines = summary.UnparsedLines
	for i, column := range summary.Columns {
		if column.Found && !p.byWords {
			p.types[i].add(max(column.Type, parquet.Text))
		}
	}
}

func (p profile) append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(p.types)))
	for _, types := range p.types {
		dst = binary.AppendUvarint(dst, uint64(types))
	}
	var byWords int64
	if p.byWords {
		byWords = 1
	}
	for _, n := range [...]int64{byWords, p.rows, p.keylessRows, p.unparsedLines} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// cutProfile returns the profile at the start of some notes, and the rest of them.
func cutProfile(notes []byte) (p profile, parts []byte, ok bool) {
	r := notesReader{rest: notes}
	p.types = make([]typeSet, r.length())
	for i := range p.types {
		p.types[i] = typeSet(r.number())
	}
	p.byWords = r.number() == 1
	p.rows = r.number()
	p.keylessRows = r.number()
	p.unparsedLines = r.number()
	return p, r.rest, !r.failed
}

// textNotes follow the profile of a text file that is not empty.
type textNotes struct {
	parts  *textparts.Map
	before []rowCounts // of all that comes before each part, so that a file can keep some of them
}

func (t *textNotes) append(dst []byte) []byte {
	parts := t.parts.Append(nil)
	dst = binary.AppendUvarint(dst, uint64(len(parts)))
	dst = append(dst, parts...)
	for i, counts := range t.before[1:] {
		last := t.before[i]
		dst = binary.AppendUvarint(dst, uint64(counts.rows-last.rows))
		dst = binary.AppendUvarint(dst, uint64(counts.keylessRows-last.keylessRows))
		dst = binary.AppendUvarint(dst, uint64(counts.unparsedLines-last.unparsedLines))
	}
	return dst
}

func parseTextNotes(stored []byte) (*textNotes, bool) {
	r := notesReader{rest: stored}
	parts, err := textparts.ParseMap(r.bytes())
	if err != nil {
		return nil, false
	}
	t := &textNotes{parts: parts, before: make([]rowCounts, parts.Parts())}
	var counts rowCounts
	for i := 1; i < len(t.before); i++ {
		counts.rows += r.number()
		counts.keylessRows += r.number()
		counts.unparsedLines += r.number()
		t.before[i] = counts
	}
	return t, !r.failed && len(r.rest) == 0
}

// hasRowGroups reports whether a covered file's parts are those of Parquet, which need no notes.
func (f File) hasRowGroups(filters *index.View) bool {
	_, rest, _ := cutProfile(filters.Notes(f.position))
	return len(rest) == 0
}

// notesReader gives zeros from its first failure on.
type notesReader struct {
	rest   []byte
	failed bool
}

func (r *notesReader) fail() { r.rest, r.failed = nil, true }

func (r *notesReader) number() int64 {
	n, width := binary.Uvarint(r.rest)
	if width <= 0 || n > math.MaxInt64 {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return int64(n)
}

// length reads the number of some things that take at least a byte each.
func (r *notesReader) length() int {
	n := r.number()
	if n > int64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *notesReader) bytes() []byte {
	n := r.length()
	read := r.rest[:n]
	r.rest = r.rest[n:]
	return read
}

// typeSet is a set of key types, with a bit for each.
type typeSet uint16

func (s *typeSet) add(keyType parquet.KeyType) { *s |= 1 << keyType }

// members returns the types in order.
func (s typeSet) members() []parquet.KeyType {
	var types []parquet.KeyType
	for keyType := parquet.Text; s>>keyType != 0; keyType++ {
		if s>>keyType&1 == 1 {
			types = append(types, keyType)
		}
	}
	return types
}
