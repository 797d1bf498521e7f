package table

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// A segment's tail is its properties and a footer. Every version keeps the
// footer's shape, so that a newer segment is told from a damaged one:
//
//	length of the properties | version | checksum of those two | magic
const (
	// FooterMagic ends every segment.
	FooterMagic = "SKIPSEG\n"
	// FooterBytes is the length of the footer, with its magic.
	FooterBytes = 4 + 4 + wire.ChecksumBytes + len(FooterMagic)

	maxPropertiesBytes = 2*MaxKeyBytes + 256
	// tailReadBytes lets one read fetch the whole tail, unless the keys are very long.
	tailReadBytes = 1 << 10
)

// Properties is what a segment says about itself. It is stored as:
//
//	the summary's facts | UncompressedBytes | BlockBytes | Compression | PrefixRule | checksum
type Properties struct {
	// Summary has no Filter when it comes from ReadProperties.
	Summary Summary
	// TwoLevel says whether the footer has TwoLevelVersion.
	TwoLevel bool
	// UncompressedBytes is the length of the data blocks before compression.
	UncompressedBytes int64

	// The options that the segment was written with, defaults filled in.
	BlockBytes  int
	Compression Compression
	PrefixRule  filter.PrefixRule
}

// AppendTail appends the properties and the footer.
func (p *Properties) AppendTail(dst []byte) []byte {
	propertiesAt := len(dst)
	dst = p.Summary.appendFacts(dst)
	dst = wire.AppendCount(dst, p.UncompressedBytes)
	dst = wire.AppendCount(dst, p.BlockBytes)
	dst = append(dst, p.Compression.storedNumber())
	dst = filter.AppendRule(dst, p.PrefixRule)
	dst = wire.Seal(dst, propertiesAt)

	version := uint32(Version)
	if p.TwoLevel {
		version = TwoLevelVersion
	}
	footerAt := len(dst)
	dst = le.AppendUint32(dst, uint32(footerAt-propertiesAt))
	dst = le.AppendUint32(dst, version)
	dst = wire.Seal(dst, footerAt)
	return append(dst, FooterMagic...)
}

// ReadProperties reads the tail of a segment, in one read unless its keys are long.
func ReadProperties(ctx context.Context, name string, f wire.File, sizeBytes int64) (*Properties, error) {
	if f == nil {
		return nil, fault.Invalid("the File of segment %s is nil", name)
	}
	if sizeBytes < int64(FooterBytes) {
		return nil, fault.Damaged(name, 0, "%d bytes are too few for a segment", sizeBytes)
	}
	tailAt := max(0, sizeBytes-tailReadBytes)
	tail, err := wire.ReadRange(ctx, f, name, tailAt, sizeBytes-tailAt)
	if err != nil {
		return nil, err
	}

	footerAt := sizeBytes - int64(FooterBytes)
	propertiesBytes, version, err := parseFooter(tail[footerAt-tailAt:])
	if err != nil {
		return nil, fault.At(name, footerAt, err)
	}
	propertiesAt := footerAt - propertiesBytes
	if propertiesAt < 0 || propertiesBytes > maxPropertiesBytes {
		return nil, fault.Damaged(name, footerAt, "the footer claims %d bytes of properties", propertiesBytes)
	}

	var sealed []byte
	if propertiesAt >= tailAt {
		sealed = tail[propertiesAt-tailAt : footerAt-tailAt]
	} else {
		sealed, err = wire.ReadRange(ctx, f, name, propertiesAt, propertiesBytes)
		if err != nil {
			return nil, err
		}
	}
	p, err := parseProperties(sealed, propertiesAt, sizeBytes)
	if err != nil {
		return nil, fault.At(name, propertiesAt, err)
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
	propertiesBytes = int64(le.Uint32(body))
	version = uint64(le.Uint32(body[4:]))
	return propertiesBytes, version, wire.CheckVersion("segment", version, TwoLevelVersion)
}

// parseProperties parses the properties that lie at offset in a file of sizeBytes.
func parseProperties(sealed []byte, offset, sizeBytes int64) (*Properties, error) {
	body, intact := wire.Unseal(sealed)
	if !intact {
		return nil, fault.Damaged("", 0, "the properties fail their checksum")
	}

	fields := wire.NewDecoder(body)
	summary := Summary{SizeBytes: sizeBytes}
	plausible := summary.readFacts(fields)
	p := &Properties{Summary: CloneSummary(&summary)}
	p.UncompressedBytes = int64(fields.Uint(maxPartBytes))
	p.BlockBytes = int(fields.Uint(MaxBlockBytes))
	compression := fields.Uint8()
	if !fields.OK() || len(fields.Rest()) != filter.RuleBytes {
		return nil, fault.Damaged("", 0, "the properties are malformed")
	}
	if !plausible || PropertiesOffset(&summary) != offset {
		return nil, fault.Damaged("", 0, "the properties do not describe a file of %d bytes", sizeBytes)
	}

	var err error
	p.Compression, err = compressionOf(compression)
	if err != nil {
		return nil, err
	}
	p.PrefixRule, err = filter.DecodeRule([filter.RuleBytes]byte(fields.Rest()))
	if err != nil {
		return nil, err
	}
	return p, nil
}
