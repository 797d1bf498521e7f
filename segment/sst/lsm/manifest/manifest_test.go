package manifest

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

func chunkOf(edit ...byte) []byte {
	body := append([]byte{wholeChunk}, edit...)
	return append(le.AppendUint16(le.AppendUint32(nil, blocks.MaskedCRC(body)), uint16(len(edit))), body...)
}

func addTable(number byte) []byte { return []byte{tagTable2, 6, number, 99, 1, 'a', 1, 'z', 1, 1} }

func TestEveryFlippedBitIsDamageAndEveryCutIsUnfinished(t *testing.T) {
	first := chunkOf(addTable(7)...)
	sound := slices.Concat(first, chunkOf(addTable(8)...))
	for bit := range 8 * len(sound) {
		data := bytes.Clone(sound)
		data[bit/8] ^= 1 << (bit % 8)
		// A last byte that became zero cannot be told from one that was never written.
		if _, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), Pebble); !errors.Is(err, fault.ErrDamaged) && data[len(data)-1] != 0 {
			t.Errorf("bit %d: %v", bit, err)
		}
	}
	for end := len(first) + 1; end < len(sound); end++ {
		for _, data := range [][]byte{sound[:end], slices.Concat(sound[:end], make([]byte, 100))} {
			if s, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), Pebble); err != nil || !s.Unfinished || len(s.Tables) != 1 {
				t.Errorf("cut at %d, in %d bytes: %+v, %v", end, len(data), s, err)
			}
		}
	}
}

func TestAnAtomicGroupTakesEffectWholeOrNotAtAll(t *testing.T) {
	inGroup := func(number, remaining byte) []byte {
		return chunkOf(append(wire.AppendCount(addTable(number), tagAtomicGroup), remaining)...)
	}
	open := slices.Concat(chunkOf(addTable(7)...), inGroup(8, 1))
	for tables, data := range map[int][]byte{1: open, 3: slices.Concat(open, inGroup(9, 0))} {
		s, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), "")
		if err != nil || len(s.Tables) != tables || s.Unfinished != (tables == 1) || s.Engine != RocksDB {
			t.Errorf("got %+v, %v; want %d tables", s, err, tables)
		}
	}
}

// FuzzManifest tries its input as an edit under a right checksum, and then as raw chunks.
func FuzzManifest(f *testing.F) {
	f.Add(addTable(7), chunkOf(tagDeletedTable, 6, 7))
	f.Add([]byte{tagNewBacking, 3, 50, tagTable5, 0, 4, 9, 0, 1, 'a', 1, 'b', 0, 0, optionVirtual, 3, optionBlobs, 1, 1, 2, 3, optionEnd}, []byte{})
	f.Add([]byte{tagFamily, 1, 1, tagAddFamily, 1, 1, 'f', tagBlobAddition&0x7f | 0x80, 3, 9, 1, 5, 0, 0, 0}, []byte{})
	f.Fuzz(func(t *testing.T, edit, rest []byte) {
		s, err := Read(t.Context(), "MANIFEST", bytes.NewReader(append(chunkOf(edit...), rest...)), "")
		if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("an error of no known class: %v", err)
		}
		for _, table := range s.Tables {
			if table.Level < 0 || table.Level > maxLevel || table.SizeBytes < 0 || table.Family == nil {
				t.Fatalf("impossible table %+v", table)
			}
		}
		for _, engine := range []Engine{Pebble, RocksDB} {
			if _, err := HasWrites(bytes.NewReader(rest), 1, engine); err != nil {
				t.Fatalf("as a write-ahead log: %v", err)
			}
		}
	})
}
