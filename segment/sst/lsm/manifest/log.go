package manifest

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

// A manifest, like a write-ahead log, is cut into pages, and each record into
// chunks that stay inside a page:
//
//	checksum of type and payload (4 bytes) | length (2) | type (1) | payload
const (
	pageBytes        = 32 << 10
	chunkHeaderBytes = 7
	maxEditBytes     = 256 << 20

	wholeChunk, firstChunk, middleChunk, lastChunk = 1, 2, 3, 4
)

var le = binary.LittleEndian

func readUpTo(r io.Reader, buf []byte) ([]byte, error) {
	n, err := io.ReadFull(r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return buf[:n], err
}

// logReader joins chunks into records.
//
// A crash, or a database that is running, leaves the last record partly written,
// and the engines drop it. That is told from damage in two ways: no record
// follows it, and it is not one flipped bit away from being intact.
type logReader struct {
	path     string
	visit    func(record []byte, offset int64) error
	record   []byte
	inRecord bool
	// brokenAt is the offset of the first chunk that is not intact, or -1.
	brokenAt int64
	// written says that the bytes from brokenAt on are not all zero.
	written bool
}

// readLog visits each record, and reports whether a last one was left unfinished.
func readLog(ctx context.Context, path string, r io.Reader, visit func(record []byte, offset int64) error) (unfinished bool, err error) {
	l := logReader{path: path, visit: visit, brokenAt: -1}
	buf := make([]byte, pageBytes)
	for pageAt := int64(0); ; pageAt += pageBytes {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		page, err := readUpTo(r, buf)
		if err != nil {
			return false, fault.IO(path, pageAt, err)
		}
		if err := l.readPage(page, pageAt); err != nil {
			return false, err
		}
		if len(page) < pageBytes {
			return l.inRecord || l.written, nil
		}
	}
}

func (l *logReader) readPage(page []byte, pageAt int64) error {
	at := 0
	for l.brokenAt < 0 && at < len(page) && pageBytes-at >= chunkHeaderBytes {
		offset := pageAt + int64(at)
		kind, payload, intact := chunkAt(page[at:])
		if !intact {
			if l.brokenAt = offset; oneBitFromIntact(page[at:]) {
				return l.damaged()
			}
			break
		}
		continues := kind == middleChunk || kind == lastChunk
		if continues != l.inRecord || len(l.record) > maxEditBytes {
			return fault.Damaged(l.path, offset, "the manifest is malformed")
		}
		l.record = append(l.record, payload...)
		if l.inRecord = kind == firstChunk || kind == middleChunk; !l.inRecord {
			if err := l.visit(l.record, offset); err != nil {
				return err
			}
			l.record = l.record[:0]
		}
		at += chunkHeaderBytes + len(payload)
	}
	for ; l.brokenAt >= 0 && at < len(page); at++ {
		l.written = l.written || page[at] != 0
		if kind, _, intact := chunkAt(page[at:]); intact && kind <= firstChunk {
			return l.damaged()
		}
	}
	return nil
}

func (l *logReader) damaged() error {
	return fault.Damaged(l.path, l.brokenAt, "the manifest fails its checksum")
}

// chunkAt parses the chunk that rest starts with. The payload is nil unless the
// header is plausible.
func chunkAt(rest []byte) (kind byte, payload []byte, intact bool) {
	if len(rest) < chunkHeaderBytes {
		return 0, nil, false
	}
	kind, end := rest[6], chunkHeaderBytes+int(le.Uint16(rest[4:]))
	if kind < wholeChunk || kind > lastChunk || end > len(rest) {
		return 0, nil, false
	}
	return kind, rest[chunkHeaderBytes:end], blocks.MaskedCRC(rest[6:end]) == le.Uint32(rest)
}

func oneBitFromIntact(rest []byte) bool {
	rest = slices.Clone(rest)
	for bit := range 8 * min(len(rest), chunkHeaderBytes) {
		rest[bit/8] ^= 1 << (bit % 8)
		if _, _, intact := chunkAt(rest); intact {
			return true
		}
		rest[bit/8] ^= 1 << (bit % 8)
	}
	_, payload, _ := chunkAt(rest)
	if len(payload) == 0 {
		return false
	}
	// A flipped bit changes a CRC by an amount that depends only on its distance
	// from the end. One in the final zeros is just a byte that was never written.
	change := blocks.ExtendCRC(0, rest[6:chunkHeaderBytes+len(payload)]) ^ blocks.UnmaskCRC(le.Uint32(rest))
	candidate, unwritten := uint32(crc32.Castagnoli), true
	for distance := range 8 * len(payload) {
		unwritten = unwritten && payload[len(payload)-1-distance/8] == 0
		if candidate == change {
			return !unwritten
		}
		candidate = candidate>>1 ^ crc32.Castagnoli*(candidate&1)
	}
	return false
}

// HasWrites reports whether the write-ahead log of that number holds a write.
// An empty one may be zeros, an end mark, records about the log itself, or what
// an earlier log left in a recycled file.
func HasWrites(r io.Reader, number uint64, engine Engine) (bool, error) {
	page, err := readUpTo(r, make([]byte, pageBytes))
	for err == nil && len(page) >= chunkHeaderBytes {
		kind, length, headerBytes := page[6], int(le.Uint16(page[4:])), chunkHeaderBytes
		isSetting := engine == RocksDB && kind > 8
		// A log that may be recycled has its number in each header. Of RocksDB's
		// settings, the odd types from 11 up have that form.
		if kind > lastChunk && (!isSetting || kind >= 11 && kind%2 == 1) {
			if headerBytes += 4; len(page) < headerBytes || le.Uint32(page[chunkHeaderBytes:]) != uint32(number) {
				break
			}
		}
		if !isSetting {
			return kind != 0 || length != 0, nil
		}
		page = page[min(headerBytes+length, len(page)):]
	}
	return false, err
}
