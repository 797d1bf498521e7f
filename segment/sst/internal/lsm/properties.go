package lsm

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// Names of properties.
const (
	comparerProperty       = "rocksdb.comparator"
	compressionProperty    = "rocksdb.compression"
	entriesProperty        = "rocksdb.num.entries"
	deletionsProperty      = "rocksdb.deleted.keys"
	rangeDeletionsProperty = "rocksdb.num.range-deletions"
	mergesProperty         = "rocksdb.merge.operands"

	indexFormProperty     = "rocksdb.block.based.table.index.type"
	indexDeltasProperty   = "rocksdb.index.value.is.delta.encoded"
	indexUserKeysProperty = "rocksdb.index.key.is.user.key"
	userIndexProperty     = "rocksdb.udi.is.primary.index"

	extractorProperty     = "rocksdb.prefix.extractor.name"
	wholeKeysProperty     = "rocksdb.block.based.table.whole.key.filtering"
	filterEntriesProperty = "rocksdb.num.filter_entries"

	identityProperty       = "rocksdb.creating.db.identity"
	sessionProperty        = "rocksdb.creating.session.identity"
	fileNumberProperty     = "rocksdb.original.file.number"
	globalSequenceProperty = "rocksdb.external_sst_file.global_seqno"
	embeddedBlobsProperty  = "rocksdb.embedded.blob.stats"

	schemaProperty     = "pebble.colblk.schema"
	blobValuesProperty = "pebble.num.values.in.blob-files"
)

// Properties are a table's properties, as stored. They are nil in LevelDB's tables.
type Properties map[string]string

// number reads a varint. A property that is missing is zero.
func (p Properties) number(name string) uint64 {
	n, _ := binary.Uvarint([]byte(p[name]))
	return n
}

func (p Properties) flag(name string) bool { return p.number(name) != 0 }

// plugIn returns the name of a plug-in, which RocksDB gives as "nullptr" if there is none.
func (p Properties) plugIn(name string) string {
	if p[name] == "nullptr" {
		return ""
	}
	return p[name]
}

// points takes the range deletions out of a count.
func (p Properties) points(name string) uint64 {
	all := p.number(name)
	return all - min(p.number(rangeDeletionsProperty), all)
}

// indexForm reads the one number that is stored in four bytes.
func (p Properties) indexForm() uint32 {
	var word [4]byte
	copy(word[:], p[indexFormProperty])
	return le.Uint32(word[:])
}

// compression also reads the form of RocksDB's format 7, "scheme;codecs in hexadecimal;".
func (p Properties) compression() string {
	fields := strings.Split(p[compressionProperty], ";")
	if len(fields) == 1 {
		return fields[0]
	}

	codecs, _ := hex.DecodeString(fields[1])
	if len(codecs) == 0 {
		return blocks.CodecName(0)
	}
	names := make([]string, len(codecs))
	for i, codec := range codecs {
		names[i] = blocks.CodecName(codec)
	}
	return strings.Join(names, "+")
}

// FilterEntries returns how many keys and prefixes RocksDB put in the filter, or 0 if that is not recorded.
func (p Properties) FilterEntries() uint64 { return p.number(filterEntriesProperty) }

// HasEmbeddedBlobs reports whether RocksDB put large values between the table's blocks.
func (p Properties) HasEmbeddedBlobs() bool {
	_, has := p[embeddedBlobsProperty]
	return has
}

// UniqueID returns the ID by which RocksDB's manifest knows the table, or nil if
// the properties give none. It stands for the database, the session and the file
// number under which the table was written.
func (p Properties) UniqueID() []byte {
	// A session's ID is two numbers in base 36, of which the second has 12 digits and 62 bits.
	const lowDigits = 12
	session := p[sessionProperty]
	if len(session) <= lowDigits {
		return nil
	}
	cut := len(session) - lowDigits
	high, highErr := strconv.ParseUint(session[:cut], 36, 64)
	low, lowErr := strconv.ParseUint(session[cut:], 36, 64)
	if highErr != nil || lowErr != nil {
		return nil
	}

	first := high<<62 | low&(1<<62-1)
	second := xxh3.HashString128Seed(p[identityProperty], high>>2).Hi ^ p.number(fileNumberProperty)
	return le.AppendUint64(le.AppendUint64(nil, first), second)
}
