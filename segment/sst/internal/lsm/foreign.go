package lsm

import (
	"bytes"
	"encoding/binary"
	"math"
	"path/filepath"

	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/internal/wire"
)

// This file names the formats that are easily taken for a table or a database,
// so that a healthy file is not called damaged.

const foreignHeadBytes = 20

// foreignFormat describes a file by its first and last bytes, or returns "".
func foreignFormat(head, tail []byte, sizeBytes int64) string {
	const plainMagic, oldPlainMagic, cuckooMagic = 0x8242229663bf9564, 0x4f3418eb7a8f13b8, 0x926789d0c5f17873
	switch magic := le.Uint64(tail[len(tail)-magicBytes:]); {
	case magic == plainMagic, magic == oldPlainMagic:
		return "a RocksDB plain table"
	case magic == cuckooMagic:
		return "a RocksDB cuckoo table"
	case bytes.HasPrefix(head, []byte("PAR1")), bytes.HasPrefix(head, []byte("PARE")):
		return "a Parquet file"
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return "a SQLite database"
	case bytes.HasSuffix(head, []byte("\xed\xda\x0c\xed")):
		return "a bbolt database"
	case bytes.HasSuffix(head, []byte("\xde\xc0\xef\xbe")):
		return "an LMDB database"
	case isBadgerTable(tail, sizeBytes):
		return "a Badger table"
	}
	return ""
}

// isBadgerTable goes by structure, since there is no magic number. The lengths
// are big-endian, and the checksum is a protocol buffer of an optional
// algorithm (field 1) and a sum (field 2):
//
//	index | its length (4 bytes) | checksum | its length (4)
func isBadgerTable(tail []byte, sizeBytes int64) bool {
	end := len(tail) - 4
	sumBytes := int64(binary.BigEndian.Uint32(tail[end:]))
	if sumBytes > int64(end-4) {
		return false
	}
	sumAt := end - int(sumBytes)
	indexBytes := int64(binary.BigEndian.Uint32(tail[sumAt-4:]))

	const algorithmField, sumTag = "\x08\x01", 0x10
	fields := wire.NewDecoder(bytes.TrimPrefix(tail[sumAt:end], []byte(algorithmField)))
	tag := fields.Uint8()
	sum := fields.Uint(math.MaxUint64)
	return fields.Finish() == nil && tag == sumTag && sum > 0 && indexBytes < sizeBytes
}

// IsBadger reports whether dir is a Badger database, whose files have the names
// of a store's manifest and of tables.
func IsBadger(dir string) bool {
	f, err := vfs.Open(filepath.Join(dir, "MANIFEST"))
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	magic := make([]byte, 4)
	_, err = f.ReadAt(magic, 0)
	return err == nil && string(magic) == "Bdgr"
}
