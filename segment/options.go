package segment

import (
	"cmp"

	"github.com/skipstone/skipstone/bloomblock"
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
	// Filter is the kind and size of the segment's filter.
	Filter bloomblock.Options
	// Compression is S2 by default.
	Compression Compression
	// BlockBytes caps a data block before compression, from 64 bytes to 1 MiB:
	// 4 KiB by default. A larger record has a block to itself.
	BlockBytes int
	// PrefixRule is NoPrefix by default.
	PrefixRule PrefixRule
}

// Validate returns an ErrInvalid for options that NewWriter would refuse.
func (o Options) Validate() error {
	if o.BlockBytes != 0 && (o.BlockBytes < minBlockBytes || o.BlockBytes > maxBlockBytes) {
		return fault.Invalid("block size %d: it must be from %d to %d bytes", o.BlockBytes, minBlockBytes, maxBlockBytes)
	}
	return cmp.Or(table.CheckCompression(o.Compression), o.PrefixRule.Validate(), o.Filter.Validate())
}

// Compression is how data blocks are compressed. A block that would not shrink
// by an eighth is stored as it is. Zero is "not set". As a string or as text, it is
// "none", "s2" or "zstd", and "" if it is not set.
type Compression = table.Compression

// The methods. S2 is the faster and Zstd the smaller. Under S2, a block of values that
// resemble one another may be stored as deltas instead, from which a lookup decodes only
// its own value. That is done unless S2 proves an eighth smaller on a sample of the blocks.
const (
	NoCompression Compression = table.NoCompression
	S2            Compression = table.S2
	Zstd          Compression = table.Zstd
)

// PrefixRule says which prefix of each key goes into the filter besides the
// whole key, so that a prefix scan can skip the segment. The rule is stored
// with the filter, and a scan that it does not cover reads the segment. Rules
// are comparable, and the zero rule is "not set". As a string or as text, a rule
// has the form that [ParsePrefixRule] reads.
type PrefixRule = filter.PrefixRule

// NoPrefix puts only whole keys in the filter.
func NoPrefix() PrefixRule { return filter.NewPrefixRule(filter.None, 0) }

// FixedPrefix takes the first lengthBytes of each key, from 1 to 65,535. It
// covers scans for prefixes at least that long.
func FixedPrefix(lengthBytes int) PrefixRule { return filter.NewPrefixRule(filter.Fixed, lengthBytes) }

// DelimitedPrefix takes each key up to and including the first delimiter, as
// in "tenant/object". It covers scans for prefixes that contain the delimiter.
func DelimitedPrefix(delimiter byte) PrefixRule {
	return filter.NewPrefixRule(filter.Delimiter, int(delimiter))
}

// WithoutSuffix takes each key but for its last lengthBytes, from 1 to 65,535,
// as in a key followed by a version. It covers only scans for one exact stem,
// which fix the length of the keys too.
func WithoutSuffix(lengthBytes int) PrefixRule {
	return filter.NewPrefixRule(filter.Suffix, lengthBytes)
}

// ParsePrefixRule reads a rule such as "none", "fixed:4", "delimiter:/",
// "delimiter:0x00" or "suffix:8". The empty text gives the zero rule.
func ParsePrefixRule(text string) (PrefixRule, error) { return filter.ParsePrefixRule(text) }
