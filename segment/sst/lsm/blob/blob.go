// Package blob checks the files in which Pebble and RocksDB keep large values
// apart from their tables. Each check returns the first fault.
package blob

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/columns"
)

var le = binary.LittleEndian

// Pebble's file is blocks, their index, and a footer:
//
//	CRC of the rest (4 bytes) | index offset (8) | index length (8) | checksum type (1) | version (1) | file number (8) | magic (8)
const pebbleFooterBytes = 38

// CheckPebble checks every block of one of Pebble's blob files.
func CheckPebble(ctx context.Context, f *blocks.File) error {
	footerAt := f.Size - pebbleFooterBytes
	footer, err := wire.ReadRange(ctx, f.Source, f.Path, footerAt, pebbleFooterBytes)
	if err != nil {
		return err
	}
	if blocks.MaskedCRC(footer[4:]) != le.Uint32(footer) {
		return fault.Damaged(f.Path, footerAt, "the blob file's footer fails its checksum")
	}
	if f.Checksum = blocks.Checksum(footer[20]); footer[21] != 1 || f.Checksum > blocks.XXH3 {
		return fault.Unsupported(f.Path, "Pebble blob file format %d, with checksum type %d", footer[21], footer[20])
	}
	h := blocks.Handle{Offset: le.Uint64(footer[4:]), Length: le.Uint64(footer[12:])}
	index, err := f.Read(ctx, h)
	if err != nil {
		return err
	}
	reader, end := blocks.Reader{File: f, Sequential: true}, uint64(0)
	complete := columns.WalkBlobIndex(index, func(block blocks.Handle) bool {
		if block.Offset != end {
			return false
		}
		_, err = reader.Read(ctx, block)
		end = block.End()
		return err == nil
	})
	if err == nil && (!complete || end != h.Offset || h.End() != uint64(footerAt)) {
		return fault.Damaged(f.Path, int64(h.Offset), "the blob file's index is malformed")
	}
	return err
}

// RocksDB's file is a header, records and a footer. The two times are zero
// outside its old stacked BlobDB, whose files no manifest lists.
//
//	header: magic (4 bytes) | version (4) | family (4) | has times (1) | codec (1) | two times (16)
//	record: key length (8) | value length (8) | time (8) | CRC of those (4) | CRC of key and value (4) | key | value
//	footer: magic (4) | records (8) | two times (16) | CRC of those (4)
const (
	rocksMagic                         = 0x00248f37
	rocksHeaderBytes, rocksRecordBytes = 30, 32
	rocksFooterBytes                   = 32
)

// CheckRocksDB checks every record of one of RocksDB's blob files, which is
// read from r and belongs to that column family.
func CheckRocksDB(ctx context.Context, path string, r io.Reader, sizeBytes int64, family uint64) error {
	s := stream{ctx: ctx, path: path, reader: bufio.NewReaderSize(r, streamBufferBytes)}
	header := s.take(rocksHeaderBytes)
	switch {
	case s.err != nil:
		return s.err
	case le.Uint32(header) == rocksMagic && le.Uint32(header[4:]) > 1:
		return fault.Unsupported(path, "RocksDB blob file format %d", le.Uint32(header[4:]))
	case le.Uint32(header) != rocksMagic, le.Uint32(header[4:]) != 1, uint64(le.Uint32(header[8:])) != family,
		uint64(header[12])|le.Uint64(header[14:])|le.Uint64(header[22:]) != 0:
		return fault.Damaged(path, 0, "the blob file's header is malformed")
	}
	var records uint64
	for ; s.err == nil && s.offset < sizeBytes-rocksFooterBytes; records++ {
		s.checkRecord(uint64(sizeBytes))
	}
	footerAt := s.offset
	footer := s.take(rocksFooterBytes)
	if s.err == nil && (blocks.MaskedCRC(footer[:28]) != le.Uint32(footer[28:]) || le.Uint64(footer[4:]) != records) {
		return fault.Damaged(path, footerAt, "the blob file's footer does not match its records")
	}
	return s.err
}

const streamBufferBytes = 128 << 10

// stream reads a file once through, and keeps its first error.
type stream struct {
	ctx    context.Context
	path   string
	reader *bufio.Reader
	offset int64
	err    error
}

// take returns the next bytes, which are valid until the next call.
func (s *stream) take(n int) []byte {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return nil
	}
	data, err := s.reader.Peek(n)
	if errors.Is(err, io.EOF) {
		err = fault.Damaged(s.path, s.offset, "the blob file is cut short")
	}
	s.err, s.offset = fault.IO(s.path, s.offset, err), s.offset+int64(n)
	_, _ = s.reader.Discard(len(data)) // cannot fail for bytes that Peek gave
	return data
}

func (s *stream) checkRecord(fileBytes uint64) {
	offset, header := s.offset, s.take(rocksRecordBytes)
	if s.err != nil {
		return
	}
	keyBytes, valueBytes, want := le.Uint64(header), le.Uint64(header[8:]), blocks.UnmaskCRC(le.Uint32(header[28:]))
	intact := blocks.MaskedCRC(header[:24]) == le.Uint32(header[24:]) && keyBytes <= fileBytes && valueBytes <= fileBytes
	var crc uint32
	for left := keyBytes + valueBytes; intact && left > 0 && s.err == nil; {
		n := min(left, streamBufferBytes)
		crc, left = blocks.ExtendCRC(crc, s.take(int(n))), left-n
	}
	if s.err == nil && (!intact || crc != want) {
		s.err = fault.Damaged(s.path, offset, "a value in the blob file fails its checksum")
	}
}
