package manifest

import (
	"bytes"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// An edit is a list of tagged fields. The three engines number them alike.
const (
	tagComparer, tagLogNumber, tagNextFile, tagLastSequence = 1, 2, 3, 4
	tagCompactPointer, tagDeletedTable, tagPreviousLog      = 5, 6, 9
	tagTable1, tagTable2, tagTable3, tagTable4              = 7, 100, 102, 103

	// Pebble's.
	tagTable5, tagNewBacking, tagDeletedBacking = 104, 105, 106
	tagNewBlobFile, tagDeletedBlobFile          = 107, 108

	// RocksDB's.
	tagMinLog, tagAtomicGroup                            = 10, 300
	tagFamily, tagAddFamily, tagDropFamily, tagMaxFamily = 200, 201, 202, 203
	tagBlobAddition, tagBlobGarbage                      = 400, 401
	// A tag with this bit holds a byte string that may be skipped, except for
	// four that were written without a length.
	tagIgnorable, tagFirstUnsized, tagLastUnsized = 1 << 13, 8194, 8197
)

// A table's optional fields have tags of their own. One that has the bit
// optionRequired cannot be skipped. All hold a byte string, but for Pebble's
// optionVirtual and optionBlobs.
const (
	optionEnd, optionOldestBlob, optionEpoch               = 1, 4, 13
	optionRequired, optionPath                             = 64, 65
	optionVirtual, optionPrefix, optionSuffix, optionBlobs = 66, 67, 68, 69
)

// RocksDB lets a database choose its number of levels.
const maxLevel = 255

// A blob file of RocksDB has a header and a footer around the bytes that the
// manifest counts.
const blobFrameBytes = 30 + 32

// edit is one record of a manifest.
type edit struct {
	// engine is the engine that the tags point to, if they do.
	engine Engine

	family              uint64
	addFamily, comparer string
	dropFamily          bool
	logNumber, minLog   uint64
	groupRemaining      uint64
	added               []Table
	deleted             []tableKey
	backings            []Table
	addedBlobs, garbage []Blob
	deletedBlobs        []uint64
}

func number(fields *wire.Decoder) uint64 { return fields.Uint(math.MaxUint64) }

func text(fields *wire.Decoder) []byte { return fields.Field(maxEditBytes) }

func skipNumbers(fields *wire.Decoder, n uint64) {
	for ; n > 0 && fields.OK(); n-- {
		number(fields)
	}
}

func decodeEdit(path string, offset int64, record []byte, engine Engine) (*edit, error) {
	e, fields := &edit{engine: engine}, wire.NewDecoder(record)
	for len(fields.Rest()) > 0 {
		tag := number(fields)
		if known := e.readShared(fields, tag) || e.readPebble(fields, tag) || e.readRocksDB(fields, tag); !known && fields.OK() {
			return nil, fault.Unsupported(path, "a manifest with a field, under the tag %d, that this build does not know", tag)
		} else if !known {
			break
		}
	}
	if !fields.OK() {
		return nil, fault.Damaged(path, offset, "an edit in the manifest is malformed")
	}
	return e, nil
}

// readShared, like the next two, reports whether it understood the field.
func (e *edit) readShared(fields *wire.Decoder, tag uint64) bool {
	switch tag {
	case tagComparer:
		e.comparer = string(text(fields))
	case tagLogNumber:
		e.logNumber = number(fields)
	case tagNextFile, tagLastSequence, tagPreviousLog:
		number(fields)
	case tagCompactPointer:
		number(fields)
		text(fields)
	case tagDeletedTable:
		e.deleted = append(e.deleted, tableKey{int(fields.Uint(maxLevel)), number(fields)})
	case tagTable1, tagTable2, tagTable3, tagTable4, tagTable5:
		return e.readTable(fields, tag)
	default:
		return false
	}
	return true
}

func (e *edit) readPebble(fields *wire.Decoder, tag uint64) bool {
	switch tag {
	case tagNewBacking:
		e.backings = append(e.backings, Table{File: number(fields), SizeBytes: fields.Size()})
	case tagDeletedBacking:
		number(fields)
	case tagNewBlobFile:
		number(fields) // the ID, which outlives a rewrite of the file
		e.addedBlobs = append(e.addedBlobs, Blob{File: number(fields), SizeBytes: fields.Size()})
		skipNumbers(fields, 2)
	case tagDeletedBlobFile:
		number(fields)
		e.deletedBlobs = append(e.deletedBlobs, number(fields))
	default:
		return false
	}
	return true
}

func (e *edit) readRocksDB(fields *wire.Decoder, tag uint64) bool {
	known := true
	switch tag {
	case tagMinLog:
		e.minLog = number(fields)
	case tagFamily:
		e.family = number(fields)
	case tagAddFamily:
		e.addFamily = string(text(fields))
	case tagDropFamily:
		e.dropFamily = true
	case tagMaxFamily:
		number(fields)
	case tagAtomicGroup:
		e.groupRemaining = number(fields)
	case tagBlobAddition:
		e.addedBlobs = append(e.addedBlobs, Blob{File: number(fields), values: number(fields), SizeBytes: fields.Size() + blobFrameBytes})
		text(fields) // the name of a checksum of the whole file
		text(fields) // and its value
		known = skipBlobOptions(fields)
	case tagBlobGarbage:
		e.garbage = append(e.garbage, Blob{File: number(fields), values: number(fields)})
		number(fields)
		known = skipBlobOptions(fields)
	default:
		if tag&tagIgnorable == 0 || tag >= tagFirstUnsized && tag <= tagLastUnsized {
			return false
		}
		text(fields)
	}
	if e.engine == "" {
		e.engine = RocksDB
	}
	return known
}

func skipBlobOptions(fields *wire.Decoder) (known bool) {
	for option := number(fields); option != 0; option = number(fields) {
		if option&optionRequired != 0 {
			return false
		}
		text(fields)
	}
	return true
}

func (e *edit) readTable(fields *wire.Decoder, tag uint64) (known bool) {
	t := Table{Level: int(fields.Uint(maxLevel)), number: number(fields)}
	t.File = t.number
	if tag == tagTable3 {
		t.Elsewhere = number(fields) != 0
	}
	t.SizeBytes = fields.Size()
	// tagTable5 says whether there are point keys, and ends with the bounds of range keys.
	if tag != tagTable5 || number(fields)&1 != 0 {
		t.Smallest, t.Largest = bytes.Clone(text(fields)), bytes.Clone(text(fields))
	}
	if tag == tagTable5 {
		text(fields)
		text(fields)
	}
	if tag != tagTable1 {
		number(fields)
		t.sequence = number(fields)
	}
	known = tag < tagTable4 || e.readOptions(fields, &t)
	e.added = append(e.added, t)
	return known
}

func (e *edit) readOptions(fields *wire.Decoder, t *Table) (known bool) {
	for fields.OK() {
		switch option := number(fields); {
		case option == optionEnd:
			return true
		case option == optionOldestBlob:
			t.oldestBlob = number(wire.NewDecoder(text(fields)))
		case option == optionEpoch:
			t.epoch = number(wire.NewDecoder(text(fields)))
		case option == optionPath:
			t.Elsewhere = !bytes.Equal(text(fields), []byte{0})
		case option&optionRequired == 0:
			text(fields)
		case e.engine == RocksDB:
			return false
		case option == optionVirtual:
			t.Virtual, t.File = true, number(fields)
		case option == optionPrefix, option == optionSuffix:
			t.Rewritten = len(text(fields)) > 0 || t.Rewritten
		case option == optionBlobs:
			number(fields)
			skipNumbers(fields, 2*fields.Uint(maxEditBytes))
		default:
			return false
		}
	}
	return true
}
