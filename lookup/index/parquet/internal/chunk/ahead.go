package chunk

import "github.com/skipstone/skipstone/lookup/index/parquet/internal/encoding"

// lookahead is a second place in the open page, ahead of its reader.
type lookahead struct {
	definitions encoding.Runs
	decoder     encoding.Decoder
	row, endRow int64 // the next to be looked at, and the first of the next page
	kept        int64 // the last row that was kept
}

// NextKept returns the first row, from the next one on, whose value keep may accept.
// It looks no further than one page, so that may be the first row after the page.
// It does not move the reader. The column must be outside any list, and every call
// must have the same keep.
func (r *Reader) NextKept(keep func(value []byte) bool) (row int64, err error) {
	if _, err := r.Peek(); err != nil {
		return 0, err
	}
	ahead := &r.page.ahead
	if ahead.kept >= r.rows {
		return ahead.kept, nil
	}

	d := &r.dictionary
	if d.values != nil && encoding.UsesDictionary(r.page.encoding) {
		if d.verdicts == nil {
			d.verdicts, d.keepsAny = d.values.Sift(keep)
		}
		if !d.keepsAny {
			return ahead.endRow, nil
		}
		keep = func(verdict []byte) bool { return verdict[0] == 1 }
	}

	for ahead.row < ahead.endRow {
		value, isNull, err := r.lookAtNext()
		if err != nil {
			return 0, err
		}
		if row := ahead.row - 1; row >= r.rows && !isNull && keep(value) {
			ahead.kept = row
			return row, nil
		}
	}
	return ahead.endRow, nil
}

// lookAtNext gives a verdict in place of a value that is in the dictionary.
func (r *Reader) lookAtNext() (value []byte, isNull bool, err error) {
	ahead := &r.page.ahead
	ahead.row++
	definition, ok := ahead.definitions.Next()
	if !ok {
		return nil, false, errFewLevels
	}
	if definition < uint32(r.column.MaxDefinition) {
		return nil, true, nil
	}

	if ahead.decoder == nil {
		ahead.decoder, err = r.newDecoder(r.dictionary.verdicts)
		if err != nil {
			return nil, false, err
		}
	}
	value, err = ahead.decoder.Next()
	return value, false, err
}
