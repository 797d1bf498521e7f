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
		d.endLeaf = f.leaves
		d.scalar = scalarTypeOf(column.Type())
		return d
	}

	d.shape = shapeOf(d, parent)
	for _, child := range column.Columns() {
		d.children = append(d.children, f.describe(child, d))
	}
	d.endLeaf = f.leaves
	return d
}

// shapeOf returns the shape of a field that has fields below it.
func shapeOf(d, parent *field) shape {
	if parent == nil {
		return group
	}
	children := d.Columns()
	hasOneChild := len(children) == 1

	// A list or a map has a repeated level just below it.
	if parent.shape == wrapper && !parent.Repeated() {
		isPair := len(children) == 2 && children[0].Leaf() && !children[0].Repeated()
		if is[*format.MapType](parent) && isPair {
			return mapEntry
		}
		// Old writers gave these names to a level that is the element itself.
		isElement := d.Name() == "array" || d.Name() == parent.Name()+"_tuple"
		if is[*format.ListType](parent) && hasOneChild && !children[0].Repeated() && !isElement {
			return wrapper
		}
	}

	isCollection := is[*format.ListType](d) || is[*format.MapType](d)
	if isCollection && hasOneChild && children[0].Repeated() {
		return wrapper
	}
	return group
}

// is reports whether a field is annotated with the logical type T.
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
			return selection{field: values, mapKeys: keys, mapKey: path}, true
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
