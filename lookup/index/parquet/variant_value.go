package parquet

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/fault"
)

// The encoding of a variant is in Parquet's VariantEncoding.md. The low two bits
// of a value's first byte are its basic type, and the other six its header:
//
//	0 primitive     the header is its type; its bytes follow
//	1 short string  the header is its length
//	2 object        a count, the index of each member's name, offsets, the values
//	3 array         a count, offsets, the values
//
// Numbers are little-endian, in widths that the header gives. It is walked in
// place: parquet-go's decoder builds a tree, whose size has no bound.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

// maxDocumentDepth limits the nesting of a variant or of JSON text.
const maxDocumentDepth = 10_000

var (
	errVariant      = errors.New("a variant's bytes are not valid")
	errDeepDocument = fault.Invalid("a value is nested deeper than the limit of %d", maxDocumentDepth)
)

// numbers is little-endian numbers of one width, from 1 to 4 bytes.
type numbers struct {
	data       []byte
	widthBytes int
}

// cutNumbers takes count numbers from the start of data.
func cutNumbers(data []byte, count uint64, widthBytes int) (n numbers, rest []byte, ok bool) {
	sizeBytes := count * uint64(widthBytes)
	if sizeBytes > uint64(len(data)) {
		return numbers{}, nil, false
	}
	return numbers{data: data[:sizeBytes], widthBytes: widthBytes}, data[sizeBytes:], true
}

func cutNumber(data []byte, widthBytes int) (number uint64, rest []byte, ok bool) {
	n, rest, ok := cutNumbers(data, 1, widthBytes)
	if !ok {
		return 0, nil, false
	}
	return n.at(0), rest, true
}

func (n numbers) at(i uint64) (number uint64) {
	for place, b := range n.data[i*uint64(n.widthBytes):][:n.widthBytes] {
		number |= uint64(b) << (8 * place)
	}
	return number
}

// variantNames is a variant's metadata: a header, a count, offsets, and the names.
type variantNames struct {
	count   uint64
	offsets numbers
	text    []byte
}

func parseVariantNames(metadata []byte) (variantNames, error) {
	if len(metadata) == 0 {
		return variantNames{}, errVariant
	}
	if version := metadata[0] & 0xf; version != 1 {
		return variantNames{}, fmt.Errorf("%w: version %d of VARIANT", errors.ErrUnsupported, version)
	}
	widthBytes := int(metadata[0]>>6) + 1
	count, rest, ok := cutNumber(metadata[1:], widthBytes)
	if !ok {
		return variantNames{}, errVariant
	}
	offsets, text, ok := cutNumbers(rest, count+1, widthBytes)
	if !ok && count > 0 {
		return variantNames{}, errVariant
	}
	return variantNames{count: count, offsets: offsets, text: text}, nil
}

func (n variantNames) at(i uint64) ([]byte, bool) {
	if i >= n.count {
		return nil, false
	}
	start, end := n.offsets.at(i), n.offsets.at(i+1)
	if start > end || end > uint64(len(n.text)) {
		return nil, false
	}
	return n.text[start:end], true
}

func isVariantNull(encoded []byte) bool { return encoded[0] == 0 }

// variantValue visits the value at the start of encoded.
func (w *walker) variantValue(encoded []byte, depth int) error {
	switch {
	case len(encoded) == 0:
		return errVariant
	case depth > maxDocumentDepth:
		return errDeepDocument
	}
	if err := w.count(1); err != nil {
		return err
	}

	header, body := encoded[0]>>2, encoded[1:]
	switch encoded[0] & 3 {
	case basicPrimitive:
		return w.variantPrimitive(header, body)
	case basicShortString:
		return w.variantScalar(&stringType, body, uint64(header))
	case basicArray:
		return w.variantArray(header, body, depth)
	}
	w.visitor.begin('{')
	if err := w.variantMembers(encoded, depth); err != nil {
		return err
	}
	w.visitor.end('}')
	return nil
}

// container is the elements of an array, or the members of an object.
type container struct {
	count          uint64
	names, offsets numbers
	values         []byte
}

// parseContainer takes a nameBytes of 0 for an array.
func parseContainer(body []byte, isLarge bool, nameBytes, offsetBytes int) (container, error) {
	countBytes := 1
	if isLarge {
		countBytes = 4
	}
	count, body, hasCount := cutNumber(body, countBytes)
	names, body, hasNames := cutNumbers(body, count, nameBytes)
	offsets, body, hasOffsets := cutNumbers(body, count+1, offsetBytes)
	if !hasCount || !hasNames || !hasOffsets || offsets.at(count) > uint64(len(body)) {
		return container{}, errVariant
	}
	return container{count: count, names: names, offsets: offsets, values: body[:offsets.at(count)]}, nil
}

// from returns the bytes that start with one value. They are empty if its offset is not valid.
func (c container) from(i uint64) []byte {
	return c.values[min(c.offsets.at(i), uint64(len(c.values))):]
}

func (w *walker) variantArray(header byte, body []byte, depth int) error {
	elements, err := parseContainer(body, header>>2&1 == 1, 0, int(header&3)+1)
	if err != nil {
		return err
	}
	w.visitor.begin('[')
	for i := range elements.count {
		if err := w.variantValue(elements.from(i), depth+1); err != nil {
			return err
		}
	}
	w.visitor.end(']')
	return nil
}

// variantMembers visits the members of an object, without its brackets.
func (w *walker) variantMembers(encoded []byte, depth int) error {
	if encoded[0]&3 != basicObject {
		return errVariant
	}
	header := encoded[0] >> 2
	members, err := parseContainer(encoded[1:], header>>4&1 == 1, int(header>>2&3)+1, int(header&3)+1)
	if err != nil {
		return err
	}
	for i := range members.count {
		name, ok := w.names.at(members.names.at(i))
		if !ok {
			return errVariant
		}
		if err := w.visitor.name(name); err != nil {
			return err
		}
		if err := w.variantValue(members.from(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// fixedPrimitives are the primitives that are stored as Parquet stores them, by their type.
var fixedPrimitives = map[byte]*struct {
	scalarType
	sizeBytes uint64
}{
	3:  {scalarType{key: Number, kind: format.Int32}, 1},
	4:  {scalarType{key: Number, kind: format.Int32}, 2},
	5:  {scalarType{key: Number, kind: format.Int32}, 4},
	6:  {scalarType{key: Number, kind: format.Int64}, 8},
	7:  {scalarType{key: Double, kind: format.Double}, 8},
	11: {scalarType{key: Date, kind: format.Int32}, 4},
	12: {scalarType{key: Timestamp, kind: format.Int64, unit: time.Microsecond}, 8},
	13: {scalarType{key: Timestamp, kind: format.Int64, unit: time.Microsecond, local: true}, 8},
	14: {scalarType{key: Float, kind: format.Float}, 4},
	17: {scalarType{key: Time, kind: format.Int64, unit: time.Microsecond}, 8},
	18: {scalarType{key: Timestamp, kind: format.Int64, unit: time.Nanosecond}, 8},
	19: {scalarType{key: Timestamp, kind: format.Int64, unit: time.Nanosecond, local: true}, 8},
	20: {scalarType{key: UUID, kind: format.FixedLenByteArray}, 16},
}

// The other primitives.
const (
	primitiveNull      = 0
	primitiveTrue      = 1
	primitiveFalse     = 2
	primitiveDecimal4  = 8
	primitiveDecimal8  = 9
	primitiveDecimal16 = 10
	primitiveBinary    = 15
	primitiveString    = 16
)

func (w *walker) variantPrimitive(primitive byte, body []byte) error {
	switch primitive {
	case primitiveNull:
		w.visitor.null()
		return nil
	case primitiveTrue, primitiveFalse:
		return w.visitor.value(&booleanType, booleanValue(primitive == primitiveTrue))
	case primitiveDecimal4, primitiveDecimal8, primitiveDecimal16:
		return w.variantDecimal(body, 4<<(primitive-primitiveDecimal4))
	case primitiveBinary:
		return w.variantSized(&binaryType, body)
	case primitiveString:
		return w.variantSized(&stringType, body)
	}

	fixed, known := fixedPrimitives[primitive]
	if !known {
		return fmt.Errorf("%w: the type %d in a VARIANT", errors.ErrUnsupported, primitive)
	}
	return w.variantScalar(&fixed.scalarType, body, fixed.sizeBytes)
}

// variantSized visits bytes that follow their length.
func (w *walker) variantSized(t *scalarType, body []byte) error {
	sizeBytes, rest, ok := cutNumber(body, 4)
	if !ok {
		return errVariant
	}
	return w.variantScalar(t, rest, sizeBytes)
}

func (w *walker) variantScalar(t *scalarType, body []byte, sizeBytes uint64) error {
	if sizeBytes > uint64(len(body)) {
		return errVariant
	}
	return w.visitor.value(t, body[:sizeBytes])
}

// variantDecimal visits a scale and an integer, whose bytes are in the reverse of Parquet's order.
func (w *walker) variantDecimal(body []byte, sizeBytes int) error {
	if len(body) <= sizeBytes {
		return errVariant
	}
	integer := slices.Clone(body[1 : 1+sizeBytes])
	slices.Reverse(integer)
	return w.visitor.value(&scalarType{key: Number, kind: format.FixedLenByteArray, scale: int(body[0])}, integer)
}
