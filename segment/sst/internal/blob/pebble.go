// Package blob checks the files in which Pebble and RocksDB keep large values
// apart from their tables. Each check returns the first fault.
package blob

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
)

var le = binary.LittleEndian

// Pebble's file is blocks of values, their index, a block of properties from
// version 2 on, and a footer:
//
//	offset  bytes
//	0       4      CRC of the rest
//	4       16     the index: offset and length
//	20      1      checksum type
//	21      1      version
//	22      8      file number
//	30      16     from version 2, the properties: offset and length
//	46      16     from version 2, unused
//	last    8      magic, which tells the footer's length
const (
	indexAt, checksumTypeAt, versionAt, propertiesAt = 4, 20, 21, 30

	magicBytes = 8
	// Each version's magic is two emoji, of which the first is the same.
	magicStart = "\xf0\x9f\xaa\xb3\xf0\x9f"
)

// pebbleFormat is one version of Pebble's blob file.
type pebbleFormat struct {
	version     byte
	magic       string
	footerBytes int
}

const longestFooterBytes = 70

var pebbleFormats = []pebbleFormat{
	{version: 1, magic: magicStart + "\xa6\x80", footerBytes: 38},
	{version: 2, magic: magicStart + "\xa6\x82", footerBytes: longestFooterBytes},
}

// CheckPebble checks every block of one of Pebble's blob files.
func CheckPebble(ctx context.Context, f *blocks.File) error {
	footer, err := readPebbleFooter(ctx, f)
	if err != nil {
		return err
	}
	f.Checksum = blocks.Checksum(footer[checksumTypeAt])

	index := handleAt(footer[indexAt:])
	if err := checkValueBlocks(ctx, f, index); err != nil {
		return err
	}

	last := index
	if footer[versionAt] >= 2 {
		last = handleAt(footer[propertiesAt:])
		if _, err := f.Read(ctx, last); err != nil {
			return err
		}
	}
	if last.End() != uint64(f.Size)-uint64(len(footer)) {
		return fault.Unsupported(f.Path, "a Pebble blob file with unknown bytes before its footer")
	}
	return nil
}

func handleAt(fields []byte) blocks.Handle {
	return blocks.Handle{Offset: le.Uint64(fields), Length: le.Uint64(fields[8:])}
}

// readPebbleFooter returns an intact footer of a known version.
func readPebbleFooter(ctx context.Context, f *blocks.File) ([]byte, error) {
	tailAt := max(0, f.Size-longestFooterBytes)
	tail, err := wire.ReadRange(ctx, f.Source, f.Path, tailAt, f.Size-tailAt)
	if err != nil {
		return nil, err
	}
	magic := string(tail[max(0, len(tail)-magicBytes):])

	for _, format := range pebbleFormats {
		if !format.sumMatches(tail) {
			continue
		}
		footer := tail[len(tail)-format.footerBytes:]
		switch {
		case magic != format.magic:
			return nil, fault.Damaged(f.Path, f.Size-magicBytes, "the blob file's magic number is wrong")
		case footer[versionAt] != format.version, blocks.Checksum(footer[checksumTypeAt]) > blocks.XXH3:
			return nil, fault.Unsupported(f.Path, "Pebble blob file format %d, with checksum type %d", footer[versionAt], footer[checksumTypeAt])
		}
		return footer, nil
	}

	// Under a magic that is not known, neither is the footer's length, so a checksum proves nothing.
	isKnown := slices.ContainsFunc(pebbleFormats, func(format pebbleFormat) bool { return format.magic == magic })
	if !isKnown && len(magic) == magicBytes && strings.HasPrefix(magic, magicStart) {
		return nil, fault.Unsupported(f.Path, "a Pebble blob file in a format that is newer than this build")
	}
	return nil, fault.Damaged(f.Path, tailAt, "the blob file's footer fails its checksum")
}

// sumMatches reports whether tail ends in a footer of this format that is
// intact, or would be with the format's magic in place.
func (format pebbleFormat) sumMatches(tail []byte) bool {
	if len(tail) < format.footerBytes {
		return false
	}
	footer := slices.Clone(tail[len(tail)-format.footerBytes:])
	copy(footer[len(footer)-magicBytes:], format.magic)
	return blocks.MaskedCRC(footer[4:]) == le.Uint32(footer)
}

// checkValueBlocks reads the blocks that the index lists, which must fill the file up to it.
func checkValueBlocks(ctx context.Context, f *blocks.File, index blocks.Handle) error {
	listing, err := f.Read(ctx, index)
	if err != nil {
		return err
	}

	reader := blocks.Reader{File: f, Sequential: true}
	var end uint64
	complete := columns.WalkBlobIndex(listing, func(block blocks.Handle) bool {
		if block.Offset != end {
			return false
		}
		end = block.End()
		_, err = reader.Read(ctx, block)
		return err == nil
	})
	if err != nil {
		return err
	}
	if !complete || end != index.Offset {
		return fault.Damaged(f.Path, int64(index.Offset), "the blob file's index is malformed")
	}
	return nil
}
