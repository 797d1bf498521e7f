package table

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// A segment ends with its properties and a footer. Every version keeps the
// footer's shape, so that a newer segment is told from a damaged one:
//
//	length of the properties | version | checksum of those two | magic
const (
	FooterMagic = "SKIPSEG\n"
	FooterBytes = 4 + 4 + wire.ChecksumBytes + len(FooterMagic)

	maxPropertiesBytes = 2*MaxKeyBytes + 256
	// tailBytes lets one read fetch both, unless the keys are very long.
	tailBytes = 1 << 10
)

// Properties is what a segment says about itself.
type Properties struct {
	Summary
	TwoLevel     bool // whether the footer has TwoLevelVersion
	DecodedBytes int64
	BlockBytes   int
	Codec        Codec
	Rule         filter.PrefixRule
}

// AppendTail appends the properties and the footer.
func (p *Properties) AppendTail(dst []byte) []byte {
	start := len(dst)
	dst = p.appendFacts(dst)
	dst = binary.AppendUvarint(dst, uint64(p.DecodedBytes))
	dst = binary.AppendUvarint(dst, uint64(p.BlockBytes))
	dst = filter.AppendRule(append(dst, byte(p.Codec)), p.Rule)
	dst = wire.Seal(dst, start)
	footerAt := len(dst)
	dst = le.AppendUint32(dst, uint32(footerAt-start))
	version := uint32(Version)
	if p.TwoLevel {
		version = TwoLevelVersion
	}
	dst = le.AppendUint32(dst, version)
	return append(wire.Seal(dst, footerAt), FooterMagic...)
}

// ReadProperties reads the end of a segment, in one read unless its keys are long.
func ReadProperties(ctx context.Context, name string, f wire.File, sizeBytes int64) (*Properties, error) {
	if f == nil {
		return nil, fault.Invalid("the File of segment %s is nil", name)
	}
	if sizeBytes < int64(FooterBytes) {
		return nil, fault.Damaged(name, 0, "%d bytes are too few for a segment", sizeBytes)
	}
	tailAt := max(0, sizeBytes-tailBytes)
	tail, err := wire.ReadRange(ctx, f, name, tailAt, sizeBytes-tailAt)
	if err != nil {
		return nil, err
	}
	footerAt := sizeBytes - int64(FooterBytes)
	length, version, err := parseFooter(tail[footerAt-tailAt:])
	if err != nil {
		return nil, fault.At(name, footerAt, err)
	}
	start := footerAt - length
	var sealed []byte
	switch {
	case start < 0 || length > maxPropertiesBytes:
		return nil, fault.Damaged(name, footerAt, "the footer claims %d bytes of properties", length)
	case start >= tailAt:
		sealed = tail[start-tailAt : footerAt-tailAt]
	default:
		if sealed, err = wire.ReadRange(ctx, f, name, start, length); err != nil {
			return nil, err
		}
	}
	p, err := parseProperties(sealed, start, sizeBytes)
	if err != nil {
		return nil, fault.At(name, start, err)
	}
	p.TwoLevel = version == TwoLevelVersion
	return p, nil
}

func parseFooter(footer []byte) (propertiesBytes int64, version uint64, err error) {
	sealed, hasMagic := bytes.CutSuffix(footer, []byte(FooterMagic))
	if !hasMagic {
		return 0, 0, fault.Damaged("", 0, "no segment footer: the file is cut short, or is not a segment")
	}
	body, intact := wire.Unseal(sealed)
	if !intact {
		return 0, 0, fault.Damaged("", 0, "the footer fails its checksum")
	}
	version = uint64(le.Uint32(body[4:]))
	return int64(le.Uint32(body)), version, wire.CheckVersion("segment", version, TwoLevelVersion)
}

func parseProperties(sealed []byte, offset, sizeBytes int64) (*Properties, error) {
	body, intact := wire.Unseal(sealed)
	if !intact {
		return nil, fault.Damaged("", 0, "the properties fail their checksum")
	}
	p := &Properties{Summary: Summary{SizeBytes: sizeBytes}}
	fields := wire.NewDecoder(body)
	plausible := p.readFacts(fields)
	// An empty key is nil, so that equal summaries are deeply equal.
	p.Smallest, p.Largest = append([]byte(nil), p.Smallest...), append([]byte(nil), p.Largest...)
	p.DecodedBytes = int64(fields.Uint(maxPartBytes))
	p.BlockBytes = int(fields.Uint(MaxBlockBytes))
	codec := fields.Take(1)
	if !fields.OK() || len(fields.Rest()) != filter.RuleBytes {
		return nil, fault.Damaged("", 0, "the properties are malformed")
	}
	if !plausible || p.PropertiesOffset() != offset {
		return nil, fault.Damaged("", 0, "the properties do not describe a file of %d bytes", sizeBytes)
	}
	if Codec(codec[0]) > Zstd {
		return nil, fault.Newer("", 0, "compression", uint64(codec[0]), uint64(Zstd))
	}
	p.Codec = Codec(codec[0])
	var err error
	if p.Rule, err = filter.DecodeRule([filter.RuleBytes]byte(fields.Rest())); err != nil {
		return nil, err
	}
	return p, nil
}
