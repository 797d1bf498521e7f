package blob

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

// RocksDB's file is a header, records and a footer. The two times are zero
// outside its old stacked BlobDB, whose files no manifest lists.
//
//	header: magic (4 bytes) | version (4) | family (4) | has times (1) | codec (1) | two times (16)
//	record: key length (8) | value length (8) | time (8) | CRC of those (4) | CRC of key and value (4) | key | value
//	footer: magic (4) | records (8) | two times (16) | CRC of those (4)
const (
	rocksMagic       = 0x00248f37
	rocksHeaderBytes = 30
	rocksRecordBytes = 32
	rocksFooterBytes = 32
)

// CheckRocksDB checks every record of one of RocksDB's blob files, which must
// belong to the column family of that number.
func CheckRocksDB(ctx context.Context, f *blocks.File, family uint64) error {
	s := stream{file: f}
	if err := s.checkHeader(ctx, family); err != nil {
		return err
	}

	var records uint64
	for s.offset < f.Size-rocksFooterBytes {
		if err := s.checkRecord(ctx); err != nil {
			return err
		}
		records++
	}

	footerAt := s.offset
	footer, err := s.take(ctx, rocksFooterBytes)
	if err != nil {
		return err
	}
	if blocks.MaskedCRC(footer[:28]) != le.Uint32(footer[28:]) || le.Uint64(footer[4:]) != records {
		return fault.Damaged(f.Path, footerAt, "the blob file's footer does not match its records")
	}
	return nil
}

const streamBufferBytes = 128 << 10

// stream reads a file once through.
type stream struct {
	file   *blocks.File
	offset int64
	buffer []byte
	ahead  []byte // the part of buffer that holds the bytes from offset on
}

// take returns the next bytes, at most streamBufferBytes. They are valid until the next call.
func (s *stream) take(ctx context.Context, n int) ([]byte, error) {
	if n > len(s.ahead) {
		left := s.file.Size - s.offset
		if int64(n) > left {
			return nil, fault.Damaged(s.file.Path, s.offset, "the blob file is cut short")
		}
		if s.buffer == nil {
			s.buffer = make([]byte, min(left, streamBufferBytes))
		}
		s.ahead = s.buffer[:min(left, int64(len(s.buffer)))]
		if err := wire.ReadAt(ctx, s.file.Source, s.file.Path, s.ahead, s.offset); err != nil {
			return nil, err
		}
	}

	data := s.ahead[:n]
	s.ahead = s.ahead[n:]
	s.offset += int64(n)
	return data, nil
}

func (s *stream) checkHeader(ctx context.Context, family uint64) error {
	header, err := s.take(ctx, rocksHeaderBytes)
	if err != nil {
		return err
	}
	hasMagic := le.Uint32(header) == rocksMagic
	version := le.Uint32(header[4:])
	if hasMagic && version > 1 {
		return fault.Unsupported(s.file.Path, "RocksDB blob file format %d", version)
	}

	hasTimes := header[12] != 0 || le.Uint64(header[14:]) != 0 || le.Uint64(header[22:]) != 0
	if !hasMagic || version != 1 || uint64(le.Uint32(header[8:])) != family || hasTimes {
		return fault.Damaged(s.file.Path, 0, "the blob file's header is malformed")
	}
	return nil
}

func (s *stream) checkRecord(ctx context.Context) error {
	recordAt := s.offset
	header, err := s.take(ctx, rocksRecordBytes)
	if err != nil {
		return err
	}
	keyBytes := le.Uint64(header)
	valueBytes := le.Uint64(header[8:])
	want := blocks.UnmaskCRC(le.Uint32(header[28:]))
	if blocks.MaskedCRC(header[:24]) != le.Uint32(header[24:]) || max(keyBytes, valueBytes) > uint64(s.file.Size) {
		return s.failsChecksum(recordAt)
	}

	var crc uint32
	for left := keyBytes + valueBytes; left > 0; {
		piece, err := s.take(ctx, int(min(left, streamBufferBytes)))
		if err != nil {
			return err
		}
		crc = blocks.ExtendCRC(crc, piece)
		left -= uint64(len(piece))
	}
	if crc != want {
		return s.failsChecksum(recordAt)
	}
	return nil
}

func (s *stream) failsChecksum(recordAt int64) error {
	return fault.Damaged(s.file.Path, recordAt, "a value in the blob file fails its checksum")
}
