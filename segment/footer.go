package segment

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
)

// A segment ends with its properties and a footer. Every version keeps the
// footer's shape, so that a newer segment is told from a damaged one:
//
//	length of the properties | version | checksum of those two | magic
const (
	footerMagic = "SKIPSEG\n"
	footerBytes = 4 + 4 + table.ChecksumBytes + len(footerMagic)

	maxPropertiesBytes = 2*MaxKeyBytes + 256
	// tailBytes lets one read fetch both, unless the keys are very long.
	tailBytes = 1 << 10
)

// properties is what a segment says about itself. Its summary has no Filter.
type properties struct {
	summary      Summary
	decodedBytes int64
	blockBytes   int
	compression  Compression
	rule         table.PrefixRule
}

// appendTail appends the properties and the footer.
func (p *properties) appendTail(dst []byte) []byte {
	start := len(dst)
	dst = p.summary.appendFacts(dst)
	dst = binary.AppendUvarint(dst, uint64(p.decodedBytes))
	dst = binary.AppendUvarint(dst, uint64(p.blockBytes))
	dst = table.AppendRule(append(dst, byte(p.compression.codec())), p.rule)
	dst = table.Seal(dst, start)
	footerAt := len(dst)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(footerAt-start))
	dst = binary.LittleEndian.AppendUint32(dst, table.Version)
	return append(table.Seal(dst, footerAt), footerMagic...)
}

func readProperties(ctx context.Context, name string, f File, sizeBytes int64) (*properties, error) {
	if f == nil {
		return nil, fault.Invalid("the File of segment %s is nil", name)
	}
	if sizeBytes < int64(footerBytes) {
		return nil, fault.Damaged(name, 0, "%d bytes are too few for a segment", sizeBytes)
	}
	tailAt := max(0, sizeBytes-tailBytes)
	tail, err := table.ReadRange(ctx, f, name, tailAt, sizeBytes-tailAt)
	if err != nil {
		return nil, err
	}
	footerAt := sizeBytes - int64(footerBytes)
	length, err := parseFooter(tail[footerAt-tailAt:])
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
		if sealed, err = table.ReadRange(ctx, f, name, start, length); err != nil {
			return nil, err
		}
	}
	p, err := parseProperties(sealed, start, sizeBytes)
	return p, fault.At(name, start, err)
}

// parseFooter returns the length of the properties.
func parseFooter(footer []byte) (int64, error) {
	sealed, hasMagic := bytes.CutSuffix(footer, []byte(footerMagic))
	if !hasMagic {
		return 0, fault.Damaged("", 0, "no segment footer: the file is cut short, or is not a segment")
	}
	body, intact := table.Unseal(sealed)
	if !intact {
		return 0, fault.Damaged("", 0, "the footer fails its checksum")
	}
	switch version := binary.LittleEndian.Uint32(body[4:]); {
	case version > table.Version:
		return 0, fault.Newer("", 0, "segment", uint64(version), table.Version)
	case version != table.Version:
		return 0, fault.Damaged("", 0, "the footer is malformed")
	}
	return int64(binary.LittleEndian.Uint32(body)), nil
}

func parseProperties(sealed []byte, offset, sizeBytes int64) (*properties, error) {
	body, intact := table.Unseal(sealed)
	if !intact {
		return nil, fault.Damaged("", 0, "the properties fail their checksum")
	}
	p := &properties{summary: Summary{SizeBytes: sizeBytes}}
	fields := table.NewFields(body)
	plausible := p.summary.readFacts(fields)
	p.decodedBytes = int64(fields.Uint(maxPartBytes))
	p.blockBytes = int(fields.Uint(maxBlockBytes))
	codec := fields.Take(1)
	if !fields.OK() || len(fields.Rest()) != table.RuleBytes {
		return nil, fault.Damaged("", 0, "the properties are malformed")
	}
	if !plausible || p.summary.propertiesOffset() != offset {
		return nil, fault.Damaged("", 0, "the properties do not describe a file of %d bytes", sizeBytes)
	}
	if table.Codec(codec[0]) > table.Zstd {
		return nil, fault.Newer("", 0, "compression", uint64(codec[0]), uint64(table.Zstd))
	}
	p.compression = NoCompression + Compression(codec[0])
	var err error
	if p.rule, err = table.DecodeRule([table.RuleBytes]byte(fields.Rest())); err != nil {
		return nil, err
	}
	return p, nil
}
