package gzipseek

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/skipstone/skipstone/internal/wire"
)

// windowBytes is how far back Deflate can refer.
const windowBytes = 32 << 10

// Checkpoint is a place from which a file can be read. The zero value is its start.
type Checkpoint struct {
	StoredOffset int64 // the first byte that is needed
	TextOffset   int64 // the first byte that is given

	// Between two members, the rest are zero.
	bit    uint8     // how many bits of the first byte belong to the block before
	sum    memberSum // of the member's text so far, so that its trailer can still be checked
	window []byte    // the last of that text
}

// windowLevel packs a window within a few percent of the best level, several times as fast.
const windowLevel = 6

var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, windowLevel) // fails only for a wrong level
	return deflater
}}

// Append appends the form that [ParseCheckpoint] reads. It has no checksum of its own.
func (c Checkpoint) Append(dst []byte) []byte {
	dst = wire.AppendCount(dst, c.StoredOffset)
	dst = wire.AppendCount(dst, c.TextOffset)
	dst = wire.AppendCount(dst, len(c.window))
	if len(c.window) == 0 {
		return dst
	}
	dst = append(dst, c.bit)
	dst = binary.LittleEndian.AppendUint32(dst, c.sum.crc)
	dst = binary.LittleEndian.AppendUint32(dst, c.sum.size)

	packed := bytes.NewBuffer(dst)
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(packed)
	_, _ = deflater.Write(c.window) // writing to memory never fails
	_ = deflater.Close()
	return packed.Bytes()
}

// ParseCheckpoint reads what [Checkpoint.Append] wrote.
func ParseCheckpoint(data []byte) (Checkpoint, error) {
	d := wire.NewDecoder(data)
	var c Checkpoint
	c.StoredOffset = d.Size()
	c.TextOffset = d.Size()
	c.window = make([]byte, d.Uint(windowBytes))
	if len(c.window) == 0 {
		return c, d.Finish()
	}
	c.bit = uint8(d.Uint(7))
	c.sum.crc = d.Uint32()
	c.sum.size = d.Uint32()
	_, err := io.ReadFull(flate.NewReader(bytes.NewBuffer(d.Rest())), c.window)
	d.Require(err == nil, "a checkpoint's window cannot be inflated")
	return c, d.Err()
}
