package segment

import (
	"cmp"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	defaultBlockBytes = 4 << 10
	minBlockBytes     = 64
	maxBlockBytes     = table.MaxBlockBytes
)

// Options say how a segment is written. Reading takes none. In a store, a zero
// field inherits the store's setting; elsewhere it means the default.
type Options struct {
	_ [0]func()

	Filter bloomblock.Options
	// Compression is S2 by default.
	Compression Compression
	// BlockBytes caps a data block before compression, from 64 bytes to 1 MiB:
	// 4 KiB by default. A larger record has a block to itself.
	BlockBytes int
	// PrefixRule is NoPrefix by default.
	PrefixRule PrefixRule
	// TwoLevelIndex is ignored: a large index always has two levels.
	TwoLevelIndex bool
}

// Validate returns the ErrInvalid that NewWriter would, if any.
func (o Options) Validate() error {
	if o.BlockBytes != 0 && (o.BlockBytes < minBlockBytes || o.BlockBytes > maxBlockBytes) {
		return fault.Invalid("block size %d: it must be from %d to %d bytes", o.BlockBytes, minBlockBytes, maxBlockBytes)
	}
	return cmp.Or(compressionNames.Check(o.Compression), filter.PrefixRule(o.PrefixRule).Validate(), o.Filter.Validate())
}

// Compression is how data blocks are compressed. A block that would not shrink
// by an eighth is stored as it is. Zero is "not set".
type Compression uint8

// The methods. S2 is the faster and Zstd the smaller.
const (
	NoCompression Compression = iota + 1
	S2
	Zstd
)

func (c Compression) codec() table.Codec { return table.Codec(c - NoCompression) }

var compressionNames = enum.Names[Compression]{What: "compression", ByValue: []string{NoCompression: "none", S2: "s2", Zstd: "zstd"}}

// String returns "none", "s2" or "zstd", and "" if c is not set.
func (c Compression) String() string { return compressionNames.String(c) }

// MarshalText returns what String does, or an ErrInvalid for an unknown value.
func (c Compression) MarshalText() ([]byte, error) { return compressionNames.Marshal(c) }

// UnmarshalText is the inverse of MarshalText.
func (c *Compression) UnmarshalText(text []byte) error { return compressionNames.Unmarshal(c, text) }

// PrefixRule says which prefix of each key goes into the filter besides the
// whole key, so that a prefix scan can skip the segment. The rule is stored
// with the filter, and a scan that it does not cover reads the segment. Rules
// are comparable, and the zero rule is "not set".
type PrefixRule filter.PrefixRule

// NoPrefix puts only whole keys in the filter.
func NoPrefix() PrefixRule { return PrefixRule(filter.NewPrefixRule(filter.None, 0)) }

// FixedPrefix takes the first lengthBytes of each key, from 1 to 65,535. It
// covers scans for prefixes at least that long.
func FixedPrefix(lengthBytes int) PrefixRule {
	return PrefixRule(filter.NewPrefixRule(filter.Fixed, lengthBytes))
}

// DelimitedPrefix takes each key up to and including the first delimiter, as
// in "tenant/object". It covers scans for prefixes that contain the delimiter.
func DelimitedPrefix(delimiter byte) PrefixRule {
	return PrefixRule(filter.NewPrefixRule(filter.Delimiter, int(delimiter)))
}

// WithoutSuffix takes each key but for its last lengthBytes, from 1 to 65,535,
// as in a key followed by a version. It covers only scans for one exact stem,
// which fix the length of the keys too.
func WithoutSuffix(lengthBytes int) PrefixRule {
	return PrefixRule(filter.NewPrefixRule(filter.Suffix, lengthBytes))
}

// ParsePrefixRule reads a rule such as "none", "fixed:4", "delimiter:/",
// "delimiter:0x00" or "suffix:8". The empty text gives the zero rule.
func ParsePrefixRule(text string) (PrefixRule, error) {
	rule, err := filter.ParsePrefixRule(text)
	return PrefixRule(rule), err
}

// String returns the rule as ParsePrefixRule reads it.
func (r PrefixRule) String() string { return filter.PrefixRule(r).String() }

// MarshalText returns what String does.
func (r PrefixRule) MarshalText() ([]byte, error) {
	if err := filter.PrefixRule(r).Validate(); err != nil {
		return nil, err
	}
	return []byte(r.String()), nil
}

// UnmarshalText is the inverse of MarshalText.
func (r *PrefixRule) UnmarshalText(text []byte) error {
	rule, err := ParsePrefixRule(string(text))
	if err == nil {
		*r = rule
	}
	return err
}
