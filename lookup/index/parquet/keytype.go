package parquet

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/skipstone/skipstone/internal/enum"
)

// KeyType says how a column's values are spelled as keys.
type KeyType uint8

// The types, and the spelling of each.
const (
	Text      KeyType = iota + 1 // strings, enums and JSON, never normalised
	Bytes                        // binary, as it is
	Number                       // integers and decimals of any width and scale: -42, 1.5
	UUID                         // 123e4567-e89b-12d3-a456-426614174000
	Date                         // 2024-02-29
	Time                         // 13:05:00.25
	Timestamp                    // 2024-02-29T13:05:00.25Z; one without a zone counts as UTC
	Float                        // of 16 or 32 bits, in the fewest digits that give it back: 1003, 0.1
	Double                       // likewise, of 64 bits
)

var keyTypes = enum.Names[KeyType]{
	What:    "key type",
	ByValue: []string{"", "text", "bytes", "number", "uuid", "date", "time", "timestamp", "float", "double"},
}

// String returns the type's lower-case name.
func (t KeyType) String() string { return keyTypes.String(t) }

// MarshalText gives the type's lower-case name, which a host can store.
func (t KeyType) MarshalText() ([]byte, error) { return keyTypes.Marshal(t) }

// UnmarshalText sets the type from its lower-case name.
func (t *KeyType) UnmarshalText(text []byte) error { return keyTypes.Unmarshal(t, text) }

const (
	timeLayout      = "15:04:05.999999999"
	localLayout     = "2006-01-02T" + timeLayout
	timestampLayout = time.RFC3339Nano
)

// AppendKey appends the key that a column of this type has for what a person typed, as
// AppendParsed does. What the type cannot parse is appended as it is.
func (t KeyType) AppendKey(dst, typed []byte) []byte {
	if key, ok := t.AppendParsed(dst, typed); ok {
		return key
	}
	return append(dst, typed...)
}

// AppendParsed appends the key that a column of this type has for what a person typed:
// 7 for 007, or a UUID in lower case. A UUID may also be given as its 16 bytes, or as those in
// hexadecimal after 0x. It returns false if no value of the type is typed so.
func (t KeyType) AppendParsed(dst, typed []byte) ([]byte, bool) {
	switch t {
	case Text, Bytes:
		return append(dst, typed...), true
	case Number:
		return appendNumber(dst, typed)
	case Float:
		return appendNearestFloat(dst, typed, 32)
	case Double:
		return appendNearestFloat(dst, typed, 64)
	case UUID:
		if len(typed) == len(uuid.UUID{}) {
			return appendUUID(dst, typed), true
		}
		if id, err := uuid.ParseBytes(bytes.TrimPrefix(typed, []byte("0x"))); err == nil {
			return appendUUID(dst, id[:]), true
		}
	case Date:
		if at, ok := parseTimestamp(typed); ok && at.Equal(at.Truncate(24*time.Hour)) {
			return at.AppendFormat(dst, time.DateOnly), true
		}
	case Time:
		if at, ok := parseTime(string(typed), time.TimeOnly, "15:04"); ok {
			return at.AppendFormat(dst, timeLayout), true
		}
	case Timestamp:
		if at, ok := parseTimestamp(typed); ok {
			return at.AppendFormat(dst, timestampLayout), true
		}
	}
	return dst, false
}

// appendNumber spells a decimal number without a plus sign, a minus before
// zero, or zeros that say nothing.
func appendNumber(dst, text []byte) ([]byte, bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	if len(whole)+len(fraction) == 0 || bytes.ContainsFunc(whole, notDigit) || bytes.ContainsFunc(fraction, notDigit) {
		return dst, false
	}

	whole = bytes.TrimLeft(whole, "0")
	fraction = bytes.TrimRight(fraction, "0")
	if negative && len(whole)+len(fraction) > 0 {
		dst = append(dst, '-')
	}
	dst = append(dst, whole...)
	if len(whole) == 0 {
		dst = append(dst, '0')
	}
	if len(fraction) > 0 {
		dst = append(dst, '.')
		dst = append(dst, fraction...)
	}
	return dst, true
}

// appendNearestFloat spells the float that a writer makes of a number. So an ID with
// more digits than a float holds still finds its row.
func appendNearestFloat(dst, text []byte, bits int) ([]byte, bool) {
	isDecimal := len(bytes.Trim(text, "0123456789.eE+-")) == 0
	f, err := strconv.ParseFloat(string(text), bits)
	if !isDecimal || err != nil {
		return dst, false
	}
	return appendFloatKey(dst, f, bits), true
}

// parseTimestamp reads RFC 3339, and the forms that SQL and Go print: with a space for the T,
// with one before the zone, and with UTC by name.
func parseTimestamp(typed []byte) (time.Time, bool) {
	if len(typed) < len(time.DateOnly) || typed[len("2006")] != '-' {
		return time.Time{}, false
	}
	text := strings.ToUpper(string(typed))
	text = strings.TrimSuffix(text, " UTC")
	text = strings.TrimSuffix(text, " GMT")
	text = strings.Replace(text, " ", "T", 1)
	text = strings.Replace(text, " ", "", 1)
	return parseTime(text,
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700 MST",
		"2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04", time.DateOnly)
}

func parseTime(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}
