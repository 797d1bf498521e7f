// Package textparts cuts a text file into parts that can be read alone, also within gzip,
// and tells which of them are still there once the file has been renamed or has changed.
//
// A part owns the rows that start in it. A [Cutter] reads a file and makes its [Map], which
// has where each part starts, and checksums of the stored bytes. In gzip, a part also has a
// checkpoint at or before its start. Those are large and seldom needed, so they are kept apart.
//
// [Map.Compare] gives a [Layout]: the leading parts that a file still has, and perhaps a
// tail after them, of which nothing is known. No later part counts, even if its bytes are
// the same: its window or its header may differ.
package textparts

import (
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/wire"
)

// Map describes a file as it was when it was cut. It never changes.
type Map struct {
	sums  sums
	gzip  bool
	parts []part // at least one
}

// part is where a part starts.
type part struct {
	input.Part
	// storedBytes is how much of the file the parts before this one, and its checkpoint, depend on.
	storedBytes int64
	checkpoint  checkpointRef
}

// checkpointRef places a checkpoint among those of a file. A part that has none of its own
// has no size, and is read from that of an earlier one, or from the file's start.
type checkpointRef struct {
	offset, sizeBytes int64
	sum               uint64
}

func (c checkpointRef) end() int64 { return c.offset + c.sizeBytes }

// maxCheckpointBytes is more than a window takes that cannot be compressed.
const maxCheckpointBytes = 64 << 10

// Parts returns how many parts the file has. They are numbered from 0.
func (m *Map) Parts() int { return len(m.parts) }

// Append appends the form that [ParseMap] reads. It has no checksum of its own.
func (m *Map) Append(dst []byte) []byte {
	dst = m.sums.append(dst)
	dst = appendFlag(dst, m.gzip)
	dst = wire.AppendCount(dst, len(m.parts)-1)
	for i, p := range m.parts[1:] {
		before := m.parts[i]
		dst = wire.AppendCount(dst, p.Offset-before.Offset)
		dst = wire.AppendCount(dst, p.Lines-before.Lines)
		dst = appendFlag(dst, p.Context != before.Context)
		if p.Context != before.Context {
			dst = wire.AppendField(dst, p.Context)
		}
		if !m.gzip {
			continue
		}
		dst = wire.AppendCount(dst, p.storedBytes-before.storedBytes)
		dst = wire.AppendCount(dst, p.checkpoint.sizeBytes)
		if p.checkpoint.sizeBytes > 0 {
			dst = binary.LittleEndian.AppendUint64(dst, p.checkpoint.sum)
		}
	}
	return dst
}

func appendFlag(dst []byte, flag bool) []byte {
	if flag {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// ParseMap reads what [Map.Append] wrote, and keeps no reference to it.
func ParseMap(data []byte) (*Map, error) {
	const leastPartBytes = 3
	d := wire.NewDecoder(data)
	m := &Map{sums: parseSums(d), gzip: d.Uint(1) == 1}
	m.parts = make([]part, 1+d.Count(leastPartBytes))
	for i := 1; i < len(m.parts); i++ {
		m.parts[i] = m.parsePart(d, m.parts[i-1])
	}
	if err := d.Finish(); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Map) parsePart(d *wire.Decoder, before part) part {
	p := part{Part: before.Part, checkpoint: checkpointRef{offset: before.checkpoint.end()}}
	p.Offset += int64(d.Uint(uint64(math.MaxInt64/2 - before.Offset)))
	p.Lines += int64(d.Uint(uint64(p.Offset - before.Offset)))
	if d.Uint(1) == 1 {
		p.Context = string(d.Field(math.MaxInt32))
	}
	p.storedBytes = p.Offset
	if m.gzip {
		p.storedBytes = before.storedBytes + int64(d.Uint(uint64(m.sums.sizeBytes)))
		p.checkpoint.sizeBytes = int64(d.Uint(maxCheckpointBytes))
	}
	if p.checkpoint.sizeBytes > 0 {
		p.checkpoint.sum = d.Uint64()
	}
	if !d.Require(p.Offset > before.Offset && p.storedBytes <= m.sums.sizeBytes, "a part is empty, or outside its file") {
		return before
	}
	return p
}
