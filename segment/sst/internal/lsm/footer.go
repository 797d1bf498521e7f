package lsm

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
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
	magicBytes                   = 8
	rocksFooterMark              = 0x007a003e
	newestRocksDB, newestPebble  = 7, 7
)

// Format is a table format. LevelDB's has no version.
type Format struct {
	Engine  Engine
	Version uint32
}

// String returns a name such as "RocksDB v6".
func (f Format) String() string {
	if f.Engine == LevelDB {
		return string(LevelDB)
	}
	return fmt.Sprintf("%s v%d", f.Engine, f.Version)
}

// from reports whether the format is that engine's, at that version or a later one.
func (f Format) from(engine Engine, version uint32) bool {
	return f.Engine == engine && f.Version >= version
}

func (f Format) footerBytes() int64 {
	switch {
	case f.Engine == LevelDB:
		return handlesBytes + magicBytes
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
	if t.footerAt() < 0 {
		return t.errTooShort()
	}
	footer := tail[t.footerAt()-tailAt:]

	if t.Format.Engine == LevelDB {
		t.Checksum = blocks.CRC32C
		t.LevelDB = true
		return t.readHandles(footer)
	}
	if blocks.Checksum(footer[0]) > blocks.XXH3 {
		return t.explainChecksumType(ctx, footer)
	}
	return t.readVersionedFooter(footer)
}

func (t *Table) footerAt() int64 { return t.Size - t.Format.footerBytes() }

func (t *Table) errTooShort() error {
	return fault.Damaged(t.Path, 0, "%d bytes are too few for a table", t.Size)
}

func (t *Table) errFooter(problem string) error {
	return fault.Damaged(t.Path, t.footerAt(), "the footer %s", problem)
}

// identify sets the format from the version and the magic that tail ends in.
func (t *Table) identify(ctx context.Context, tail []byte) error {
	if len(tail) < signatureBytes {
		return t.errTooShort()
	}
	signature := tail[len(tail)-signatureBytes:]
	version := le.Uint32(signature)

	switch le.Uint64(signature[4:]) {
	case levelMagic:
		t.Format = Format{Engine: LevelDB}
	case rocksMagic:
		t.Format = Format{Engine: RocksDB, Version: version}
		if version < 2 || version > newestRocksDB {
			return fault.Unsupported(t.Path, "RocksDB table format %d; this build reads 2 to %d", version, newestRocksDB)
		}
	case pebbleMagic:
		t.Format = Format{Engine: Pebble, Version: version}
		if version < 1 || version > newestPebble {
			return fault.Unsupported(t.Path, "Pebble table format %d; this build reads 1 to %d", version, newestPebble)
		}
	default:
		return t.explainNoMagic(ctx, tail)
	}
	return nil
}

func (t *Table) explainNoMagic(ctx context.Context, tail []byte) error {
	head, err := wire.ReadRange(ctx, t.Source, t.Path, 0, min(t.Size, foreignHeadBytes))
	if err != nil {
		return err
	}
	if name := foreignFormat(head, tail, t.Size); name != "" {
		return fault.Unsupported(t.Path, "it is %s", name)
	}
	return fault.Damaged(t.Path, t.Size-magicBytes, "no table footer: the file is cut short, or is not a table")
}

// explainChecksumType is for a footer whose type of checksum is unknown. That is
// damage only if the table turns out to have a known one.
func (t *Table) explainChecksumType(ctx context.Context, footer []byte) error {
	for kind := blocks.NoChecksum; kind <= blocks.XXH3; kind++ {
		mended := slices.Clone(footer)
		mended[0] = byte(kind)
		if t.readVersionedFooter(mended) != nil {
			continue
		}
		if _, err := t.Read(ctx, t.Metaindex); err == nil {
			return t.errFooter(fmt.Sprintf("has the checksum type %d, and the blocks have %d", footer[0], kind))
		}
	}
	return fault.Unsupported(t.Path, "%v with checksum type %d", t.Format, footer[0])
}

// readVersionedFooter reads any footer but LevelDB's.
func (t *Table) readVersionedFooter(footer []byte) error {
	t.Checksum = blocks.Checksum(footer[0])
	if t.Format.from(RocksDB, 6) {
		return t.readSaltedFooter(footer)
	}
	if t.Format.from(Pebble, 6) {
		sumAt := len(footer) - signatureBytes - 4
		covered := slices.Concat(footer[:sumAt], footer[sumAt+4:])
		if blocks.MaskedCRC(covered) != le.Uint32(footer[sumAt:]) {
			return t.errFooter("fails its checksum")
		}
	}
	return t.readHandles(footer[1:])
}

func (t *Table) readHandles(handles []byte) error {
	fields := wire.NewDecoder(handles[:handlesBytes])
	t.Metaindex = blocks.ReadHandle(fields)
	t.Index = blocks.ReadHandle(fields)
	if !fields.OK() || !allZero(fields.Rest()) {
		return t.errFooter("is malformed")
	}
	return nil
}

// readSaltedFooter reads the footer of RocksDB's formats 6 and 7.
func (t *Table) readSaltedFooter(footer []byte) error {
	const markAt, sumAt, saltAt, metaindexLengthAt, reservedAt = 1, 5, 9, 13, 33
	footerAt := uint64(t.footerAt())
	storedSum := le.Uint32(footer[sumAt:])
	metaindexBytes := uint64(le.Uint32(footer[metaindexLengthAt:]))
	t.Salt = le.Uint32(footer[saltAt:])

	clear(footer[sumAt:saltAt]) // as it was when the checksum was taken
	switch {
	case t.Sum(footer, footerAt) != storedSum:
		return t.errFooter("fails its checksum")
	case le.Uint32(footer[markAt:]) != rocksFooterMark, metaindexBytes+blocks.TrailerBytes > footerAt:
		return t.errFooter("is malformed")
	case !allZero(footer[reservedAt:][:8]):
		return fault.Unsupported(t.Path, "%v with a feature that its footer reserves", t.Format)
	}

	// The metaindex ends where the footer starts.
	t.Metaindex = blocks.Handle{Offset: footerAt - blocks.TrailerBytes - metaindexBytes, Length: metaindexBytes}
	return nil
}

func allZero(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }
