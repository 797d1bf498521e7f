package manifest

import (
	"io"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// A write-ahead log has more types of chunk than a manifest. Those up to 8 hold
// writes. Above that, Pebble's do too, and RocksDB's are settings of the log itself.
const (
	lastWriteChunk = 8
	// These name the log before this one, under RocksDB's track_and_verify_wals.
	predecessorChunk, recyclablePredecessorChunk = 130, 131
)

// LogStart is what the first page of a write-ahead log shows.
type LogStart struct {
	// HasWrites is false for zeros, an end mark, settings of the log itself, and
	// what an earlier log left in a recycled file.
	HasWrites bool
	// Predecessor is the number of the log before this one, if it is recorded.
	Predecessor uint64
}

// ReadLogStart reads the first page of the write-ahead log of that number.
func ReadLogStart(r io.Reader, number uint64, engine Engine) (LogStart, error) {
	var start LogStart
	page, err := readPage(r, make([]byte, pageBytes))
	if err != nil {
		return start, err
	}

	for len(page) >= chunkHeaderBytes {
		kind := page[chunkTypeAt]
		length := int(le.Uint16(page[chunkLengthAt:]))

		headerBytes := chunkHeaderBytes
		if isRecyclable(kind, engine) {
			headerBytes += 4
			if len(page) < headerBytes || le.Uint32(page[chunkHeaderBytes:]) != uint32(number) {
				break
			}
		}
		if !isSetting(kind, engine) {
			start.HasWrites = kind != 0 || length != 0
			break
		}

		end := min(headerBytes+length, len(page))
		intact := blocks.MaskedCRC(page[chunkTypeAt:end]) == le.Uint32(page)
		if intact && end >= headerBytes+8 && (kind == predecessorChunk || kind == recyclablePredecessorChunk) {
			start.Predecessor = le.Uint64(page[headerBytes:])
		}
		page = page[end:]
	}
	return start, nil
}

func isSetting(kind byte, engine Engine) bool { return engine == RocksDB && kind > lastWriteChunk }

// isRecyclable reports whether a chunk's header ends in the number of its log.
// Of RocksDB's settings, the odd types from 11 up have that form.
func isRecyclable(kind byte, engine Engine) bool {
	if isSetting(kind, engine) {
		return kind >= 11 && kind%2 == 1
	}
	return kind > lastChunk
}
