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
	d := c.at.field
	isString := c.Type() == Text || c.Type() == Bytes
	if isString && !d.Repeated() && slices.Contains(c.file.root.children, d) {
		a.decoded = d
	}
	return a
}

// open opens the columns below a field, in the order of their leaves.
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
	a.row = row
	a.keys = keys
	a.json = a.json[:0]
	return a.occurrence(root)
}

// field writes all that the row has of a field: null, one occurrence or a list.
func (a *assembler) field(d *field) error {
	if d == a.decoded {
		a.decodedField()
		return nil
	}
	present, err := a.enter(d)
	switch {
	case err != nil:
		return err
	case d.firstLeaf == d.endLeaf: // a group may have no columns
		a.null()
		return nil
	case d.Repeated():
		return a.list(d, present)
	case present:
		return a.occurrence(d)
	default:
		a.null()
		return nil
	}
}

func (a *assembler) null() { a.json = append(a.json, "null"...) }

// decodedField writes the column that the cursor has already decoded.
func (a *assembler) decodedField() {
	if len(a.keys) == 0 {
		a.null()
		return
	}
	a.json = a.decoded.scalar.appendJSON(a.json, parquet.ByteArrayValue(a.keys[0]))
}

// enter reports whether the row has a field. If not, it consumes the null that
// each column below the field has in its place.
func (a *assembler) enter(d *field) (present bool, err error) {
	leaves := a.leaves[d.firstLeaf:d.endLeaf]
	if len(leaves) == 0 {
		return false, nil
	}
	v, err := leaves[0].peek()
	if v == nil {
		return false, endedEarly(err)
	}
	if v.DefinitionLevel() >= d.MaxDefinitionLevel() {
		return true, nil
	}

	for _, leaf := range leaves {
		if _, err := leaf.take(); err != nil {
			return false, err
		}
	}
	return false, nil
}

// list writes a repeated field: an array or, for the entries of a map, an object.
func (a *assembler) list(d *field, hasElements bool) error {
	brackets := "[]"
	if d.shape == mapEntry {
		brackets = "{}"
	}
	a.json = append(a.json, brackets[0])
	if hasElements {
		if err := a.elements(d); err != nil {
			return err
		}
	}
	a.json = append(a.json, brackets[1])
	return nil
}

func (a *assembler) elements(d *field) error {
	for {
		if err := a.occurrence(d); err != nil {
			return err
		}
		more, err := a.leaves[d.firstLeaf].continues(d.MaxRepetitionLevel())
		if err != nil || !more {
			return err
		}
		a.json = append(a.json, ',')
	}
}

// occurrence writes a field that is present, or one element of a repeated one.
func (a *assembler) occurrence(d *field) error {
	switch d.shape {
	case scalar:
		return a.value(d)
	case wrapper:
		return a.field(d.children[0])
	case mapEntry:
		return a.entry(d)
	default:
		return a.object(d)
	}
}

func (a *assembler) value(d *field) error {
	v, err := a.leaves[d.firstLeaf].take()
	if err != nil {
		return err
	}
	if v.IsNull() {
		return errors.New("a required value is null")
	}
	a.json = d.scalar.appendJSON(a.json, *v)
	return nil
}

func (a *assembler) entry(d *field) error {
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

func (a *assembler) object(d *field) error {
	a.json = append(a.json, '{')
	for i, child := range d.children {
		if i > 0 {
			a.json = append(a.json, ',')
		}
		a.json = jsonstring.Append(a.json, []byte(child.Name()))
		a.json = append(a.json, ':')
		if err := a.field(child); err != nil {
			return err
		}
	}
	a.json = append(a.json, '}')
	return nil
}
