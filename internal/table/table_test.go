package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/internal/workload"
)

var testID = ID{1, 2, 3}

// memFile counts its reads.
type memFile struct {
	data                 []byte
	reads, read, largest int
}

func (f *memFile) ReadAt(_ context.Context, p []byte, off int64) error {
	f.reads++
	f.read += len(p)
	f.largest = max(f.largest, len(p))
	if off > int64(len(f.data)-len(p)) {
		return io.ErrUnexpectedEOF
	}
	copy(p, f.data[off:])
	return nil
}

func (f *memFile) resetCounts() { *f = memFile{data: f.data} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addAll(t testing.TB, w *Writer, keys, values [][]byte) {
	t.Helper()
	for i, key := range keys {
		check(t, w.Add(key, values[i], filter.Hash(key), false))
	}
}

// write returns the data blocks and the index of a segment.
func write(t testing.TB, method Compression, blockBytes int, keys, values [][]byte) (*memFile, Ref) {
	t.Helper()
	var out bytes.Buffer
	w := NewWriter(&out, testID, method, blockBytes)
	addAll(t, w, keys, values)
	estimate := w.EstimatedBytes()

	p := Properties{Summary: Summary{ID: testID}}
	check(t, w.Finish(&p))
	check(t, w.Flush())
	if estimate > int64(out.Len()) {
		t.Fatalf("%d bytes were estimated at %d", out.Len(), estimate)
	}
	return &memFile{data: out.Bytes()}, RefOf("t.seg", &p.Summary)
}

// writeFlat gives the segment a flat index however large it is, as version 1 allows.
func writeFlat(t testing.TB, method Compression, blockBytes int, keys, values [][]byte) (*memFile, Ref) {
	t.Helper()
	var out bytes.Buffer
	w := NewWriter(&out, testID, method, blockBytes)
	addAll(t, w, keys, values)
	check(t, w.finishBlock())
	check(t, w.Flush())
	return sealIndex(out.Bytes(), w.index.appendFlat(nil, w.lastKey))
}

// wantDamageAt wants an ErrDamaged that names the test segment and an offset.
func wantDamageAt(t *testing.T, what string, err error, offset int64) {
	t.Helper()
	placed, ok := errors.AsType[*fault.Error](err)
	if !ok || !errors.Is(err, fault.ErrDamaged) || placed.File != "t.seg" || placed.Offset != offset {
		t.Fatalf("%s: got %v, want damage at offset %d", what, err, offset)
	}
}

func mustIndex(t testing.TB, f wire.File, ref Ref) *Index {
	t.Helper()
	index, err := ReadIndex(t.Context(), f, ref)
	check(t, err)
	return index
}

// onlyPage reads a small index.
func onlyPage(t testing.TB, f wire.File, ref Ref) *Page {
	t.Helper()
	return mustIndex(t, f, ref).Held(0)
}

func blockOf(keys ...string) Block { return builderOf(keys...).finish(nil) }

func builderOf(keys ...string) *blockBuilder {
	b := new(blockBuilder)
	for _, key := range keys {
		b.add([]byte(key), []byte("value of "+key), filter.Hash([]byte(key)), false)
	}
	return b
}

func sealIndex(data, body []byte) (*memFile, Ref) {
	file := wire.SealAt(append(bytes.Clone(data), body...), len(data), testID, int64(len(data)))
	return &memFile{data: file}, Ref{"t.seg", testID, int64(len(data)), int64(len(file) - len(data))}
}

// forge stores blocks under right checksums, with the separators given.
func forge(t testing.TB, largest string, separators []string, blocks ...Block) (*memFile, Ref) {
	t.Helper()
	var data []byte
	body := wire.AppendField([]byte{Version, byte(len(blocks)), 0}, []byte(largest))
	for i, block := range blocks {
		start := len(data)
		var err error
		data, err = appendStored(data, block, NoCompression, testID, int64(start))
		check(t, err)
		body = wire.AppendField(binary.AppendUvarint(body, uint64(len(data)-start)), []byte(separators[i]))
	}
	return sealIndex(data, body)
}

func sealBlock(payload []byte, decodedBytes uint32, method Compression) []byte {
	stored := append(le.AppendUint32(bytes.Clone(payload), decodedBytes), method.storedNumber())
	return wire.SealAt(stored, 0, testID, 0)
}

func TestAHitIsOneReadAndNoAllocation(t *testing.T) {
	keys, values := workload.SortedRecords(0, 2000)
	for _, method := range []Compression{NoCompression, S2, Zstd} {
		f, ref := write(t, method, 4096, keys, values)
		index := onlyPage(t, f, ref)
		var buf Buffer
		room := make([]byte, 0, 200)
		ctx, i := t.Context(), 0
		allocations := testing.AllocsPerRun(len(keys)-1, func() {
			key := [workload.KeyBytes]byte(keys[i]) // stays on the stack unless it escapes
			n, _ := index.Find(key[:])
			block, err := index.ReadBlock(ctx, f, n, &buf)
			check(t, err)
			value, state, err := block.AppendGet(room, key[:])
			if state != Present || err != nil || !bytes.Equal(value, values[i]) || len(block) > 4096 {
				t.Fatalf("record %d, in a block of %d bytes: %q, %v, %v", i, len(block), value, state, err)
			}
			i++
		})
		if f.reads != 1+len(keys) || allocations > 0 && !testenv.Race {
			t.Errorf("%v: %d reads for the index and %d hits, %v allocations a hit", method, f.reads, len(keys), allocations)
		}
	}
}

func TestColumnsOfEveryWidth(t *testing.T) {
	for name, c := range map[string]struct {
		count, blocks int
		record        func(i int) (key, value string)
		widths        [2]byte
	}{
		"uniform": {
			count: 100, blocks: 1, widths: [2]byte{noEnds, noEnds},
			record: func(i int) (string, string) { return fmt.Sprintf("%03d", i), "v" },
		},
		"narrow": {
			count: 100, blocks: 1, widths: [2]byte{narrowEnds, narrowEnds},
			record: func(i int) (string, string) { return fmt.Sprintf("%03d%*s", i, i, ""), fmt.Sprint(i) },
		},
		"wide": {
			count: 500, blocks: 1, widths: [2]byte{wideEnds, wideEnds},
			record: func(i int) (string, string) { return fmt.Sprintf("%03d%*s", i, i, ""), fmt.Sprintf("%*d", i, i) },
		},
		"record limit": {
			count: maxBlockRecords + 1, blocks: 2, widths: [2]byte{noEnds, noEnds},
			record: func(i int) (string, string) { return fmt.Sprintf("%05d", i), "" },
		},
	} {
		var keys, values [][]byte
		for i := range c.count {
			key, value := c.record(i)
			keys, values = append(keys, []byte(key)), append(values, []byte(value))
		}
		f, ref := write(t, Zstd, 1<<20, keys, values)
		index := onlyPage(t, f, ref)
		block, err := index.ReadBlock(t.Context(), f, 0, new(Buffer))
		check(t, err)
		if [2]byte(block[2:]) != c.widths || index.Blocks() != c.blocks {
			t.Errorf("%s: widths %v in %d blocks", name, block[2:4], index.Blocks())
		}
		for i := 0; i < min(c.count, maxBlockRecords); i += 1 + c.count/500 {
			if value, state, err := block.AppendGet(nil, keys[i]); state != Present || err != nil || !bytes.Equal(value, values[i]) {
				t.Fatalf("%s: record %d: %q, %v, %v", name, i, value, state, err)
			}
		}
	}
}

func TestReadAheadStartsSmallAndIsCapped(t *testing.T) {
	keys, values := workload.SortedRecords(0, 20_000)
	f, ref := write(t, S2, 4096, keys, values)
	index := mustIndex(t, f, ref)
	f.resetCounts()
	c := NewCursor(t.Context(), f, index)
	c.Seek(keys[10_000])
	if !c.Next() || f.reads != 1 || f.read > 4096 {
		t.Errorf("a seek took %d reads of %d bytes", f.reads, f.read)
	}
	f.resetCounts()
	records := 0
	for c.Seek(nil); c.Next(); {
		records++
	}
	mostReads := 8 + f.read/defaultReadAheadBytes
	if records != len(keys) || int64(f.read) != ref.DataBytes || f.largest > defaultReadAheadBytes || f.reads > mostReads {
		t.Errorf("a scan of %d records in %d bytes took %d reads of %d, the largest %d", records, ref.DataBytes, f.reads, f.read, f.largest)
	}
}

func TestChecksumsCoverThePlace(t *testing.T) {
	f, ref := forge(t, "b", []string{"a", "b"}, blockOf("a"), blockOf("b"))
	index := onlyPage(t, f, ref)
	copy(f.data[index.Offset(1):], f.data[:index.Offset(1)])
	_, err := index.ReadBlock(t.Context(), f, 1, new(Buffer))
	wantDamageAt(t, "a misplaced block", err, index.Offset(1))
	index.id[0]++
	if _, err := index.ReadBlock(t.Context(), f, 0, new(Buffer)); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("another segment's block: %v", err)
	}
	ref.ID[0]++
	if _, err := ReadIndex(t.Context(), f, ref); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("another segment's index: %v", err)
	}
}

func TestLengthsAreNotTrusted(t *testing.T) {
	bomb, err := appendZstd(nil, make([]byte, 32<<20))
	check(t, err)
	decode := func(payload []byte, decodedBytes uint32, method Compression) func() error {
		return func() error {
			_, err := new(Buffer).decode(sealBlock(payload, decodedBytes, method), testID, 0)
			return err
		}
	}
	readIndex := func(f *memFile, ref Ref) func() error {
		return func() error {
			_, err := ReadIndex(t.Context(), f, ref)
			return err
		}
	}
	data := make([]byte, 100)
	for name, parse := range map[string]func() error{
		"trailer":              decode([]byte{0}, 1<<32-1, S2),
		"raw length":           decode([]byte{0}, 2, NoCompression),
		"s2 header":            decode(binary.AppendUvarint(nil, 1<<30), 100, S2),
		"zstd frame":           decode(bomb, 100, Zstd),
		"count of blocks":      readIndex(sealIndex(data, binary.AppendUvarint([]byte{Version}, 1<<60))),
		"separator":            readIndex(sealIndex(data, binary.AppendUvarint([]byte{Version, 1, 0, 0, 100}, 1<<60))),
		"block past the data":  readIndex(sealIndex(data, []byte{Version, 1, 0, 0, 101, 0})),
		"block of no trailer":  readIndex(sealIndex(data, []byte{Version, 2, 0, 1, 'b', 99, 0, 1, 1, 'b'})),
		"separators descend":   readIndex(sealIndex(data, []byte{Version, 2, 0, 1, 'b', 50, 1, 'b', 50, 1, 'a'})),
		"index beyond a file":  readIndex(&memFile{data: data}, Ref{IndexBytes: 1 << 30}),
		"index beyond a limit": readIndex(&memFile{data: data}, Ref{IndexBytes: 1 << 60}),
		"negative offset":      readIndex(&memFile{data: data}, Ref{DataBytes: -1, IndexBytes: 20}),
	} {
		var err error
		if n := testenv.AllocatedBytes(func() { err = parse() }); !errors.Is(err, fault.ErrDamaged) || n > 4<<20 {
			t.Errorf("%s: %v after allocating %d bytes", name, err, n)
		}
	}
	for name, parse := range map[string]func() error{
		"compression": decode([]byte{0}, 1, NoCompression+deltaCodec+1),
		"index":       readIndex(sealIndex(nil, []byte{TwoLevelVersion + 1})),
	} {
		if err := parse(); !errors.Is(err, fault.ErrNewerVersion) || errors.Is(err, fault.ErrDamaged) {
			t.Errorf("a newer %s: %v", name, err)
		}
	}
}

func TestCheckerFindsWhatChecksumsCannot(t *testing.T) {
	wrongTag, wrongEnd := blockOf("a", "b", "c"), blockOf("a", "bb", "c")
	wrongTag[blockHeaderBytes+1]++
	wrongEnd[blockHeaderBytes+3+2] = 0xff
	for name, c := range map[string]struct {
		largest    string
		separators []string
		blocks     []Block
		sound      bool
	}{
		"sound":              {"d", []string{"a", "c"}, []Block{blockOf("a", "b"), blockOf("c", "d")}, true},
		"out of order":       {"d", []string{"a"}, []Block{blockOf("a", "c", "b", "d")}, false},
		"wrong tag":          {"c", []string{"a"}, []Block{wrongTag}, false},
		"wrong end":          {"c", []string{"a"}, []Block{wrongEnd}, false},
		"separator too low":  {"d", []string{"a", "b"}, []Block{blockOf("a", "b"), blockOf("c", "d")}, false},
		"separator too high": {"d", []string{"a", "d"}, []Block{blockOf("a", "b"), blockOf("c", "d")}, false},
		"range too narrow":   {"a", []string{"a"}, []Block{blockOf("a", "b")}, false},
		"range too wide":     {"z", []string{"a"}, []Block{blockOf("a", "b")}, false},
	} {
		f, ref := forge(t, c.largest, c.separators, c.blocks...)
		err := checkAll(t, f, mustIndex(t, f, ref))
		if (c.sound && err != nil) || (!c.sound && !errors.Is(err, fault.ErrDamaged)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func checkAll(t *testing.T, f wire.File, index *Index) error {
	checker := NewChecker(f, index)
	for block := range index.Blocks() {
		if _, err := checker.Check(t.Context(), block, func([]byte, uint64, bool) {}); err != nil {
			return err
		}
	}
	return nil
}

// BenchmarkColdHit looks keys up in indexes and blocks far larger than the
// CPU's caches. Each key depends on the last value, as in one Get after another.
func BenchmarkColdHit(b *testing.B) {
	const segments = 64
	indexes, blocks := make([]*Page, segments), make([][]Block, segments)
	for s := range indexes {
		keys, values := workload.SortedRecords(uint64(s)*workload.SegmentKeys, workload.SegmentKeys)
		f, ref := write(b, S2, 4096, keys, values)
		indexes[s] = onlyPage(b, f, ref)
		var buf Buffer
		for i := range indexes[s].Blocks() {
			block, err := indexes[s].ReadBlock(b.Context(), f, i, &buf)
			check(b, err)
			blocks[s] = append(blocks[s], bytes.Clone(block))
		}
	}
	var key, value []byte
	var random uint64
	for b.Loop() {
		random = filter.Mix(random)
		i := random % (segments * workload.SegmentKeys)
		key = workload.Key(key[:0], i)
		n, _ := indexes[i/workload.SegmentKeys].Find(key)
		value, _, _ = blocks[i/workload.SegmentKeys][n].AppendGet(value[:0], key)
		random += uint64(value[10])
	}
}
