// Package chunk reads one column of one row group of a Parquet file, a value at
// a time, in bounded memory.
//
// An error of the class fault.ErrInvalid is a limit, and errors.ErrUnsupported
// marks a codec or an encoding that is unknown. One of no class is damage.
package chunk

import (
	"errors"
	"fmt"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/lookup/index/parquet/internal/encoding"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/meta"
)

// Column is what the schema says of a leaf.
type Column struct {
	Type encoding.Type
	// The number of repeated fields on the path to the leaf, and of those that are repeated or optional.
	MaxRepetition, MaxDefinition uint8
}

// Levels place a value in its row.
type Levels struct {
	// Repetition names the list that the value adds an element to. At 0 it starts a row.
	Repetition uint8
	// Definition counts the optional and repeated fields above the value that
	// are present. Below the column's greatest, the value is null.
	Definition uint8
}

// Reader is a cursor over a chunk's values. A null counts as a value. After an
// error, only Close may be called.
type Reader struct {
	column Column
	chunk  *meta.Chunk
	pages  *meta.Pages
	budget *Budget

	window     window
	start, end int64 // of the pages, by the footer
	offset     int64 // of the next page's header
	values     int64 // in the pages before offset, unless jumped
	jumped     bool  // some pages were passed over by their index
	index      *meta.PageIndex

	dictionary dictionary
	page       dataPage

	next   Levels
	peeked bool  // next belongs to a value that has not been taken
	rows   int64 // whose first value has been taken or passed over
}

// slackBytes is how far a chunk may run past its length: parquet-mr before 1.2.9
// did not count the header of the dictionary.
const slackBytes = 100

// NewReader returns a reader before the first value of a chunk. It reads nothing yet.
func NewReader(source Source, column Column, chunk *meta.Chunk, budget *Budget) (*Reader, error) {
	pages := chunk.Pages
	switch {
	case pages == nil:
		return nil, errors.New("the footer does not say where a column's pages are")
	case pages.Type != column.Type.Kind:
		return nil, fmt.Errorf("a column of %s has pages of %s", column.Type.Kind, pages.Type)
	}

	start := pages.DataOffset
	if pages.DictionaryOffset > 0 && (pages.DictionaryOffset < start || start == 0) {
		start = pages.DictionaryOffset
	}
	if pages.Values != 0 && !source.has(start, pages.StoredBytes) {
		return nil, errOutside
	}
	end := start + pages.StoredBytes
	return &Reader{
		column: column, chunk: chunk, pages: pages, budget: budget,
		window: window{source: source, end: min(end+slackBytes, source.SizeBytes)},
		start:  start, end: end, offset: start,
	}, nil
}

var (
	errFewRows   = errors.New("a column has fewer rows than its row group")
	errFewLevels = errors.New("a page has fewer levels than values")
)

// Peek returns the levels of the next value, which must be there.
func (r *Reader) Peek() (Levels, error) {
	more, err := r.more()
	if err == nil && !more {
		err = errFewRows
	}
	return r.next, err
}

// Continues reports whether there is a next value, and it repeats a list at that level or deeper.
func (r *Reader) Continues(level uint8) (bool, error) {
	more, err := r.more()
	return more && r.next.Repetition >= level, err
}

// Take returns the next value, which must be there, as an encoding.Decoder has it.
// It is valid until the next call of any method.
func (r *Reader) Take() (value []byte, isNull bool, err error) {
	if !r.peeked {
		if _, err := r.Peek(); err != nil {
			return nil, false, err
		}
	}
	r.peeked = false
	if r.next.Repetition == 0 {
		r.rows++
	} else if r.rows == 0 {
		return nil, false, errors.New("a column starts in the middle of a list")
	}

	if r.next.Definition < r.column.MaxDefinition {
		return nil, true, nil
	}
	if err := r.startDecoder(); err != nil {
		return nil, false, err
	}
	value, err = r.page.decoder.Next()
	return value, false, err
}

// startDecoder makes the open page's decoder, unless it has one.
func (r *Reader) startDecoder() (err error) {
	if r.page.decoder == nil {
		r.page.decoder, err = r.newDecoder(r.dictionary.values)
	}
	return err
}

// more reports whether there is a next value, and puts its levels in r.next.
func (r *Reader) more() (bool, error) {
	if r.peeked {
		return true, nil
	}
	if r.page.left == 0 {
		if err := r.openNextPage(0); err != nil || r.page.left == 0 {
			return false, err
		}
	}

	repetition, hasRepetition := r.page.repetitions.Next()
	definition, hasDefinition := r.page.definitions.Next()
	switch {
	case !hasRepetition || !hasDefinition:
		return false, errFewLevels
	case repetition > uint32(r.column.MaxRepetition), definition > uint32(r.column.MaxDefinition):
		return false, errors.New("a value's level is deeper than its column")
	}
	r.page.left--
	r.next = Levels{Repetition: uint8(repetition), Definition: uint8(definition)}
	r.peeked = true
	return true, nil
}

// openNextPage opens the next page that has values, if there is one. Outside a
// list, it passes over the pages that end before wantedRow.
func (r *Reader) openNextPage(wantedRow int64) error {
	for r.hasPages() {
		p, err := r.readHeader()
		if err != nil {
			return err
		}
		r.values += p.values()

		switch {
		case p.Type == format.DictionaryPage:
			if err := r.openDictionary(&p); err != nil {
				return err
			}
		case p.values() == 0:
		case r.column.MaxRepetition == 0 && r.rows+p.values() <= wantedRow:
			r.rows += p.values()
		default:
			return r.openData(&p)
		}
	}
	return nil
}

func (r *Reader) hasPages() bool { return r.offset < r.end && r.values < r.pages.Values }

// SkipTo moves forward to the start of a row, counted from 0.
func (r *Reader) SkipTo(row int64) error {
	if row > r.rows+r.page.left+1 { // so the open page does not have it
		if err := r.jumpTowards(row); err != nil {
			return err
		}
	}
	for {
		if r.page.left == 0 && !r.peeked {
			if err := r.openNextPage(row); err != nil {
				return err
			}
		}
		next, err := r.Peek()
		switch {
		case err != nil:
			return err
		case r.rows > row:
			return errors.New("the columns of a row group disagree on where its rows start")
		case r.rows == row && next.Repetition == 0:
			return nil
		}
		if _, _, err := r.Take(); err != nil {
			return err
		}
		if r.column.MaxRepetition == 0 {
			if err := r.skipInPage(min(row-r.rows, r.page.left)); err != nil {
				return err
			}
		}
	}
}

// skipInPage passes over some of the rows that the open page has left, outside a list.
func (r *Reader) skipInPage(rows int64) error {
	values, ok := r.page.definitions.Count(uint64(rows), uint32(r.column.MaxDefinition))
	if !ok {
		return errFewLevels
	}
	r.page.left -= rows
	r.rows += rows
	if r.page.left == 0 || values == 0 {
		return nil
	}
	if err := r.startDecoder(); err != nil {
		return err
	}
	return encoding.Skip(r.page.decoder, values)
}

// jumpTowards moves to the page that has a row, if the file has an index of its
// pages. Only a chunk that takes several reads gains from that.
func (r *Reader) jumpTowards(row int64) error {
	if r.chunk.PageIndexOffset == 0 || r.pages.StoredBytes <= readBytes {
		return nil
	}
	if err := r.readIndex(); err != nil {
		return err
	}
	pages := r.index.Pages
	after := sort.Search(len(pages), func(i int) bool { return pages[i].FirstRowIndex > row })
	if after == 0 || pages[after-1].Offset <= r.offset {
		return nil
	}

	if r.offset == r.start && pages[0].Offset > r.start {
		if err := r.readDictionary(); err != nil {
			return err
		}
	}
	r.offset = pages[after-1].Offset
	r.rows = pages[after-1].FirstRowIndex
	r.page.left = 0
	r.peeked = false
	r.jumped = true
	return nil
}

func (r *Reader) readIndex() error {
	if r.index != nil {
		return nil
	}
	source, sizeBytes := r.window.source, int64(r.chunk.PageIndexBytes)
	if !source.has(r.chunk.PageIndexOffset, sizeBytes) || sizeBytes > maxHeaderBytes {
		return errOutside
	}
	data := make([]byte, sizeBytes)
	if err := source.Read(data, r.chunk.PageIndexOffset); err != nil {
		return err
	}
	r.index = new(meta.PageIndex)
	_, err := meta.Decode(data, r.index)
	return err
}

// readDictionary reads the first page, if that is a dictionary.
func (r *Reader) readDictionary() error {
	p, err := r.readHeader()
	if err != nil || p.Type != format.DictionaryPage {
		return err
	}
	return r.openDictionary(&p)
}

// CheckEnd makes sure that nothing was missed, once all the rows of the row group have been read.
func (r *Reader) CheckEnd() error {
	more, err := r.more()
	switch {
	case err != nil:
		return err
	case more:
		return errors.New("a column has more rows than its row group")
	case !r.jumped && r.values != r.pages.Values:
		return fmt.Errorf("a column has %d values, and the footer says %d", r.values, r.pages.Values)
	}
	return nil
}

// Close gives the reader's memory back, for other readers.
func (r *Reader) Close() {
	r.window.release()
	r.page.buffer.release()
	r.page.charge.refund(r.budget)
	r.dictionary.buffer.release()
	r.dictionary.charge.refund(r.budget)
	r.page = dataPage{}
	r.dictionary = dictionary{}
}
