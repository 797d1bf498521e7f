package parquet

import (
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/internal/parallel"
)

// rowPrinter writes whole rows as JSON.
type rowPrinter struct {
	root   *node
	walker walker
	json   jsonWriter
	row    int64 // that json holds
}

// newRowPrinter opens every column, but for the top-level ones whose values the sources already hold.
func newRowPrinter(chunks *chunkSet, sources []*keySource, firstRow int64) (*rowPrinter, error) {
	p := &rowPrinter{root: &node{field: chunks.file.root}, row: -1}
	p.walker.visitor = &p.json

	for _, d := range p.root.field.children {
		at := slices.IndexFunc(sources, func(s *keySource) bool { return s.holdsValueOf(d) })
		if at >= 0 {
			p.root.add(&node{field: d, taken: &sources[at].taken})
			continue
		}
		child, err := openNode(d, chunks)
		if err != nil {
			return nil, err
		}
		p.root.add(child)
	}

	// Nearly all the time for one row goes into decompressing the pages that have it.
	readers := p.root.readers
	return p, parallel.OnCores(chunks.source.Ctx, len(readers), func(i int) error { return readers[i].SkipTo(firstRow) })
}

// print returns a row, which is not before the last one printed. It is valid until the next call.
func (p *rowPrinter) print(row int64) ([]byte, error) {
	if row == p.row {
		return p.json.text, nil
	}
	for _, reader := range p.root.readers {
		if err := reader.SkipTo(row); err != nil {
			return nil, err
		}
	}

	p.row = row
	p.json.text = p.json.text[:0]
	p.walker.values = 0
	if err := p.walker.object(p.root); err != nil {
		return nil, err
	}
	return p.json.text, p.json.checkRoom(0)
}

var errLongRow = fault.Invalid("a row is longer than the limit of %d MiB", maxRowBytes>>20)

// jsonWriter is the visitor that writes a row.
type jsonWriter struct{ text []byte }

func (j *jsonWriter) checkRoom(moreBytes int) error {
	if moreBytes > maxRowBytes-len(j.text) {
		return errLongRow
	}
	return nil
}

// separate writes a comma, unless a value or a name has its place without one.
func (j *jsonWriter) separate() {
	if len(j.text) == 0 {
		return
	}
	j.text = withRoom(j.text, shortValueBytes)
	if last := j.text[len(j.text)-1]; last != '[' && last != '{' && last != ':' {
		j.text = append(j.text, ',')
	}
}

func (j *jsonWriter) begin(bracket byte) {
	j.separate()
	j.text = append(j.text, bracket)
}

func (j *jsonWriter) end(bracket byte) { j.text = append(j.text, bracket) }

func (j *jsonWriter) null() {
	j.separate()
	j.text = append(j.text, "null"...)
}

func (j *jsonWriter) name(text []byte) error {
	j.separate()
	err := j.quote(text)
	j.text = append(j.text, ':')
	return err
}

func (j *jsonWriter) value(t *scalarType, value []byte) error {
	j.separate()
	if t.isString() {
		return j.quote(value)
	}
	if err := t.checkLength(value, len(j.text)); err != nil {
		return err
	}
	j.text = t.appendJSON(j.text, value)
	return nil
}

func (j *jsonWriter) quote(text []byte) error {
	if err := j.checkRoom(len(text)); err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return j.quoteInHex(text)
	}

	const longestEscape = len(`\u0000`)
	if j.checkRoom(longestEscape*len(text)) != nil {
		if err := j.checkRoom(jsonstring.Len(text)); err != nil {
			return err
		}
	}
	j.text = jsonstring.Append(withRoom(j.text, len(text)), text)
	return nil
}

func (j *jsonWriter) quoteInHex(value []byte) error {
	if err := j.checkRoom(2 * len(value)); err != nil {
		return err
	}
	j.text = append(j.text, `"0x`...)
	j.text = hex.AppendEncode(withRoom(j.text, 2*len(value)), value)
	j.text = append(j.text, '"')
	return nil
}
