package input

import (
	"errors"
	"io"
)

// parts divides a file into pieces that can be read alone: the row groups of
// Parquet, or byte ranges of text. An index stores their numbers, so a change
// to these rules must raise the version of its rules.
type parts interface {
	// advance is called before each row, and returns false past a sought part.
	advance() bool
	// current returns the part of the row that was last read.
	current() int64
	// seek moves to the start of a part, and ends the rows with that part.
	seek(part int64) error
}

// Part returns the number of the record's part. It never falls.
func (r *Reader) Part() int64 { return r.parts.current() }

// SeekPart makes Next give the records of one part, and then stop. Parts are
// sought in rising order, and are numbers that Part gave for the same bytes and
// options. Lines are not counted in what is passed over.
func (r *Reader) SeekPart(part int64) {
	if r.Err() != nil {
		return
	}
	r.row = row{}
	r.err = r.parts.seek(part)
}

// onePart is a file that can only be read from its start.
type onePart struct{}

func (onePart) advance() bool    { return true }
func (onePart) current() int64   { return 0 }
func (onePart) seek(int64) error { return nil }

// byteRanges numbers a part by the offset of its first row, except that the
// first is 0. A part ends before the first row that starts sizeBytes past that.
type byteRanges struct {
	reader    *Reader
	file      *io.SectionReader
	sizeBytes int64
	part      int64
	sought    bool // the rows end with this part
	begun     bool // a row has been read
}

// Each doubling of a file's parts costs its index one bit per key.
const (
	minPartBytes = 256 << 10
	maxParts     = 4096
)

func newByteRanges(reader *Reader, file *io.SectionReader) *byteRanges {
	return &byteRanges{reader: reader, file: file, sizeBytes: max(minPartBytes, file.Size()/maxParts)}
}

func (b *byteRanges) current() int64 { return b.part }

func (b *byteRanges) advance() bool {
	offset := b.reader.lines.offset()
	if b.begun && offset >= b.part+b.sizeBytes {
		if b.sought {
			return false
		}
		b.part = offset
	}
	b.begun = true
	return true
}

func (b *byteRanges) seek(part int64) error {
	r := b.reader
	b.part = part
	b.sought = true
	if part == 0 {
		return nil
	}
	if !b.begun { // the first row settles the columns
		b.begun = true
		_, err := r.parser.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if part != r.lines.offset() {
		r.file = &source{r: io.NewSectionReader(b.file, part, b.file.Size()-part)}
		r.lines.restart(r.file, part)
	}
	return nil
}
