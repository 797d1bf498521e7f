package filter

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// RuleKind is a kind of PrefixRule, by its stored number.
type RuleKind uint8

// The kinds. The zero kind is "not set": it acts as None and is stored as None.
const (
	None      RuleKind = iota + 1 // no prefix
	Fixed                         // a key's first bytes
	Delimiter                     // a key up to its first delimiter, and including it
	Suffix                        // a key without its last bytes
)

// RuleBytes is the length of a stored rule.
const RuleBytes = 3

// PrefixRule says which prefix of each key is in a filter besides the key.
type PrefixRule struct {
	kind  RuleKind
	param int // a length, or the delimiter
}

// NewPrefixRule returns a rule that has yet to be validated.
func NewPrefixRule(kind RuleKind, param int) PrefixRule { return PrefixRule{kind, param} }

// HasPrefixes reports whether the rule adds anything to a filter.
func (r PrefixRule) HasPrefixes() bool { return r.kind > None }

// Validate refuses a rule that cannot be stored.
func (r PrefixRule) Validate() error {
	switch r.kind {
	case Fixed, Suffix:
		if r.param < 1 || r.param > math.MaxUint16 {
			return fault.Invalid("prefix rule %s: the length must be from 1 to %d", r, math.MaxUint16)
		}
	case Delimiter:
		if r.param < 0 || r.param > math.MaxUint8 {
			return fault.Invalid("prefix rule %s: the delimiter must be one byte", r)
		}
	default:
		if r.param != 0 {
			return fault.Invalid("prefix rule none takes no parameter")
		}
	}
	return nil
}

// ParsePrefixRule reads "none", "fixed:LENGTH", "delimiter:BYTE" or
// "suffix:LENGTH". Empty text gives the rule that is not set.
func ParsePrefixRule(text string) (PrefixRule, error) {
	name, param, _ := strings.Cut(text, ":")
	length, lengthErr := strconv.Atoi(param)
	var rule PrefixRule
	switch {
	case text == "": // not set
	case text == "none":
		rule = PrefixRule{None, 0}
	case name == "fixed" && lengthErr == nil:
		rule = PrefixRule{Fixed, length}
	case name == "suffix" && lengthErr == nil:
		rule = PrefixRule{Suffix, length}
	case name == "delimiter" && len(param) == 1:
		rule = PrefixRule{Delimiter, int(param[0])}
	case name == "delimiter":
		digits, isHex := strings.CutPrefix(param, "0x")
		delimiter, err := strconv.ParseUint(digits, 16, 8)
		if !isHex || err != nil {
			return PrefixRule{}, fault.Invalid("prefix rule %q: the delimiter must be one byte, as in delimiter:/ or delimiter:0x00", text)
		}
		rule = PrefixRule{Delimiter, int(delimiter)}
	default:
		return PrefixRule{}, fault.Invalid("prefix rule %q: want none, fixed:LENGTH, delimiter:BYTE or suffix:LENGTH", text)
	}
	if err := rule.Validate(); err != nil {
		return PrefixRule{}, err
	}
	return rule, nil
}

// String returns the rule as the command line takes it, and "" if it is not set.
func (r PrefixRule) String() string {
	switch r.kind {
	case None:
		return "none"
	case Fixed:
		return fmt.Sprintf("fixed:%d", r.param)
	case Suffix:
		return fmt.Sprintf("suffix:%d", r.param)
	case Delimiter:
		if r.param > ' ' && r.param <= '~' {
			return fmt.Sprintf("delimiter:%c", r.param)
		}
		return fmt.Sprintf("delimiter:0x%02x", r.param)
	}
	return ""
}

// MarshalText returns the rule as ParsePrefixRule reads it, or an ErrInvalid if
// it cannot be stored.
func (r PrefixRule) MarshalText() ([]byte, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	return []byte(r.String()), nil
}

// UnmarshalText sets the rule from text such as "fixed:8". An error leaves the
// rule as it was.
func (r *PrefixRule) UnmarshalText(text []byte) error {
	rule, err := ParsePrefixRule(string(text))
	if err != nil {
		return err
	}
	*r = rule
	return nil
}

// AppendRule appends a valid rule in RuleBytes bytes.
func AppendRule(dst []byte, r PrefixRule) []byte {
	kind := max(r.kind, None) // a rule that is not set is stored as None
	dst = append(dst, byte(kind))
	return le.AppendUint16(dst, uint16(r.param))
}

// DecodeRule reads a rule that AppendRule wrote. Its errors name no file.
func DecodeRule(data [RuleBytes]byte) (PrefixRule, error) {
	rule := PrefixRule{RuleKind(data[0]), int(le.Uint16(data[1:]))}
	if rule.kind > Suffix {
		return PrefixRule{}, fault.Newer("", 0, "prefix rule", uint64(rule.kind), uint64(Suffix))
	}
	if rule.kind == 0 || rule.Validate() != nil {
		return PrefixRule{}, fault.Damaged("", 0, "the prefix rule is malformed")
	}
	return rule, nil
}

// prefixDomain keeps a prefix apart from the key with the same bytes, so that
// a lookup of that key does not pass every filter that holds the prefix.
const prefixDomain = 0x7365786966657270 // "prefixes"

func prefixHash(prefix []byte) uint64 { return Mix(Hash(prefix) ^ prefixDomain) }

// KeyHash returns the hash that the rule adds to a filter for key, if any.
func (r PrefixRule) KeyHash(key []byte) (hash uint64, ok bool) {
	var length int
	switch r.kind {
	case Fixed:
		length = r.param
	case Suffix:
		length = len(key) - r.param
	case Delimiter:
		at := bytes.IndexByte(key, byte(r.param))
		if at < 0 {
			return 0, false
		}
		length = at + 1
	default:
		return 0, false
	}
	if length < 0 || length > len(key) {
		return 0, false
	}
	return prefixHash(key[:length]), true
}

// ScanHash returns the one hash that every key of a scan put in a filter built
// under this rule, if there is one. The scan is for the keys that start with
// prefix and, if suffixBytes is above 0, are exactly that much longer.
func (r PrefixRule) ScanHash(prefix []byte, suffixBytes int) (hash uint64, covered bool) {
	if r.kind != Suffix {
		// These rules read a key from its start, so longer keys agree with prefix.
		return r.KeyHash(prefix)
	}
	if suffixBytes <= 0 || suffixBytes > r.param {
		return 0, false
	}
	stem := len(prefix) - (r.param - suffixBytes)
	if stem < 0 {
		return 0, false
	}
	return prefixHash(prefix[:stem]), true
}
