package lsm

import (
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

// The last eight bytes of a table, as a little-endian number.
const (
	pebbleMagic = 0xb3aa9ff0b3aa9ff0
	rocksMagic  = 0x88e241b785f4cff7
	levelMagic  = 0xdb4775248b80fb57
)

// The footers, with their lengths in bytes. Two handles and zeros fill 40.
//
//	LevelDB:        handles (40) | magic (8)
//	RocksDB 2 to 5: checksum type (1) | handles (40) | version (4) | magic (8)
//	Pebble 1 to 5:  the same
//	Pebble 6:       checksum type (1) | handles (40) | CRC (4) | version (4) | magic (8)
//	Pebble 7:       checksum type (1) | handles (40) | attributes (4) | CRC (4) | version (4) | magic (8)
//	RocksDB 6, 7:   checksum type (1) | mark (4) | checksum (4) | salt (4) | metaindex length (4) | unused (24) | version (4) | magic (8)
const (
	handlesBytes, signatureBytes = 40, 4 + 8
	maxFooterBytes               = 61
	rocksFooterMark              = 0x007a003e
	newestRocksDB, newestPebble  = 7, 7
)

// Format is a table format. LevelDB's has no version.
type Format struct {
	Engine  Engine
	Version uint32
}

func (f Format) String() string {
	if f.Engine == LevelDB {
		return string(LevelDB)
	}
	return fmt.Sprintf("%s v%d", f.Engine, f.Version)
}

func (f Format) from(engine Engine, version uint32) bool {
	return f.Engine == engine && f.Version >= version
}

func (f Format) footerBytes() int64 {
	switch {
	case f.Engine == LevelDB:
		return handlesBytes + 8
	case f.from(Pebble, 7):
		return maxFooterBytes
	case f.from(Pebble, 6):
		return maxFooterBytes - 4
	}
	return 1 + handlesBytes + signatureBytes
}

// Footer is what a table's last bytes say. From RocksDB's format 6 on, it is
// the metaindex that gives Index.
type Footer struct {
	Format           Format
	Metaindex, Index blocks.Handle
}

func (t *Table) readFooter(ctx context.Context) error {
	tailAt := max(0, t.Size-maxFooterBytes)
	tail, err := wire.ReadRange(ctx, t.Source, t.Path, tailAt, t.Size-tailAt)
	if err != nil {
		return err
	}
	if err := t.identify(ctx, tail); err != nil {
		return err
	}
	footerAt := t.Size - t.Format.footerBytes()
	if footerAt < 0 {
		return fault.Damaged(t.Path, 0, "%d bytes are too few for a table", t.Size)
	}
	footer := tail[footerAt-tailAt:]
	if t.Format.Engine == LevelDB {
		t.Checksum, t.LevelDB = blocks.CRC32C, true
		return t.readHandles(footer, footerAt)
	}
	if t.Checksum = blocks.Checksum(footer[0]); t.Checksum > blocks.XXH3 {
		return fault.Damaged(t.Path, footerAt, "the footer has the unknown checksum type %d", footer[0])
	}
	if t.Format.from(RocksDB, 6) {
		return t.readSaltedFooter(footer, footerAt)
	}
	if sumAt := len(footer) - signatureBytes - 4; t.Format.from(Pebble, 6) &&
		blocks.MaskedCRC(slices.Concat(footer[:sumAt], footer[sumAt+4:])) != le.Uint32(footer[sumAt:]) {
		return fault.Damaged(t.Path, footerAt, "the footer fails its checksum")
	}
	return t.readHandles(footer[1:], footerAt)
}

func (t *Table) identify(ctx context.Context, tail []byte) error {
	if len(tail) < signatureBytes {
		return fault.Damaged(t.Path, 0, "%d bytes are too few for a table", t.Size)
	}
	signature := tail[len(tail)-signatureBytes:]
	switch version := le.Uint32(signature); le.Uint64(signature[4:]) {
	case levelMagic:
		t.Format = Format{Engine: LevelDB}
	case rocksMagic:
		if t.Format = (Format{RocksDB, version}); version < 2 || version > newestRocksDB {
			return fault.Unsupported(t.Path, "RocksDB table format %d; this build reads 2 to %d", version, newestRocksDB)
		}
	case pebbleMagic:
		if t.Format = (Format{Pebble, version}); version < 1 || version > newestPebble {
			return fault.Unsupported(t.Path, "Pebble table format %d; this build reads 1 to %d", version, newestPebble)
		}
	default:
		head, err := wire.ReadRange(ctx, t.Source, t.Path, 0, min(t.Size, foreignHeadBytes))
		if err != nil {
			return err
		}
		if name := foreignFormat(head, tail, t.Size); name != "" {
			return fault.Unsupported(t.Path, "it is %s", name)
		}
		return fault.Damaged(t.Path, t.Size-8, "no table footer: the file is cut short, or is not a table")
	}
	return nil
}

func (t *Table) readHandles(footer []byte, footerAt int64) error {
	fields := wire.NewDecoder(footer[:handlesBytes])
	t.Metaindex, t.Index = blocks.ReadHandle(fields), blocks.ReadHandle(fields)
	if !fields.OK() || !allZero(fields.Rest()) {
		return fault.Damaged(t.Path, footerAt, "the footer is malformed")
	}
	return nil
}

func (t *Table) readSaltedFooter(footer []byte, footerAt int64) error {
	stored, metaindexBytes := le.Uint32(footer[5:]), uint64(le.Uint32(footer[13:]))
	t.Salt = le.Uint32(footer[9:])
	clear(footer[5:9])
	switch {
	case t.Sum(footer, uint64(footerAt)) != stored:
		return fault.Damaged(t.Path, footerAt, "the footer fails its checksum")
	case le.Uint32(footer[1:]) != rocksFooterMark, metaindexBytes+blocks.TrailerBytes > uint64(footerAt):
		return fault.Damaged(t.Path, footerAt, "the footer is malformed")
	case !allZero(footer[33:41]):
		return fault.Unsupported(t.Path, "%v with a feature that its footer reserves", t.Format)
	}
	t.Metaindex = blocks.Handle{Offset: uint64(footerAt) - blocks.TrailerBytes - metaindexBytes, Length: metaindexBytes}
	return nil
}

func allZero(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}
