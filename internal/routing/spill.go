package routing

import (
	"bufio"
	"errors"
	"os"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	// A spilled entry is eight bytes of hash and four of member.
	spilledEntryBytes = 12
	spilledBlockBytes = batchEntries*spilledEntryBytes + wire.ChecksumBytes
)

// spillID stands in for a file's ID in the checksums, which need only their offsets.
var spillID [16]byte

// A spill is a temporary file of sorted runs, one for each time that a builder's
// buffer filled. A run is in blocks of batchEntries, so that merging many takes
// little memory. The blocks have checksums, so that a bad disk cannot hide a key.
type spill struct {
	file   *os.File // nil until the first run
	named  bool     // the file could not be removed while open
	size   int64
	runs   []run
	counts []uint64 // each member's entries
}

type run struct {
	offset  int64
	entries int
}

// add writes a run, whose members are all below members.
func (s *spill) add(sorted []entry, members int) error {
	if s.file == nil {
		if err := s.create(); err != nil {
			return err
		}
	}
	s.runs = append(s.runs, run{offset: s.size, entries: len(sorted)})
	s.counts = append(s.counts, make([]uint64, members-len(s.counts))...)

	w := bufio.NewWriterSize(s.file, 256<<10)
	block := make([]byte, spilledBlockBytes)
	for batch := range slices.Chunk(sorted, batchEntries) {
		for i, e := range batch {
			stored := block[i*spilledEntryBytes:][:spilledEntryBytes]
			le.PutUint64(stored, e.hash)
			le.PutUint32(stored[8:], uint32(e.member))
			s.counts[e.member]++
		}
		sealed := wire.SealAt(block[:len(batch)*spilledEntryBytes], 0, spillID, s.size)
		if _, err := w.Write(sealed); err != nil {
			return fault.IO("", fault.NoOffset, err)
		}
		s.size += int64(len(sealed))
	}
	return fault.IO("", fault.NoOffset, w.Flush())
}

func (s *spill) create() error {
	file, err := os.CreateTemp("", "skipstone-routing-")
	if err != nil {
		return fault.IO("", fault.NoOffset, err)
	}
	s.file = file

	// A file without a name cannot outlive the process.
	if err := os.Remove(file.Name()); err != nil {
		s.named = true
	}
	return nil
}

// sources returns a source for each run. It shares the entries that are kept
// evenly among them, since only the sum must be exact.
func (s *spill) sources(renamed renaming) []source {
	left := renamed.kept(s.counts)
	var sources []source
	for i, r := range s.runs {
		reader := &runReader{
			file:    s.file,
			left:    r,
			renamed: renamed,
			block:   make([]byte, spilledBlockBytes),
			buffer:  make([]entry, batchEntries),
		}
		share := left / uint64(len(s.runs)-i)
		sources = append(sources, source{next: reader.next, entries: share})
		left -= share
	}
	return sources
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return fault.IO("", fault.NoOffset, err)
}

// A runReader reads one run back, a block at a time.
type runReader struct {
	file    *os.File
	left    run // the part that is still to be read
	renamed renaming
	block   []byte
	buffer  []entry
}

func (r *runReader) next() ([]entry, error) {
	for r.left.entries > 0 {
		batch, err := r.readBlock()
		if err != nil {
			return nil, err
		}
		batch = r.renamed.apply(batch, batch)
		if len(batch) > 0 {
			return batch, nil
		}
	}
	return nil, nil
}

func (r *runReader) readBlock() ([]entry, error) {
	offset := r.left.offset
	batch := r.buffer[:min(r.left.entries, batchEntries)]
	sealed := r.block[:len(batch)*spilledEntryBytes+wire.ChecksumBytes]
	if _, err := r.file.ReadAt(sealed, offset); err != nil {
		return nil, fault.IO(r.file.Name(), offset, err)
	}
	if _, intact := wire.UnsealAt(sealed, spillID, offset); !intact {
		return nil, fault.Damaged(r.file.Name(), offset, "a temporary file fails its checksum")
	}

	for i := range batch {
		stored := sealed[i*spilledEntryBytes:][:spilledEntryBytes]
		batch[i] = entry{hash: le.Uint64(stored), member: uint64(le.Uint32(stored[8:]))}
	}
	r.left.offset += int64(len(sealed))
	r.left.entries -= len(batch)
	return batch, nil
}
