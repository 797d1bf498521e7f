package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/format"
)

// A VARIANT is a group of these fields. The last may be left out, and so may the
// second if the last is there.
const (
	// metadataName has the names of the members of the row's objects.
	metadataName = "metadata"
	// valueName has a value in the encoding of variant_value.go, or those members
	// of an object that have no columns.
	valueName = "value"
	// typedValueName has a value that is shredded into columns: a scalar, a list
	// or an object. Each element or member is again a value and a typed value.
	typedValueName = "typed_value"
)

// hasVariantFields reports whether a group's fields are those of a variant.
func (d *field) hasVariantFields() bool {
	metadata := d.child(metadataName)
	return metadata.isBinary() && metadata.MaxDefinition == d.MaxDefinition && d.isShredded(1)
}

func (d *field) isBinary() bool {
	return d != nil && d.shape == scalar && !d.repeated && d.Type.Kind == format.ByteArray && d.scalar.key == Bytes
}

// isShredded reports whether a group has a value, a typed value or both, and so many other fields.
func (d *field) isShredded(otherFields int) bool {
	value, typed := d.child(valueName), d.child(typedValueName)
	fields := 0
	if value != nil {
		fields++
	}
	if typed != nil {
		fields++
	}
	if d.shape != group || fields == 0 || len(d.children) != fields+otherFields {
		return false
	}
	return (value == nil || value.isBinary()) && (typed == nil || typed.isTypedValue())
}

func (d *field) isTypedValue() bool {
	switch {
	case d.repeated:
		return false
	case d.shape == scalar:
		return true
	case d.shape == wrapper:
		level := d.children[0]
		return level.shape == wrapper && level.children[0].isShredded(0)
	}
	for _, member := range d.children {
		if member.repeated || !member.isShredded(0) {
			return false
		}
	}
	return d.shape == group
}

// markShredded sets the shape of the elements and members below a variant.
func markShredded(d *field) {
	typed := d.child(typedValueName)
	if typed == nil {
		return
	}
	parts := typed.children
	if typed.shape == wrapper {
		parts = typed.children[0].children
	}
	for _, part := range parts {
		part.shape = shredded
		markShredded(part)
	}
}

// childNode returns the child of that name, or nil.
func (n *node) childNode(name string) *node {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

// has reports whether the row has a child of that name.
func (n *node) has(name string) (bool, error) {
	child := n.childNode(name)
	if child == nil {
		return false, nil
	}
	return child.isPresent()
}

func (w *walker) variant(n *node) error {
	metadata, err := w.take(n.childNode(metadataName))
	if err != nil {
		return err
	}
	w.names, err = parseVariantNames(metadata)
	if err != nil {
		return err
	}
	return w.shredded(n)
}

// shredded visits the one value that a value and a typed value make together.
func (w *walker) shredded(n *node) error {
	encoded, err := w.takeEncoded(n.childNode(valueName))
	if err != nil {
		return err
	}
	typed := n.childNode(typedValueName)
	isTyped, err := n.has(typedValueName)
	switch {
	case err != nil:
		return err
	case isTyped && typed.shape == group:
		return w.shreddedObject(typed, encoded)
	case isTyped && len(encoded) > 0 && !isVariantNull(encoded):
		return errors.New("a variant has two values")
	case isTyped:
		return w.occurrence(typed)
	}

	if typed != nil {
		if err := w.passOver(typed); err != nil {
			return err
		}
	}
	if len(encoded) == 0 {
		w.visitor.null()
		return nil
	}
	return w.variantValue(encoded, 0)
}

// takeEncoded returns the next value of a column that may be missing or null, and then gives nothing.
func (w *walker) takeEncoded(n *node) ([]byte, error) {
	if n == nil {
		return nil, nil
	}
	value, _, err := n.readers[0].Take()
	if err != nil {
		return nil, err
	}
	return value, w.count(1)
}

// shreddedObject visits the members that have columns, and then those of the encoded object.
func (w *walker) shreddedObject(typed *node, encoded []byte) error {
	w.visitor.begin('{')
	for _, member := range typed.children {
		if err := w.shreddedMember(member); err != nil {
			return err
		}
	}
	if len(encoded) > 0 && !isVariantNull(encoded) {
		if err := w.variantMembers(encoded, 0); err != nil {
			return err
		}
	}
	w.visitor.end('}')
	return nil
}

// shreddedMember visits a member, unless this row's object lacks it.
func (w *walker) shreddedMember(n *node) error {
	hasValue, valueErr := n.has(valueName)
	hasTyped, typedErr := n.has(typedValueName)
	if err := errors.Join(valueErr, typedErr); err != nil {
		return err
	}
	if !hasValue && !hasTyped {
		return w.passOver(n)
	}
	if err := w.visitor.name(n.member); err != nil {
		return err
	}
	return w.shredded(n)
}
