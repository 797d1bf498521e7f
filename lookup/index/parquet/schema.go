package parquet

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// shape is what one occurrence of a field looks like to a user.
type shape uint8

const (
	scalar   shape = iota
	group          // named fields
	wrapper        // only its one child: the levels that Parquet adds around a list or a map
	mapEntry       // a key and a value
)

// field is a node of the schema.
type field struct {
	*parquet.Column
	shape    shape
	children []*field
	scalar   scalarType

	firstLeaf, endLeaf int // the columns of values below it
}

// describe follows the rules for lists and maps in Parquet's LogicalTypes.md,
// those for old writers included.
func (f *File) describe(column *parquet.Column, parent *field) *field {
	d := &field{Column: column, firstLeaf: f.leaves}
	if column.Leaf() {
		f.leaves++
		d.scalar, d.endLeaf = scalarTypeOf(column.Type()), f.leaves
		return d
	}
	children := column.Columns()
	inWrapper := parent != nil && parent.shape == wrapper && !parent.Repeated()
	switch {
	case parent == nil:
		d.shape = group
	case inWrapper && is[*format.MapType](parent) && len(children) == 2 && children[0].Leaf() && !children[0].Repeated():
		d.shape = mapEntry
	case inWrapper && is[*format.ListType](parent) && len(children) == 1 && !children[0].Repeated() &&
		column.Name() != "array" && column.Name() != parent.Name()+"_tuple":
		d.shape = wrapper
	case (is[*format.ListType](d) || is[*format.MapType](d)) && len(children) == 1 && children[0].Repeated():
		d.shape = wrapper
	default:
		d.shape = group
	}
	for _, child := range children {
		d.children = append(d.children, f.describe(child, d))
	}
	d.endLeaf = f.leaves
	return d
}

func is[T format.LogicalTypeValue](d *field) bool {
	_, ok := annotation(d.Type()).(T)
	return ok
}

func annotation(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func (d *field) childNames() []string {
	names := make([]string, len(d.children))
	for i, child := range d.children {
		names[i] = child.Name()
	}
	return names
}

// selection is where a path leads.
type selection struct {
	*field
	// In a map, only the entries count whose value in mapKeys is mapKey.
	mapKeys *field
	mapKey  string
}

// follow finds a dotted path below d. Names may hold dots themselves, and the
// whole of a path is tried as one name first.
func (d *field) follow(path string) (selection, bool) {
	for _, child := range d.children {
		if child.Name() == path {
			return selection{field: child.unwrap()}, true
		}
	}
	for _, child := range d.children {
		if rest, ok := strings.CutPrefix(path, child.Name()+"."); ok {
			if found, ok := child.follow(rest); ok {
				return found, true
			}
		}
	}
	switch d.shape {
	case wrapper:
		return d.children[0].follow(path)
	case mapEntry:
		if keys, values := d.children[0], d.children[1]; values.Leaf() && !values.Repeated() {
			return selection{values, keys, path}, true
		}
	}
	return selection{}, false
}

// unwrap goes from a list to its elements.
func (d *field) unwrap() *field {
	for d.shape == wrapper {
		d = d.children[0]
	}
	return d
}
