package sst

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Pebble offers its manifest only through Open, which creates a lock file,
// replays the log, needs the comparer, and in v2 refuses v1's default format.
// So the little that a listing needs is decoded here.
//
// A manifest is a log of edits. The log is cut into pages, and an edit into
// chunks that each stay inside a page:
//
//	checksum (4 bytes) | length (2) | type (1) | payload
const (
	pageBytes        = 32 << 10
	chunkHeaderBytes = 7
	maxEditBytes     = 256 << 20

	wholeChunk, firstChunk, middleChunk, lastChunk = 1, 2, 3, 4

	maxLevel = 6
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func chunkChecksum(typeAndPayload []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(typeAndPayload, castagnoli), 17) + 0xa282ead8
}

func readUpTo(r io.Reader, buf []byte) ([]byte, error) {
	n, err := io.ReadFull(r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return buf[:n], err
}

// replayManifest returns the live tables in any order. A last edit that is cut
// short, as a crash or a running database leaves it, never took effect.
func replayManifest(ctx context.Context, path string, r io.Reader) ([]liveTable, error) {
	v := version{path: path, tables: map[tableKey]liveTable{}, backingBytes: map[uint64]int64{}}
	buf := make([]byte, pageBytes)
	for pageAt := int64(0); ; pageAt += pageBytes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		page, err := readUpTo(r, buf)
		if err != nil {
			return nil, fault.IO(path, pageAt, err)
		}
		if err := v.readPage(page, pageAt); err != nil {
			return nil, err
		}
		if len(page) < pageBytes {
			return v.live()
		}
	}
}

type liveTable struct {
	file      uint64
	level     int
	sizeBytes int64
}

type tableKey struct {
	level  int
	number uint64
}

// version is the state that the edits so far add up to.
type version struct {
	path         string
	edits        int
	partial      []byte // of an edit whose last chunk is still to come
	inEdit       bool
	tables       map[tableKey]liveTable
	backingBytes map[uint64]int64 // of the files behind virtual tables
}

func (v *version) readPage(page []byte, pageAt int64) error {
	for at := 0; len(page)-at >= chunkHeaderBytes; {
		offset := pageAt + int64(at)
		if !slices.ContainsFunc(page[at:], func(b byte) bool { return b != 0 }) {
			return nil // space that was allocated and never written
		}
		kind, end := page[at+6], at+chunkHeaderBytes+int(binary.LittleEndian.Uint16(page[at+4:]))
		if end > len(page) && end <= pageBytes {
			return nil
		}
		if end > pageBytes || chunkChecksum(page[at+6:end]) != binary.LittleEndian.Uint32(page[at:]) {
			return fault.Damaged(v.path, offset, "the manifest fails its checksum")
		}
		continues := kind == middleChunk || kind == lastChunk
		if kind < wholeChunk || kind > lastChunk || continues != v.inEdit || len(v.partial) > maxEditBytes {
			return fault.Damaged(v.path, offset, "the manifest is malformed")
		}
		v.partial = append(v.partial, page[at+chunkHeaderBytes:end]...)
		if v.inEdit = kind == firstChunk || kind == middleChunk; !v.inEdit {
			if err := v.apply(wire.NewDecoder(v.partial), offset); err != nil {
				return err
			}
			v.partial = v.partial[:0]
		}
		at = end
	}
	return nil
}

func (v *version) live() ([]liveTable, error) {
	if v.edits == 0 {
		return nil, fault.Damaged(v.path, 0, "the manifest is empty")
	}
	live := make([]liveTable, 0, len(v.tables))
	for _, t := range v.tables {
		if size, isBacking := v.backingBytes[t.file]; isBacking {
			t.sizeBytes = size
		}
		live = append(live, t)
	}
	return live, nil
}

// The tags of an edit's fields.
const (
	tagComparer, tagLogNumber, tagNextFile, tagLastSequence = 1, 2, 3, 4
	tagCompactPointer, tagDeletedTable, tagPreviousLog      = 5, 6, 9
	tagTable1, tagTable2, tagTable3, tagTable4, tagTable5   = 7, 100, 102, 103, 104
	tagNewBacking, tagDeletedBacking                        = 105, 106
	tagNewBlobFile, tagDeletedBlobFile                      = 107, 108

	// A table's optional fields have tags of their own. All but these hold a byte string.
	optionEnd, optionVirtual, optionBlobs = 1, 66, 69
)

func number(fields *wire.Decoder) uint64 { return fields.Uint(math.MaxUint64) }

func skipNumbers(fields *wire.Decoder, n uint64) {
	for ; n > 0 && fields.OK(); n-- {
		number(fields)
	}
}

func skipStrings(fields *wire.Decoder, n int) {
	for range n {
		fields.Take(int(fields.Uint(maxEditBytes)))
	}
}

func (v *version) apply(fields *wire.Decoder, offset int64) error {
	added := map[tableKey]liveTable{}
	for len(fields.Rest()) > 0 {
		switch tag := number(fields); tag {
		case tagComparer:
			skipStrings(fields, 1)
		case tagLogNumber, tagNextFile, tagLastSequence, tagPreviousLog, tagDeletedBacking:
			skipNumbers(fields, 1)
		case tagCompactPointer:
			skipNumbers(fields, 1)
			skipStrings(fields, 1)
		case tagDeletedBlobFile:
			skipNumbers(fields, 2)
		case tagNewBlobFile:
			skipNumbers(fields, 5)
		case tagNewBacking:
			file := number(fields)
			v.backingBytes[file] = int64(fields.Uint(math.MaxInt64))
		case tagDeletedTable:
			delete(v.tables, tableKey{int(fields.Uint(maxLevel)), number(fields)})
		case tagTable1, tagTable2, tagTable3, tagTable4, tagTable5:
			key, t, known := readTable(fields, tag)
			if !known {
				return unsupported(v.path, "a manifest with fields that Pebble v2 does not write")
			}
			added[key] = t
		default:
			if fields.OK() {
				return unsupported(v.path, "a manifest with the tag %d, which Pebble v2 does not write", tag)
			}
		}
	}
	if !fields.OK() {
		return fault.Damaged(v.path, offset, "an edit in the manifest is malformed")
	}
	for key, t := range added { // after the deletions, wherever those stood
		v.tables[key] = t
	}
	v.edits++
	return nil
}

func readTable(fields *wire.Decoder, tag uint64) (key tableKey, t liveTable, known bool) {
	key = tableKey{int(fields.Uint(maxLevel)), number(fields)}
	if tag == tagTable3 {
		skipNumbers(fields, 1) // a path's ID
	}
	t = liveTable{file: key.number, level: key.level, sizeBytes: int64(fields.Uint(math.MaxInt64))}
	// The bounds of range keys may come with those of point keys.
	if tag == tagTable5 && number(fields)&1 != 0 {
		skipStrings(fields, 2)
	}
	skipStrings(fields, 2)
	if tag != tagTable1 {
		skipNumbers(fields, 2) // sequence numbers
	}
	for tag >= tagTable4 && fields.OK() {
		switch option := number(fields); {
		case option == optionEnd:
			return key, t, true
		case option == optionVirtual:
			t.file = number(fields)
		case option == optionBlobs:
			skipNumbers(fields, 1)
			skipNumbers(fields, 2*fields.Uint(maxEditBytes))
		case option > optionBlobs:
			return key, t, false
		default:
			skipStrings(fields, 1)
		}
	}
	return key, t, true
}
