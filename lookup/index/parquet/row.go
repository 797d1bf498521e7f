package parquet

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/jsonstring"
)

// assembler puts a row together from its columns, as JSON.
//
// Every column has at least one value for every row. A value's definition level
// counts the optional and repeated fields above it that are present, and its
// repetition level names the list that it adds an element to. So the first
// column below a field tells whether the field is there, and whether it repeats.
type assembler struct {
	leaves []*chunk
	row    int64
	json   []byte

	// A top-level column of strings that the cursor has decoded is not read again.
	// Its leaf is nil, and keys has its value unless that is null.
	decoded *field
	keys    [][]byte
}

func newAssembler(c *Column) *assembler {
	a := &assembler{row: -1}
	if d := c.at.field; (c.Type() == Text || c.Type() == Bytes) && !d.Repeated() && slices.Contains(c.file.root.children, d) {
		a.decoded = d
	}
	return a
}

func (a *assembler) open(c *Cursor, d *field) error {
	if d == a.decoded {
		a.leaves = append(a.leaves, nil)
		return nil
	}
	if d.shape == scalar {
		leaf, err := c.column.file.openChunk(&c.src, c.rowGroup, d)
		a.leaves = append(a.leaves, leaf)
		return err
	}
	for _, child := range d.children {
		if err := a.open(c, child); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) assemble(root *field, row int64, keys [][]byte) error {
	for _, leaf := range a.leaves {
		if leaf == nil {
			continue
		}
		if err := leaf.skipTo(row); err != nil {
			return err
		}
	}
	a.row, a.keys, a.json = row, keys, a.json[:0]
	return a.occurrence(root)
}

// field writes all that the row has of a field: null, one occurrence or a list.
func (a *assembler) field(d *field) error {
	switch {
	case d.firstLeaf == d.endLeaf, d == a.decoded && len(a.keys) == 0: // a group may have no columns
		a.json = append(a.json, "null"...)
		return nil
	case d == a.decoded:
		a.json = d.scalar.appendJSON(a.json, parquet.ByteArrayValue(a.keys[0]))
		return nil
	}
	first := a.leaves[d.firstLeaf]
	v, err := first.peek()
	if v == nil {
		return endedEarly(err)
	}
	present := v.DefinitionLevel() >= d.MaxDefinitionLevel()
	if !present {
		for _, leaf := range a.leaves[d.firstLeaf:d.endLeaf] {
			if _, err := leaf.take(); err != nil {
				return err
			}
		}
	}
	if !d.Repeated() {
		if present {
			return a.occurrence(d)
		}
		a.json = append(a.json, "null"...)
		return nil
	}
	brackets := "[]"
	if d.shape == mapEntry {
		brackets = "{}"
	}
	a.json = append(a.json, brackets[0])
	for more := present; more; {
		if err := a.occurrence(d); err != nil {
			return err
		}
		if more, err = first.continues(d.MaxRepetitionLevel()); err != nil {
			return err
		} else if more {
			a.json = append(a.json, ',')
		}
	}
	a.json = append(a.json, brackets[1])
	return nil
}

// occurrence writes a field that is present, or one element of a repeated one.
func (a *assembler) occurrence(d *field) error {
	switch d.shape {
	case scalar:
		v, err := a.leaves[d.firstLeaf].take()
		if err != nil {
			return err
		} else if v.IsNull() {
			return errors.New("a required value is null")
		}
		a.json = d.scalar.appendJSON(a.json, *v)
		return nil
	case wrapper:
		return a.field(d.children[0])
	case mapEntry:
		start := len(a.json)
		if err := a.field(d.children[0]); err != nil {
			return err
		}
		if key := a.json[start:]; key[0] != '"' { // JSON's names are strings
			a.json = append(a.json[:start], `"`+string(key)+`"`...)
		}
		a.json = append(a.json, ':')
		return a.field(d.children[1])
	}
	a.json = append(a.json, '{')
	for i, child := range d.children {
		if i > 0 {
			a.json = append(a.json, ',')
		}
		a.json = append(jsonstring.Append(a.json, []byte(child.Name())), ':')
		if err := a.field(child); err != nil {
			return err
		}
	}
	a.json = append(a.json, '}')
	return nil
}
