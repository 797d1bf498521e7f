package manifest

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

func chunkOf(edit ...byte) []byte {
	body := append([]byte{wholeChunk}, edit...)
	return append(le.AppendUint16(le.AppendUint32(nil, blocks.MaskedCRC(body)), uint16(len(edit))), body...)
}

func addTable(number byte) []byte {
	return []byte{tagTableSequences, 6, number, 99, 1, 'a', 1, 'z', 1, 1}
}

// counters are the fields that LevelDB and RocksDB require.
var counters = chunkOf(tagNextFile, 20, tagLastSequence, 5)

func read(t *testing.T, engine Engine, chunks ...[]byte) (State, error) {
	return Read(t.Context(), "MANIFEST", bytes.NewReader(slices.Concat(chunks...)), engine)
}

func TestEveryFlippedBitIsDamageAndEveryCutIsUnfinished(t *testing.T) {
	first := chunkOf(addTable(7)...)
	sound := slices.Concat(first, chunkOf(addTable(8)...))
	for bit := range 8 * len(sound) {
		data := bytes.Clone(sound)
		data[bit/8] ^= 1 << (bit % 8)
		// A last byte that became zero cannot be told from one that was never written.
		_, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), Pebble)
		if !errors.Is(err, fault.ErrDamaged) && data[len(data)-1] != 0 {
			t.Errorf("bit %d: %v", bit, err)
		}
	}
	for end := len(first) + 1; end < len(sound); end++ {
		for _, data := range [][]byte{sound[:end], slices.Concat(sound[:end], make([]byte, 100))} {
			s, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), Pebble)
			if err != nil || !s.Unfinished || len(s.Tables) != 1 {
				t.Errorf("cut at %d, in %d bytes: %+v, %v", end, len(data), s, err)
			}
		}
	}
}

func TestAnAtomicGroupTakesEffectWholeOrNotAtAll(t *testing.T) {
	inGroup := func(number, remaining byte) []byte {
		return chunkOf(append(wire.AppendCount(addTable(number), tagAtomicGroup), remaining)...)
	}
	open := slices.Concat(counters, chunkOf(addTable(7)...), inGroup(8, 1))
	for tables, data := range map[int][]byte{1: open, 3: slices.Concat(open, inGroup(9, 0))} {
		s, err := Read(t.Context(), "MANIFEST", bytes.NewReader(data), "")
		if err != nil || len(s.Tables) != tables || s.Unfinished != (tables == 1) || s.Engine != RocksDB {
			t.Errorf("got %+v, %v; want %d tables", s, err, tables)
		}
	}
}

func TestATagMeansWhatItsEngineSays(t *testing.T) {
	pebbleEdit := slices.Concat(
		[]byte{tagExcision, 2, 'a', 'b', 1, 'z', 0, 111, tagMarkedForCompaction, 6, 7},
		[]byte{tagTableWithOptions, 6, 8, 99, 1, 'a', 1, 'z', 1, 1, optionBlobsWithSizes, 1, 2, 3, 40, 50, 4, 60, 70, optionEnd},
		addTable(9),
	)
	if s, err := read(t, Pebble, chunkOf(pebbleEdit...)); err != nil || len(s.Tables) != 2 || s.FirstLog != 0 {
		t.Errorf("Pebble: %+v, %v", s, err)
	}
	if s, err := read(t, RocksDB, counters, chunkOf(tagMinLog, 12)); err != nil || s.FirstLog != 12 {
		t.Errorf("RocksDB: %+v, %v", s, err)
	}

	for engine, othersEdit := range map[Engine][]byte{Pebble: append(wire.AppendCount(nil, tagFamily), 0), RocksDB: {tagNewBacking, 3, 50}} {
		if _, err := read(t, engine, counters, chunkOf(othersEdit...)); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s with the other's tag: %v", engine, err)
		}
	}
}

func TestAManifestThatEndsBeforeItsCounters(t *testing.T) {
	for _, engine := range []Engine{"", RocksDB} {
		if _, err := read(t, engine, chunkOf(tagComparer, 1, 'c')); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%q: %v", engine, err)
		}
	}
}

func syncedLog(number, sizeBytes byte) []byte {
	return wire.AppendField(wire.AppendCount(nil, tagLogSynced), []byte{number, 2, sizeBytes, 1})
}

func TestTrackedLogs(t *testing.T) {
	deleteBefore5 := wire.AppendField(wire.AppendCount(nil, tagLogsDeleted), []byte{5})
	edits := slices.Concat(syncedLog(4, 10), syncedLog(5, 30), syncedLog(5, 20), deleteBefore5)
	s, err := read(t, RocksDB, counters, chunkOf(edits...))
	if want := []Log{{Number: 5, SyncedBytes: 30}}; err != nil || !slices.Equal(s.TrackedLogs, want) {
		t.Errorf("got %v and %v, want %v", s.TrackedLogs, err, want)
	}
}

// FuzzManifest tries its input as an edit under a right checksum, and then as raw chunks.
func FuzzManifest(f *testing.F) {
	f.Add(addTable(7), chunkOf(tagDeletedTable, 6, 7))
	f.Add([]byte{
		tagNewBacking, 3, 50, tagTableWithRangeKeys, 0, 4, 9, 0, 1, 'a', 1, 'b', 0, 0, optionVirtual, 3, optionBlobs, 1, 1, 2, 3, optionEnd,
	}, []byte{})
	f.Add([]byte{tagExcision, 1, 'a', 1, 'b', 0, 9, tagMarkedForCompaction, 6, 7}, []byte{})
	f.Add(syncedLog(4, 100), counters)
	f.Add([]byte{tagFamily, 1, 1, tagAddFamily, 1, 1, 'f', tagBlobAddition&0x7f | 0x80, 3, 9, 1, 5, 0, 0, 0}, []byte{})
	f.Fuzz(func(t *testing.T, edit, rest []byte) {
		for _, engine := range []Engine{"", Pebble, RocksDB} {
			s, err := read(t, engine, counters, chunkOf(edit...), rest)
			if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
				t.Fatalf("an error of no known class: %v", err)
			}
			for _, table := range s.Tables {
				if table.Level < 0 || table.Level > maxLevel || table.SizeBytes < 0 || table.Family == nil {
					t.Fatalf("impossible table %+v", table)
				}
			}
			if _, err := ReadLogStart(bytes.NewReader(rest), 1, engine); err != nil {
				t.Fatalf("as a write-ahead log: %v", err)
			}
		}
	})
}
