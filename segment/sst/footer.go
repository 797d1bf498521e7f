package sst

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// The last eight bytes of a table, as a little-endian number.
const (
	pebbleMagic      = 0xb3aa9ff0b3aa9ff0
	rocksMagic       = 0x88e241b785f4cff7
	levelMagic       = 0xdb4775248b80fb57
	rocksPlainMagic  = 0x8242229663bf9564
	rocksCuckooMagic = 0x926789d0c5f17873
)

// signatureBytes is the version and the magic, which end every readable footer.
const signatureBytes = 4 + 8

type footer struct {
	format           sstable.TableFormat
	name             string
	checksum         block.ChecksumType
	metaindex, index block.Handle
}

// readFooter names the formats that Pebble would only call corrupt.
func (f *file) readFooter(ctx context.Context) (footer, error) {
	tailAt := max(0, f.size-int64(sstable.TableFormatMax.FooterSize()))
	tail, err := wire.ReadRange(ctx, f.source, f.path, tailAt, f.size-tailAt)
	if err != nil {
		return footer{}, err
	}
	if len(tail) < signatureBytes {
		return footer{}, fault.Damaged(f.path, 0, "%d bytes are too few for a table", f.size)
	}
	foot, err := f.identify(tail[len(tail)-signatureBytes:])
	if err != nil {
		return footer{}, err
	}
	footerAt := f.size - int64(foot.format.FooterSize())
	if footerAt < 0 {
		return footer{}, fault.Damaged(f.path, 0, "%d bytes are too few for a table", f.size)
	}
	tail = tail[footerAt-tailAt:]
	switch foot.checksum = block.ChecksumType(tail[0]); foot.checksum {
	case block.ChecksumTypeCRC32c, block.ChecksumTypeXXHash64:
	case block.ChecksumTypeNone:
		return footer{}, unsupported(f.path, "%s without checksums", foot.name)
	case block.ChecksumTypeXXHash:
		return footer{}, unsupported(f.path, "%s with XXH32 checksums", foot.name)
	case block.ChecksumTypeXXHash64 + 1:
		return footer{}, unsupported(f.path, "%s with XXH3 checksums", foot.name)
	default:
		return footer{}, fault.Damaged(f.path, footerAt, "the footer has the unknown checksum type %d", tail[0])
	}
	fields := wire.NewDecoder(tail[1:])
	foot.metaindex, foot.index = readHandle(fields), readHandle(fields)
	if !fields.OK() {
		return footer{}, fault.Damaged(f.path, footerAt, "the footer is malformed")
	}
	return foot, nil
}

func (f *file) identify(signature []byte) (footer, error) {
	const newest = uint32(sstable.TableFormatMax-sstable.TableFormatPebblev1) + 1
	version := binary.LittleEndian.Uint32(signature)
	switch binary.LittleEndian.Uint64(signature[4:]) {
	case pebbleMagic:
		if version < 1 || version > newest {
			return footer{}, unsupported(f.path, "Pebble table format %d; this build reads 1 to %d", version, newest)
		}
		return footer{format: sstable.TableFormatPebblev1 + sstable.TableFormat(version-1), name: fmt.Sprintf("Pebble v%d", version)}, nil
	case rocksMagic:
		if version != 2 {
			return footer{}, unsupported(f.path, "RocksDB table format %d; Pebble reads only format_version=2", version)
		}
		return footer{format: sstable.TableFormatRocksDBv2, name: "RocksDB v2"}, nil
	case levelMagic:
		return footer{}, unsupported(f.path, "LevelDB table format")
	case rocksPlainMagic:
		return footer{}, unsupported(f.path, "RocksDB plain table format")
	case rocksCuckooMagic:
		return footer{}, unsupported(f.path, "RocksDB cuckoo table format")
	}
	return footer{}, fault.Damaged(f.path, f.size-8, "no table footer: the file is cut short, or is not a table")
}

func readHandle(fields *wire.Decoder) block.Handle {
	return block.Handle{Offset: fields.Uint(math.MaxInt64), Length: fields.Uint(math.MaxInt64)}
}
