package parquet

import (
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/chunk"
)

// visitor is told the parts of a row, in the order of its JSON. It keeps no slice that it is given.
type visitor interface {
	// begin and end take the bracket of a list or of an object.
	begin(bracket byte)
	end(bracket byte)
	// name comes before each member of an object.
	name(text []byte) error
	null()
	value(t *scalarType, value []byte) error
}

// node is a field, with those of its columns that a walk reads.
type node struct {
	*field
	children []*node
	readers  []*chunk.Reader // of the leaves below it
	// taken is set in place of readers, for a column whose value in this row a keySource holds.
	taken *takenValue
}

// openNode opens all the columns below a field.
func openNode(d *field, chunks *chunkSet) (*node, error) {
	n := &node{field: d}
	if d.shape == scalar {
		reader, err := chunks.open(d)
		n.readers = []*chunk.Reader{reader}
		return n, err
	}
	for _, child := range d.children {
		opened, err := openNode(child, chunks)
		if err != nil {
			return nil, err
		}
		n.add(opened)
	}
	return n, nil
}

func (n *node) add(child *node) {
	n.children = append(n.children, child)
	n.readers = append(n.readers, child.readers...)
}

// The limits on one row, which may stand for far more than its file's size.
const (
	maxRowBytes  = 64 << 20
	maxRowValues = 1 << 23
)

var errManyValues = fault.Invalid("a row has more values than the limit of %d", maxRowValues)

// shortValueBytes is room for the text of a number, a time or a UUID.
const shortValueBytes = 48

// withRoom doubles a slice that lacks room for more. Growing by append's smaller
// steps would leave four times a long row behind as garbage.
func withRoom[E any](s []E, more int) []E {
	if cap(s)-len(s) >= more {
		return s
	}
	return slices.Grow(s, max(more, len(s)))
}

// walker puts a row together from its columns.
//
// Every column has at least one value for every row. A value's definition level
// counts the optional and repeated fields above it that are present, and its
// repetition level names the list that it adds an element to. So the first
// column below a field tells whether the field is there, and whether it repeats.
type walker struct {
	visitor visitor
	values  int    // in this row so far
	mapKey  []byte // as text
	names   variantNames
}

// count keeps a row within its limit of values.
func (w *walker) count(values int) error {
	w.values += values
	if w.values > maxRowValues {
		return errManyValues
	}
	return nil
}

// field visits all that the row has of a field: null, one occurrence or a list.
func (w *walker) field(n *node) error {
	if n.taken != nil {
		return w.takenField(n)
	}
	present, err := n.isPresent()
	if err != nil {
		return err
	}
	if !present {
		if err := w.passOver(n); err != nil {
			return err
		}
	}

	switch {
	case n.repeated && len(n.readers) > 0:
		return w.list(n, present)
	case present:
		return w.occurrence(n)
	default:
		w.visitor.null()
		return nil
	}
}

func (w *walker) takenField(n *node) error {
	if n.taken.isNull {
		w.visitor.null()
		return nil
	}
	return w.visitor.value(&n.scalar, n.taken.bytes)
}

// isPresent reports whether the row has the field. It never has a group without columns.
func (n *node) isPresent() (bool, error) {
	if len(n.readers) == 0 {
		return false, nil
	}
	next, err := n.readers[0].Peek()
	return next.Definition >= n.MaxDefinition, err
}

// passOver consumes the null that each column has in place of an absent field.
func (w *walker) passOver(n *node) error {
	for _, reader := range n.readers {
		if _, _, err := reader.Take(); err != nil {
			return err
		}
	}
	return w.count(max(1, len(n.readers)))
}

// list visits a repeated field: an array or, for the entries of a map, an object.
func (w *walker) list(n *node, hasElements bool) error {
	brackets := "[]"
	if n.shape == mapEntry {
		brackets = "{}"
	}
	w.visitor.begin(brackets[0])
	for more := hasElements; more; {
		if err := w.occurrence(n); err != nil {
			return err
		}
		var err error
		more, err = n.readers[0].Continues(n.MaxRepetition)
		if err != nil {
			return err
		}
	}
	w.visitor.end(brackets[1])
	return nil
}

// occurrence visits a field that is present, or one element of a repeated one.
func (w *walker) occurrence(n *node) error {
	switch n.shape {
	case scalar:
		return w.scalar(n)
	case wrapper:
		return w.field(n.children[0])
	case mapEntry:
		return w.entry(n)
	case variant:
		return w.variant(n)
	case shredded:
		return w.shredded(n)
	default:
		return w.object(n)
	}
}

// take returns the value of a leaf that is present.
func (w *walker) take(n *node) ([]byte, error) {
	value, isNull, err := n.readers[0].Take()
	switch {
	case err != nil:
		return nil, err
	case isNull:
		return nil, errors.New("a required value is null")
	}
	return value, w.count(1)
}

func (w *walker) scalar(n *node) error {
	value, err := w.take(n)
	if err != nil {
		return err
	}
	return w.visitor.value(&n.scalar, value)
}

func (w *walker) entry(n *node) error {
	keys := n.children[0]
	key, isNull, err := keys.readers[0].Take()
	if err != nil {
		return err
	}
	if isNull { // the format forbids it, and Hive has written it
		w.mapKey = append(w.mapKey[:0], "null"...)
	} else {
		if err := keys.scalar.checkLength(key, 0); err != nil {
			return err
		}
		w.mapKey = keys.scalar.appendText(w.mapKey[:0], key)
	}

	if err := w.visitor.name(w.mapKey); err != nil {
		return err
	}
	return w.field(n.children[1])
}

func (w *walker) object(n *node) error {
	w.visitor.begin('{')
	for _, child := range n.children {
		if err := w.visitor.name(child.member); err != nil {
			return err
		}
		if err := w.field(child); err != nil {
			return err
		}
	}
	w.visitor.end('}')
	return nil
}
