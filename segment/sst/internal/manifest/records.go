package manifest

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// A manifest, like a write-ahead log, is cut into pages, and each record into
// chunks that stay inside a page:
//
//	checksum of type and payload (4 bytes) | length (2) | type (1) | payload
const (
	pageBytes        = 32 << 10
	chunkHeaderBytes = 7
	chunkLengthAt    = 4
	chunkTypeAt      = 6
	maxEditBytes     = 256 << 20
)

// The types of chunk, by the part of its record that one holds.
const (
	wholeChunk = 1 + iota
	firstChunk
	middleChunk
	lastChunk
)

var le = binary.LittleEndian

// chunk is a chunk whose header is plausible.
type chunk struct {
	kind    byte
	payload []byte
	intact  bool
}

// chunkAt parses the chunk that rest starts with. It is zero unless the header is plausible.
func chunkAt(rest []byte) chunk {
	if len(rest) < chunkHeaderBytes {
		return chunk{}
	}
	kind := rest[chunkTypeAt]
	end := chunkHeaderBytes + int(le.Uint16(rest[chunkLengthAt:]))
	if kind < wholeChunk || kind > lastChunk || end > len(rest) {
		return chunk{}
	}
	intact := blocks.MaskedCRC(rest[chunkTypeAt:end]) == le.Uint32(rest)
	return chunk{kind: kind, payload: rest[chunkHeaderBytes:end], intact: intact}
}

func (c chunk) startsRecord() bool { return c.kind == wholeChunk || c.kind == firstChunk }

func (c chunk) endsRecord() bool { return c.kind == wholeChunk || c.kind == lastChunk }

// readPage reads a page, which is short at the end of the file.
func readPage(r io.Reader, buffer []byte) ([]byte, error) {
	n, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return buffer[:n], nil
	}
	return buffer[:n], err
}

// recordReader joins chunks into records.
//
// A crash, or a database that is running, leaves the last record partly written,
// and the engines drop it. That is told from damage in two ways: it is not one
// flipped bit away from being intact, and no record follows it.
type recordReader struct {
	path  string
	visit func(record []byte, offset int64) error

	record   []byte
	inRecord bool

	// broken says that the chunk at brokenAt is not intact. All that follows it
	// is the tail, which is only searched.
	broken      bool
	brokenAt    int64
	tailWritten bool // it is not all zeros
}

// readRecords visits each record, and reports whether a last one was left unfinished.
func readRecords(ctx context.Context, path string, r io.Reader, visit func(record []byte, offset int64) error) (bool, error) {
	reader := recordReader{path: path, visit: visit}
	buffer := make([]byte, pageBytes)
	for pageAt := int64(0); ; pageAt += pageBytes {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		page, err := readPage(r, buffer)
		if err != nil {
			return false, fault.IO(path, pageAt, err)
		}

		if reader.broken {
			err = reader.searchTail(page)
		} else {
			err = reader.readChunks(page, pageAt)
		}
		if err != nil {
			return false, err
		}
		if len(page) < pageBytes {
			return reader.inRecord || reader.tailWritten, nil
		}
	}
}

func (r *recordReader) readChunks(page []byte, pageAt int64) error {
	// Bytes at a page's end that are too few for a header are padding.
	for at := 0; at < len(page) && pageBytes-at >= chunkHeaderBytes; {
		offset := pageAt + int64(at)
		c := chunkAt(page[at:])
		if !c.intact {
			r.broken = true
			r.brokenAt = offset
			if oneBitFromIntact(page[at:]) {
				return r.damaged()
			}
			return r.searchTail(page[at:])
		}

		if err := r.addChunk(c, offset); err != nil {
			return err
		}
		at += chunkHeaderBytes + len(c.payload)
	}
	return nil
}

func (r *recordReader) addChunk(c chunk, offset int64) error {
	if c.startsRecord() == r.inRecord || len(r.record) > maxEditBytes {
		return fault.Damaged(r.path, offset, "the manifest is malformed")
	}
	if c.startsRecord() {
		r.record = r.record[:0]
	}
	r.record = append(r.record, c.payload...)
	r.inRecord = !c.endsRecord()
	if r.inRecord {
		return nil
	}
	return r.visit(r.record, offset)
}

// searchTail looks, at every offset, for the start of a record after the broken chunk.
func (r *recordReader) searchTail(tail []byte) error {
	for at, b := range tail {
		if b != 0 {
			r.tailWritten = true
		}
		if c := chunkAt(tail[at:]); c.intact && c.startsRecord() {
			return r.damaged()
		}
	}
	return nil
}

func (r *recordReader) damaged() error {
	return fault.Damaged(r.path, r.brokenAt, "the manifest fails its checksum")
}

// oneBitFromIntact reports whether flipping one bit would mend the chunk that rest starts with.
func oneBitFromIntact(rest []byte) bool {
	rest = slices.Clone(rest)
	for bit := range 8 * min(len(rest), chunkHeaderBytes) {
		rest[bit/8] ^= 1 << (bit % 8)
		if chunkAt(rest).intact {
			return true
		}
		rest[bit/8] ^= 1 << (bit % 8)
	}
	return hasFlipInPayload(rest)
}

// hasFlipInPayload needs no trials: a flipped bit changes a CRC by an amount
// that depends only on its distance from the end.
func hasFlipInPayload(rest []byte) bool {
	payload := chunkAt(rest).payload
	if len(payload) == 0 {
		return false
	}
	actual := blocks.ExtendCRC(0, rest[chunkTypeAt:chunkHeaderBytes+len(payload)])
	change := actual ^ blocks.UnmaskCRC(le.Uint32(rest))

	candidate := uint32(crc32.Castagnoli)
	inFinalZeros := true // where a missing bit is just a byte that was never written
	for distance := range 8 * len(payload) {
		if payload[len(payload)-1-distance/8] != 0 {
			inFinalZeros = false
		}
		if candidate == change {
			return !inFinalZeros
		}
		candidate = candidate>>1 ^ crc32.Castagnoli*(candidate&1)
	}
	return false
}
