package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/encoding"
)

// These are far above any real decimal's, and keep a small file from asking for
// gigabytes of zeros or hours of division.
const (
	maxScale        = 1000 // past it, the annotation is ignored
	maxDecimalBytes = 512
)

// scalarType is how to spell the values of one column, which come as an encoding.Decoder gives them.
type scalarType struct {
	key  KeyType
	kind format.Type

	unsigned bool
	scale    int           // a decimal's digits after the point
	unit     time.Duration // of a time or a timestamp
	local    bool          // a timestamp has no zone
	json     bool          // text that a path may lead into
}

var (
	stringType  = scalarType{key: Text, kind: format.ByteArray}
	binaryType  = scalarType{key: Bytes, kind: format.ByteArray}
	booleanType = scalarType{key: Text, kind: format.Boolean}
)

func booleanValue(b bool) []byte {
	if b {
		return []byte{1}
	}
	return []byte{0}
}

// scalarTypeOf ignores an annotation that does not fit the physical type.
func scalarTypeOf(physical encoding.Type, annotation format.LogicalTypeValue) scalarType {
	var t scalarType
	switch physical.Kind {
	case format.Boolean:
		t = booleanType
	case format.Float:
		t = scalarType{key: Float}
	case format.Double:
		t = scalarType{key: Double}
	case format.Int96:
		t = scalarType{key: Timestamp, local: true}
	case format.Int32, format.Int64:
		t = integerType(annotation)
	default:
		t = bytesType(physical.WidthBytes, annotation)
	}
	t.kind = physical.Kind
	return t
}

func integerType(annotation format.LogicalTypeValue) scalarType {
	switch logical := annotation.(type) {
	case *format.IntType:
		return scalarType{key: Number, unsigned: !logical.IsSigned}
	case *format.DecimalType:
		if logical.Scale >= 0 && logical.Scale <= maxScale {
			return scalarType{key: Number, scale: int(logical.Scale)}
		}
	case *format.DateType:
		return scalarType{key: Date}
	case *format.TimeType:
		if logical.Unit.Value != nil {
			return scalarType{key: Time, unit: logical.Unit.Value.Duration()}
		}
	case *format.TimestampType:
		if logical.Unit.Value != nil {
			return scalarType{key: Timestamp, unit: logical.Unit.Value.Duration(), local: !logical.IsAdjustedToUTC}
		}
	case *format.NullType: // it has no values, so any key may be asked of it
		return scalarType{key: Text}
	}
	return scalarType{key: Number}
}

func bytesType(widthBytes int, annotation format.LogicalTypeValue) scalarType {
	switch logical := annotation.(type) {
	case *format.StringType, *format.EnumType:
		return scalarType{key: Text}
	case *format.JsonType:
		return scalarType{key: Text, json: true}
	case *format.DecimalType:
		if logical.Scale >= 0 && logical.Scale <= maxScale {
			return scalarType{key: Number, scale: int(logical.Scale)}
		}
	case *format.UUIDType:
		if widthBytes == 16 {
			return scalarType{key: UUID}
		}
	case *format.Float16Type:
		if widthBytes == 2 {
			return scalarType{key: Float}
		}
	}
	return scalarType{key: Bytes}
}

// isString reports whether a value is its own text.
func (t *scalarType) isString() bool {
	return t.key == Bytes || t.key == Text && t.kind != format.Boolean
}

func (t *scalarType) isFloat() bool { return t.key == Float || t.key == Double }

// checkLength refuses a value that would take a row past its limit, of which usedBytes are taken.
func (t *scalarType) checkLength(value []byte, usedBytes int) error {
	switch {
	case len(value) > maxRowBytes-usedBytes:
		return errLongRow
	case len(value) > maxDecimalBytes && t.key == Number:
		return fault.Invalid("a decimal is longer than the limit of %d bytes", maxDecimalBytes)
	}
	return nil
}

// appendKey spells a value as a key. A float that is not a finite number is none:
// NaN is how pandas says null.
func (t *scalarType) appendKey(dst, value []byte) (key []byte, isKey bool) {
	if !t.isFloat() {
		return t.appendText(dst, value), true
	}
	f, bits := floatOf(value)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, false
	}
	return appendFloatKey(dst, f, bits), true
}

// appendText spells a value without quotes: as a key, or as the name of a map's entry.
func (t *scalarType) appendText(dst, value []byte) []byte {
	switch {
	case t.isString():
		return append(dst, value...)
	case t.kind == format.Boolean:
		return strconv.AppendBool(dst, value[0] != 0)
	case t.isFloat():
		f, bits := floatOf(value)
		return appendFloatKey(dst, f, bits)
	case t.key == Number && t.scale == 0:
		return t.appendInteger(dst, value)
	case t.key == Number:
		// The point stops the first trim, so it stays within this number.
		dst = bytes.TrimRight(t.appendDecimal(dst, value), "0")
		return bytes.TrimSuffix(dst, []byte("."))
	case t.key == UUID:
		return appendUUID(dst, value)
	case t.key == Date:
		return time.Unix(signed(value)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case t.key == Time:
		return t.instant(value).AppendFormat(dst, timeLayout)
	default:
		return t.instant(value).AppendFormat(dst, timestampLayout)
	}
}

// appendJSON spells a value that is not a string.
func (t *scalarType) appendJSON(dst, value []byte) []byte {
	switch {
	case t.kind == format.Boolean:
		return t.appendText(dst, value)
	case t.isFloat():
		f, bits := floatOf(value)
		return appendFloatJSON(dst, f, bits)
	case t.key == Number:
		return t.appendDecimal(dst, value)
	}

	dst = append(dst, '"')
	if t.local {
		dst = t.instant(value).AppendFormat(dst, localLayout)
	} else {
		dst = t.appendText(dst, value)
	}
	return append(dst, '"')
}

// signed decodes a little-endian integer of 1, 2, 4 or 8 bytes.
func signed(value []byte) int64 {
	switch len(value) {
	case 8:
		return int64(binary.LittleEndian.Uint64(value))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(value)))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(value)))
	default:
		return int64(int8(value[0]))
	}
}

const secondsPerDay = 24 * 60 * 60

func (t *scalarType) instant(value []byte) time.Time {
	if t.kind == format.Int96 { // the old form: nanoseconds into a Julian day
		const julianEpoch = 2440588
		days := signed(value[8:]) - julianEpoch
		return time.Unix(days*secondsPerDay, signed(value[:8])).UTC()
	}
	n := signed(value)
	perSecond := int64(time.Second / t.unit)
	return time.Unix(n/perSecond, n%perSecond*int64(t.unit)).UTC()
}

// appendInteger spells an integer, or a decimal without its point.
func (t *scalarType) appendInteger(dst, value []byte) []byte {
	switch {
	case t.kind == format.ByteArray, t.kind == format.FixedLenByteArray: // big-endian two's complement
		n := new(big.Int).SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		return n.Append(dst, 10)
	case !t.unsigned:
		return strconv.AppendInt(dst, signed(value), 10)
	case t.kind == format.Int32:
		return strconv.AppendUint(dst, uint64(uint32(signed(value))), 10)
	default:
		return strconv.AppendUint(dst, uint64(signed(value)), 10)
	}
}

// appendDecimal spells a number with all the digits of its scale.
func (t *scalarType) appendDecimal(dst, value []byte) []byte {
	first := len(dst)
	dst = t.appendInteger(dst, value)
	if t.scale == 0 {
		return dst
	}
	if dst[first] == '-' {
		first++
	}
	if zeros := t.scale + 1 - (len(dst) - first); zeros > 0 {
		dst = slices.Insert(dst, first, bytes.Repeat([]byte("0"), zeros)...)
	}
	return slices.Insert(dst, len(dst)-t.scale, '.')
}

func appendUUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, digits := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), digits)
	}
	return dst
}

// floatOf decodes a float, and gives the precision that strconv needs to spell it.
func floatOf(value []byte) (f float64, bits int) {
	switch len(value) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(value)), 64
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value))), 32
	default:
		return halfFloat(binary.LittleEndian.Uint16(value)), 32
	}
}

// appendFloatKey spells a float in the fewest digits that give it back, so that 1003.0 is 1003.
func appendFloatKey(dst []byte, f float64, bits int) []byte {
	if f == 0 { // or its negative
		return append(dst, '0')
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// appendFloatJSON quotes what JSON has no number for.
func appendFloatJSON(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f), math.IsInf(f, 0):
		return strconv.AppendQuote(dst, strconv.FormatFloat(f, 'g', -1, bits))
	case size != 0 && size < 1e-6, size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

// halfFloat decodes IEEE 754's binary16.
func halfFloat(bits uint16) float64 {
	sign := 1 - 2*float64(bits>>15)
	exponent := int(bits >> 10 & 0x1f)
	fraction := float64(bits & 0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	default:
		return math.NaN()
	}
}
