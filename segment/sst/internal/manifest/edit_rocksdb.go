package manifest

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/wire"
)

// RocksDB's own tags in an edit.
const (
	tagMinLog       = 10
	tagFamily       = 200
	tagAddFamily    = 201
	tagDropFamily   = 202
	tagMaxFamily    = 203
	tagAtomicGroup  = 300
	tagBlobAddition = 400
	tagBlobGarbage  = 401

	// A tag with this bit holds a byte string that may be skipped, except for
	// four that were written without a length.
	tagIgnorable                    = 1 << 13
	tagFirstUnsized, tagLastUnsized = 8194, 8197
	tagLogSynced                    = 8199
	tagLogsDeleted                  = 8200
)

// RocksDB's own optional fields of a table. Each holds a byte string.
const (
	optionOldestBlob = 4
	optionUniqueID   = 12
	optionEpoch      = 13
	optionPath       = 65
)

// A blob file has a header and a footer around the bytes that the manifest counts.
const blobFrameBytes = 30 + 32

func (d *editDecoder) readRocksDBField(tag uint64) (known bool) {
	switch tag {
	case tagMinLog:
		d.minLog = d.number()
	case tagFamily:
		d.family = d.number()
	case tagAddFamily:
		d.addFamily = string(d.text())
	case tagDropFamily:
		d.dropFamily = true
	case tagMaxFamily:
		d.number()
	case tagAtomicGroup:
		d.groupRemaining = d.number()
	case tagBlobAddition:
		b := d.readBlob()
		b.SizeBytes += blobFrameBytes
		d.addedBlobs = append(d.addedBlobs, b)
		d.text() // the name of a checksum of the whole file
		d.text() // and its value
		return d.skipBlobOptions()
	case tagBlobGarbage:
		d.garbage = append(d.garbage, d.readBlob())
		return d.skipBlobOptions()
	case tagLogSynced:
		return d.readSyncedLog()
	case tagLogsDeleted:
		d.firstTrackedLog, _ = binary.Uvarint(d.text())
	default:
		isUnsized := tag >= tagFirstUnsized && tag <= tagLastUnsized
		if tag&tagIgnorable == 0 || isUnsized {
			return false
		}
		d.text()
	}
	return true
}

// readBlob reads a file's number, and a count and a size of values in it.
func (d *editDecoder) readBlob() Blob {
	var b Blob
	b.File = d.number()
	b.values = d.number()
	b.SizeBytes = d.fields.Size()
	return b
}

func (d *editDecoder) skipBlobOptions() (known bool) {
	for option := d.number(); option != 0; option = d.number() {
		if option&optionRequired != 0 {
			return false
		}
		d.text()
	}
	return true
}

// readSyncedLog reads a log's number and, under a tag, how much of it was
// synced. Without that size, the log need not have reached the disk.
func (d *editDecoder) readSyncedLog() (known bool) {
	const tagEnd, tagSyncedSize = 1, 2
	fields := wire.NewDecoder(d.text())
	number := fields.Uint(math.MaxUint64)

	tag := fields.Uint(math.MaxUint64)
	if tag == tagSyncedSize {
		d.syncedLogs = append(d.syncedLogs, Log{Number: number, SyncedBytes: fields.Size()})
		tag = fields.Uint(math.MaxUint64)
	}
	return tag == tagEnd
}

// readRocksDBOption reads an option that holds a byte string. Pebble's few such
// options have other numbers, and are skipped.
func (d *editDecoder) readRocksDBOption(option uint64, t *Table) {
	value := d.text()
	switch option {
	case optionOldestBlob:
		t.oldestBlob, _ = binary.Uvarint(value)
	case optionUniqueID:
		t.UniqueID = bytes.Clone(value)
	case optionEpoch:
		t.epoch, _ = binary.Uvarint(value)
	case optionPath:
		t.Elsewhere = !bytes.Equal(value, []byte{0})
	}
}
