package textparts

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/skipstone/skipstone/internal/gzipseek"
)

// Cutter gives the rows of a file's tail, and cuts that into parts as it goes.
type Cutter struct {
	*Reader
	parts       []part
	checkpoints io.Writer
	leastBytes  int64 // of a last part that is sealed
	buffer      []byte
	err         error
}

// Cut starts to read the file's tail, which it must have. It writes the checkpoints of the
// whole file, those that are kept included, or nothing if there are none. The Cutter must be closed.
func (f File) Cut(ctx context.Context, checkpoints io.Writer) (*Cutter, error) {
	l := f.Layout
	parts := slices.Clone(l.m.parts[:l.Parts()])
	if err := copyCheckpoints(checkpoints, parts, f.Checkpoints); err != nil {
		return nil, err
	}
	r, err := f.read(ctx, l.kept, l.Parts(), (*gzipseek.Reader).KeepCheckpoints)
	if err != nil {
		return nil, err
	}
	return &Cutter{Reader: r, parts: parts, checkpoints: checkpoints, leastBytes: f.Options.PartBytes / sealedShare}, nil
}

// Next moves to the next row. When it returns false, call Finish.
func (c *Cutter) Next() bool {
	if c.err != nil || !c.Reader.Next() {
		return false
	}
	if c.Part().Offset != c.parts[len(c.parts)-1].Offset {
		c.err = c.cut()
	}
	return c.err == nil
}

// PartNumber returns that of the part that owns the row.
func (c *Cutter) PartNumber() int { return len(c.parts) - 1 }

func (c *Cutter) cut() error {
	p := part{Part: c.Part(), storedBytes: c.Part().Offset}
	if c.gzip == nil {
		c.parts = append(c.parts, p)
		return nil
	}
	before := c.parts[len(c.parts)-1]
	p.storedBytes = max(c.gzip.StoredOffset(), before.storedBytes)
	p.checkpoint.offset = before.checkpoint.end()
	if checkpoint, ok := c.gzip.TakeCheckpoint(p.Offset); ok {
		c.buffer = checkpoint.Append(c.buffer[:0])
		if _, err := c.checkpoints.Write(c.buffer); err != nil {
			return err
		}
		p.checkpoint.sizeBytes = int64(len(c.buffer))
		p.checkpoint.sum = xxh3.Hash(c.buffer)
	}
	c.parts = append(c.parts, p)
	return nil
}

// sealedShare keeps a log that is indexed every minute from being cut into tiny parts.
const sealedShare = 4

// sealLastPart adds an empty part at the end of a plain file whose last row is finished, so
// that an append costs only what it adds.
func (c *Cutter) sealLastPart() {
	end, isFinished := c.End()
	lastBytes := end.Offset - c.parts[len(c.parts)-1].Offset
	if isFinished && c.gzip == nil && lastBytes > c.leastBytes {
		c.parts = append(c.parts, part{Part: end, storedBytes: end.Offset})
	}
}

// Finish returns the map of the whole file, or what stopped Next.
func (c *Cutter) Finish() (*Map, error) {
	if err := cmp.Or(c.err, c.Err()); err != nil {
		return nil, err
	}
	c.sealLastPart()
	// A codec may stop before the file does, and all of the file needs checksums.
	if _, err := io.Copy(io.Discard, c.blocks); err != nil {
		return nil, err
	}
	return &Map{sums: c.blocks.sums(), gzip: c.gzip != nil, parts: c.parts}, nil
}
