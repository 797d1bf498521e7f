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
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/jsonstring"
)

// maxScale is far above any real decimal's, and keeps a damaged footer from
// asking for gigabytes of zeros. Past it, the annotation is ignored.
const maxScale = 1000

// scalarType is how to spell the values of one column.
type scalarType struct {
	key      KeyType // zero for a type that cannot be a key
	unsigned bool
	scale    int           // a decimal's digits after the point
	unit     time.Duration // of a time or a timestamp
	local    bool          // a timestamp has no zone
	half     bool          // a 16-bit float
}

func scalarTypeOf(t parquet.Type) scalarType {
	switch logical := annotation(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return scalarType{key: Text}
	case *format.NullType: // it has no values, so any type will do
		return scalarType{key: Text}
	case *format.UUIDType:
		return scalarType{key: UUID}
	case *format.IntType:
		return scalarType{key: Number, unsigned: !logical.IsSigned}
	case *format.DecimalType:
		if logical.Scale >= 0 && logical.Scale <= maxScale {
			return scalarType{key: Number, scale: int(logical.Scale)}
		}
	case *format.DateType:
		return scalarType{key: Date}
	case *format.TimeType:
		return scalarType{key: Time, unit: logical.Unit.Value.Duration()}
	case *format.TimestampType:
		return scalarType{key: Timestamp, unit: logical.Unit.Value.Duration(), local: !logical.IsAdjustedToUTC}
	case *format.Float16Type:
		return scalarType{half: true}
	}
	switch t.Kind() {
	case parquet.Int32, parquet.Int64:
		return scalarType{key: Number}
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return scalarType{key: Bytes}
	default:
		return scalarType{}
	}
}

// appendKey spells a value that is not null, of a type that can be a key.
func (t *scalarType) appendKey(dst []byte, v parquet.Value) []byte {
	switch t.key {
	case Number:
		if t.scale == 0 {
			return t.appendInteger(dst, v)
		}
		// The point stops the first trim, so it stays within this number.
		dst = bytes.TrimRight(t.appendDecimal(dst, v), "0")
		return bytes.TrimSuffix(dst, []byte("."))
	case UUID:
		return appendUUID(dst, v.ByteArray())
	case Date:
		return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case Time:
		return t.instant(v).AppendFormat(dst, timeLayout)
	case Timestamp:
		return t.instant(v).AppendFormat(dst, timestampLayout)
	default:
		return append(dst, v.ByteArray()...)
	}
}

// appendJSON spells a value that is not null.
func (t *scalarType) appendJSON(dst []byte, v parquet.Value) []byte {
	switch {
	case t.key == Number:
		return t.appendDecimal(dst, v)
	case t.key == Text, t.key == Bytes:
		if utf8.Valid(v.ByteArray()) {
			return jsonstring.Append(dst, v.ByteArray())
		}
		dst = append(dst, `"0x`...)
		dst = hex.AppendEncode(dst, v.ByteArray())
		return append(dst, '"')
	case t.local:
		return appendLocalTime(dst, t.instant(v))
	case t.key != 0:
		dst = append(dst, '"')
		dst = t.appendKey(dst, v)
		return append(dst, '"')
	case t.half:
		return appendFloat(dst, halfFloat(binary.LittleEndian.Uint16(v.ByteArray())), 32)
	case v.Kind() == parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case v.Kind() == parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	case v.Kind() == parquet.Int96:
		return appendLocalTime(dst, int96Time(v))
	default:
		return strconv.AppendBool(dst, v.Boolean())
	}
}

const secondsPerDay = 24 * 60 * 60

// appendLocalTime appends a JSON string of a time without a zone.
func appendLocalTime(dst []byte, at time.Time) []byte {
	dst = append(dst, '"')
	dst = at.AppendFormat(dst, localLayout)
	return append(dst, '"')
}

// int96Time decodes the old form of a timestamp: nanoseconds into a Julian day.
func int96Time(v parquet.Value) time.Time {
	const julianEpoch = 2440588
	words := v.Int96()
	days := int64(words[2]) - julianEpoch
	nanoseconds := int64(words[1])<<32 | int64(words[0])
	return time.Unix(days*secondsPerDay, nanoseconds).UTC()
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func (t *scalarType) instant(v parquet.Value) time.Time {
	n := signed(v)
	perSecond := int64(time.Second / t.unit)
	return time.Unix(n/perSecond, n%perSecond*int64(t.unit)).UTC()
}

// appendInteger spells an integer, or a decimal without its point.
func (t *scalarType) appendInteger(dst []byte, v parquet.Value) []byte {
	kind := v.Kind()
	switch {
	case kind == parquet.ByteArray, kind == parquet.FixedLenByteArray:
		raw := v.ByteArray() // big-endian two's complement
		n := new(big.Int).SetBytes(raw)
		if len(raw) > 0 && raw[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		return n.Append(dst, 10)
	case !t.unsigned:
		return strconv.AppendInt(dst, signed(v), 10)
	case kind == parquet.Int32:
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	default:
		return strconv.AppendUint(dst, v.Uint64(), 10)
	}
}

// appendDecimal spells a number with all the digits of its scale.
func (t *scalarType) appendDecimal(dst []byte, v parquet.Value) []byte {
	first := len(dst)
	dst = t.appendInteger(dst, v)
	if t.scale == 0 {
		return dst
	}
	if dst[first] == '-' {
		first++
	}
	for len(dst)-first <= t.scale {
		dst = slices.Insert(dst, first, '0')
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

// appendFloat quotes what JSON has no number for.
func appendFloat(dst []byte, f float64, bits int) []byte {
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
