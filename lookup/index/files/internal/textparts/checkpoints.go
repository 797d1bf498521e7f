package textparts

import (
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/gzipseek"
)

// read returns the stored form of a checkpoint.
func (c checkpointRef) read(checkpoints io.ReaderAt) ([]byte, error) {
	data := make([]byte, c.sizeBytes)
	if n, err := checkpoints.ReadAt(data, c.offset); n < len(data) {
		return nil, fmt.Errorf("reading a checkpoint: %w", err)
	}
	if xxh3.Hash(data) != c.sum {
		return nil, fault.Damaged("", c.offset, "a checkpoint fails its checksum")
	}
	return data, nil
}

// maxCheckpointTries bounds the reads where all of a file's checkpoints are lost.
const maxCheckpointTries = 4

// checkpointFor returns a checkpoint at or before a part. If that is not the nearest,
// skipped says why. The last resort is the start of the file.
func (m *Map) checkpointFor(number int, checkpoints io.ReaderAt) (c gzipseek.Checkpoint, skipped error) {
	for tries := 0; number > 0 && tries < maxCheckpointTries; number-- {
		p := m.parts[number]
		if p.checkpoint.sizeBytes == 0 {
			continue
		}
		data, err := p.checkpoint.read(checkpoints)
		if err == nil {
			c, err = gzipseek.ParseCheckpoint(data)
		}
		if err == nil && c.TextOffset <= p.Offset && c.StoredOffset <= p.storedBytes {
			return c, skipped
		}
		if skipped == nil {
			skipped = err
		}
		tries++
	}
	return gzipseek.Checkpoint{}, skipped
}

// copyCheckpoints writes those of some leading parts, and checks each.
func copyCheckpoints(dst io.Writer, parts []part, checkpoints io.ReaderAt) error {
	for _, p := range parts {
		if p.checkpoint.sizeBytes == 0 {
			continue
		}
		data, err := p.checkpoint.read(checkpoints)
		if err != nil {
			return err
		}
		if _, err := dst.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// CheckCheckpoints reads those of the parts that are kept and of the tail, and returns the first fault.
func (l Layout) CheckCheckpoints(checkpoints io.ReaderAt) error {
	return copyCheckpoints(io.Discard, l.m.parts[:l.Parts()], checkpoints)
}
