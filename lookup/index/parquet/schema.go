package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/chunk"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/encoding"
)

// shape is what one occurrence of a field looks like to a user.
type shape uint8

const (
	scalar   shape = iota
	group          // named fields
	wrapper        // only its one child: the levels that Parquet adds around a list or a map
	mapEntry       // a key and a value
	variant        // a value of any type, in the fields that variant.go describes
	shredded       // a member or an element of a variant that has columns of its own
)

// field is a node of the schema.
type field struct {
	name     string
	member   []byte // the name in a row's JSON, which no sibling shares
	shape    shape
	repeated bool
	children []*field

	// Column has the field's levels, and a leaf's physical type.
	chunk.Column
	leaf   int // of a scalar: its position among the chunks of a row group
	scalar scalarType
}

// maxSchemaDepth keeps a level within a byte.
const maxSchemaDepth = 255

// schemaReader builds the tree of fields from the footer's list of them.
type schemaReader struct {
	elements []format.SchemaElement // those that are left
	leaves   int
}

// describe returns the root of a schema, and how many leaves it has.
func describe(elements []format.SchemaElement) (root *field, leaves int, err error) {
	if len(elements) == 0 {
		return nil, 0, errors.New("the footer has no schema")
	}
	s := schemaReader{elements: elements[1:]}
	root = &field{shape: group}
	if err := s.readChildren(root, elements[0].NumChildren.V, 0); err != nil {
		return nil, 0, err
	}
	if len(s.elements) > 0 {
		return nil, 0, errors.New("the schema has fields outside its root")
	}
	return root, s.leaves, nil
}

func (s *schemaReader) readChildren(parent *field, count int32, depth int) error {
	if count > 0 && depth == maxSchemaDepth {
		return fault.Invalid("the Parquet schema is nested deeper than the limit of %d", maxSchemaDepth)
	}
	for range count {
		child, err := s.readField(parent, depth+1)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	for i, member := range jsonstring.MemberNames(parent.childNames()) {
		parent.children[i].member = []byte(member)
	}
	return nil
}

func (s *schemaReader) readField(parent *field, depth int) (*field, error) {
	if len(s.elements) == 0 {
		return nil, errors.New("the schema lacks fields that it claims")
	}
	element := &s.elements[0]
	s.elements = s.elements[1:]

	d := &field{name: element.Name, repeated: element.RepetitionType.V == format.Repeated}
	d.MaxRepetition = parent.MaxRepetition
	d.MaxDefinition = parent.MaxDefinition
	if d.repeated {
		d.MaxRepetition++
	}
	if element.RepetitionType.V != format.Required {
		d.MaxDefinition++
	}

	if element.NumChildren.V == 0 && element.Type.Valid {
		return d, s.describeLeaf(d, element)
	}
	if err := s.readChildren(d, element.NumChildren.V, depth); err != nil {
		return nil, err
	}
	d.settleShape(annotationOf(element))
	return d, nil
}

func (s *schemaReader) describeLeaf(d *field, element *format.SchemaElement) error {
	physical, err := encoding.NewType(element.Type.V, int(element.TypeLength.V))
	if err != nil {
		return fmt.Errorf("the column %q: %w", d.name, err)
	}
	d.Type = physical
	d.scalar = scalarTypeOf(physical, annotationOf(element))
	d.leaf = s.leaves
	s.leaves++
	return nil
}

// settleShape sets the shape of a field that has fields below it, and corrects
// that of the repeated level of a list or a map. It follows the rules in
// Parquet's LogicalTypes.md, those for old writers included.
func (d *field) settleShape(annotation format.LogicalTypeValue) {
	d.shape = group
	_, isList := annotation.(*format.ListType)
	_, isMap := annotation.(*format.MapType)
	_, isVariant := annotation.(*format.VariantType)

	if d.hasVariantFields() && (isVariant || d.child(typedValueName) != nil) {
		d.shape = variant
		markShredded(d)
		return
	}
	if !isList && !isMap || len(d.children) != 1 || !d.children[0].repeated {
		return
	}

	d.shape = wrapper
	level := d.children[0]
	inner := level.children
	// Old writers gave these names to a level that is the element itself.
	isElement := level.name == "array" || level.name == d.name+"_tuple"
	switch {
	case level.shape != group:
	case isMap && len(inner) == 2 && inner[0].shape == scalar && !inner[0].repeated:
		level.shape = mapEntry
	case isList && len(inner) == 1 && !inner[0].repeated && !isElement:
		level.shape = wrapper
	}
}

// annotationOf returns a field's logical type, or nil. Older writers give only a converted type.
func annotationOf(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}

	millis := format.TimeUnit{Value: &format.MilliSeconds{}}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch element.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	default:
		return nil
	}
}

// child returns the first child of that name, or nil.
func (d *field) child(name string) *field {
	for _, child := range d.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (d *field) childNames() []string {
	names := make([]string, len(d.children))
	for i, child := range d.children {
		names[i] = child.name
	}
	return names
}
