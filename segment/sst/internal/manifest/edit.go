package manifest

import (
	"bytes"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// An edit is a list of tagged fields. A field has no length, so one whose tag is
// unknown makes the rest unreadable. These tags mean the same in all engines.
const (
	tagComparer       = 1
	tagLogNumber      = 2
	tagNextFile       = 3
	tagLastSequence   = 4
	tagCompactPointer = 5
	tagDeletedTable   = 6
	tagPreviousLog    = 9

	// Each form of a new table adds to an earlier one.
	tagTable            = 7
	tagTableSequences   = 100 // its lowest and highest sequence numbers
	tagTablePath        = 102 // those, and the number of one of RocksDB's db_paths
	tagTableWithOptions = 103 // those sequence numbers, and optional fields
)

// A table's optional fields have tags of their own. One without the bit
// optionRequired holds a byte string, and may be skipped.
const (
	optionEnd      = 1
	optionRequired = 64
)

// RocksDB lets a database choose its number of levels.
const maxLevel = 255

// edit is one record of a manifest.
type edit struct {
	// engine is the engine that is known to have written the manifest, or "".
	engine Engine

	comparer                     string
	logNumber                    uint64
	hasNextFile, hasLastSequence bool
	added                        []Table
	deleted                      []tableKey
	addedBlobs                   []Blob

	// Only Pebble has these.
	backings     []backing
	deletedBlobs []uint64

	// Only RocksDB has these.
	family          uint64
	addFamily       string
	dropFamily      bool
	minLog          uint64
	groupRemaining  uint64 // how many more edits must be there for this one to count
	garbage         []Blob
	syncedLogs      []Log
	firstTrackedLog uint64
}

// editDecoder fills in an edit. Its read methods report whether they know the field.
type editDecoder struct {
	edit
	fields *wire.Decoder
}

// decodeEdit decodes the record that is at that offset of a manifest.
func decodeEdit(path string, offset int64, record []byte, engine Engine) (*edit, error) {
	d := editDecoder{edit: edit{engine: engine}, fields: wire.NewDecoder(record)}
	for d.fields.OK() && len(d.fields.Rest()) > 0 {
		tag := d.number()
		known := d.readField(tag)
		if !known && d.fields.OK() {
			return nil, fault.Unsupported(path, "a manifest with a field, under the tag %d, that this build does not know", tag)
		}
	}
	if !d.fields.OK() {
		return nil, fault.Damaged(path, offset, "an edit in the manifest is malformed")
	}
	return &d.edit, nil
}

func (d *editDecoder) number() uint64 { return d.fields.Uint(math.MaxUint64) }

func (d *editDecoder) text() []byte { return d.fields.Field(maxEditBytes) }

func (d *editDecoder) level() int { return int(d.fields.Uint(maxLevel)) }

func (d *editDecoder) skipNumbers(n uint64) {
	for ; n > 0 && d.fields.OK(); n-- {
		d.number()
	}
}

func (d *editDecoder) readField(tag uint64) (known bool) {
	switch tag {
	case tagComparer:
		d.comparer = string(d.text())
	case tagLogNumber:
		d.logNumber = d.number()
	case tagNextFile:
		d.number()
		d.hasNextFile = true
	case tagLastSequence:
		d.number()
		d.hasLastSequence = true
	case tagPreviousLog:
		d.number()
	case tagCompactPointer:
		d.number() // the level
		d.text()   // a key
	case tagDeletedTable:
		level := d.level()
		d.deleted = append(d.deleted, tableKey{level: level, number: d.number()})
	case tagTable, tagTableSequences, tagTablePath, tagTableWithOptions:
		return d.readTable(tag)
	default:
		return d.readOwnField(tag)
	}
	return true
}

// readOwnField reads a field that only one engine has. Pebble and RocksDB have
// given some numbers different meanings, so the engine decides. Where the folder
// does not tell the engine, the first such field does.
func (d *editDecoder) readOwnField(tag uint64) (known bool) {
	if d.engine == "" {
		d.engine = RocksDB
		if tag >= tagTableWithRangeKeys && tag <= tagDeletedBlobFile {
			d.engine = Pebble
		}
	}
	if d.engine == Pebble {
		return d.readPebbleField(tag)
	}
	return d.readRocksDBField(tag)
}

func (d *editDecoder) readTable(tag uint64) (known bool) {
	var t Table
	t.Level = d.level()
	t.number = d.number()
	t.File = t.number
	if tag == tagTablePath {
		t.Elsewhere = d.number() != 0
	}
	t.SizeBytes = d.fields.Size()

	hasPointKeys := true
	if tag == tagTableWithRangeKeys {
		hasPointKeys = d.number()&1 != 0
	}
	if hasPointKeys {
		t.Smallest = bytes.Clone(d.text())
		t.Largest = bytes.Clone(d.text())
	}
	if tag == tagTableWithRangeKeys {
		d.text() // the bounds of the range keys
		d.text()
	}

	if tag != tagTable {
		d.number() // the lowest sequence number
		t.sequence = d.number()
	}
	if tag == tagTableWithOptions || tag == tagTableWithRangeKeys {
		if !d.readOptions(&t) {
			return false
		}
	}
	d.added = append(d.added, t)
	return true
}

func (d *editDecoder) readOptions(t *Table) (known bool) {
	for d.fields.OK() {
		switch option := d.number(); {
		case option == optionEnd:
			return true
		case option&optionRequired == 0, option == optionPath:
			d.readRocksDBOption(option, t)
		case d.engine == RocksDB:
			return false
		case !d.readPebbleOption(option, t):
			return false
		}
	}
	return true
}
