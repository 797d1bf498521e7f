package routing

import (
	"bufio"
	"errors"
	"os"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

const spilledEntryBytes = 12

// A spill is a temporary file of sorted runs, each in blocks of batchEntries.
// The blocks have checksums, so that a bad disk cannot hide a key.
type spill struct {
	file   *os.File
	named  bool // the file could not be removed while open
	size   int64
	runs   []run
	counts []uint64 // each member's entries
}

type run struct {
	offset  int64
	entries int
}

func (s *spill) add(sorted []entry, members int) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "skipstone-routing-")
		if err != nil {
			return fault.IO("", fault.NoOffset, err)
		}
		// A file without a name cannot outlive the process.
		s.file, s.named = file, os.Remove(file.Name()) != nil
	}
	s.runs = append(s.runs, run{s.size, len(sorted)})
	s.counts = append(s.counts, make([]uint64, members-len(s.counts))...)
	w := bufio.NewWriterSize(s.file, 256<<10)
	block := make([]byte, batchEntries*spilledEntryBytes+wire.ChecksumBytes)
	for batch := range slices.Chunk(sorted, batchEntries) {
		for i, e := range batch {
			stored := block[i*spilledEntryBytes:][:spilledEntryBytes]
			le.PutUint64(stored, e.hash)
			le.PutUint32(stored[8:], uint32(e.member))
			s.counts[e.member]++
		}
		n, _ := w.Write(wire.SealAt(block[:len(batch)*spilledEntryBytes], 0, [16]byte{}, s.size)) // Flush has the error
		s.size += int64(n)
	}
	return fault.IO("", fault.NoOffset, w.Flush())
}

// sources shares the entries that are kept evenly among the runs, since only
// the sum must be exact.
func (s *spill) sources(renamed []uint32) []sized {
	var kept uint64
	for member, count := range s.counts {
		if renamed[member] != droppedMember {
			kept += count
		}
	}
	var sources []sized
	for i, r := range s.runs {
		share := kept / uint64(len(s.runs)-i)
		sources, kept = append(sources, sized{s.read(r, renamed), share}), kept-share
	}
	return sources
}

func (s *spill) read(r run, renamed []uint32) source {
	block := make([]byte, batchEntries*spilledEntryBytes+wire.ChecksumBytes)
	buffer := make([]entry, batchEntries)
	return func() ([]entry, error) {
		for r.entries > 0 {
			batch := buffer[:min(r.entries, batchEntries)]
			sealed := block[:len(batch)*spilledEntryBytes+wire.ChecksumBytes]
			if _, err := s.file.ReadAt(sealed, r.offset); err != nil {
				return nil, fault.IO(s.file.Name(), r.offset, err)
			}
			if _, intact := wire.UnsealAt(sealed, [16]byte{}, r.offset); !intact {
				return nil, fault.Damaged(s.file.Name(), r.offset, "a temporary file fails its checksum")
			}
			for i := range batch {
				stored := sealed[i*spilledEntryBytes:][:spilledEntryBytes]
				batch[i] = entry{le.Uint64(stored), uint64(le.Uint32(stored[8:]))}
			}
			r = run{r.offset + int64(len(sealed)), r.entries - len(batch)}
			if batch = rename(batch, batch, renamed); len(batch) > 0 {
				return batch, nil
			}
		}
		return nil, nil
	}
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
