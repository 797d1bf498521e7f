package sst

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

func partsOf(t *testing.T, data []byte) []segment.Part {
	t.Helper()
	faults, err := verifyBytes(data)
	check(t, err)
	var parts []segment.Part
	for _, f := range faults {
		parts = append(parts, f.Part)
	}
	return parts
}

func TestEveryFlipAndCut(t *testing.T) {
	want := sampleRecords(12)
	for _, format := range []sstable.TableFormat{sstable.TableFormatPebblev1, sstable.TableFormatMax} {
		sound := tableOf(t, sstable.WriterOptions{TableFormat: format, BlockSize: 200, FilterPolicy: pebbleBloom}, want)
		for i := range sound {
			if _, err := readAll(sound[:i]); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%v cut at %d: %v", format, i, err)
			}
			data := bytes.Clone(sound)
			data[i] ^= 1 << (i % 8)
			if got, err := readAll(data); err == nil && !slices.Equal(got, want) {
				t.Fatalf("%v flipped at %d: wrong records", format, i)
			}
			unchecked := format < sstable.TableFormatPebblev6 && i >= len(sound)-format.FooterSize() // such a footer has no checksum
			if faults, err := verifyBytes(data); len(faults) == 0 && err == nil && !unchecked {
				t.Fatalf("%v flipped at %d: Verify found nothing", format, i)
			}
		}
	}
}

func TestVerifyFindsAllFaults(t *testing.T) {
	data := tableOf(t, sstable.WriterOptions{BlockSize: 256, FilterPolicy: pebbleBloom}, sampleRecords(200))
	l := mustOpen(t, bytes.Clone(data)).table
	for _, h := range []blocks.Handle{l.Data[1].Handle, l.Data[5].Handle, l.Meta[l.FilterBlock()]} {
		data[h.Offset] ^= 1
	}
	if got, want := partsOf(t, data), []segment.Part{segment.PartData, segment.PartData, segment.PartFilter}; !slices.Equal(got, want) {
		t.Errorf("faults in %v, want %v", got, want)
	}
}

func TestWrongFilterWithRightChecksum(t *testing.T) {
	want := sampleRecords(200)
	sound := tableOf(t, sstable.WriterOptions{FilterPolicy: pebbleBloom}, want)
	l := mustOpen(t, sound).table
	h := l.Meta[l.FilterBlock()]
	for name, change := range map[string]func(filter []byte){
		"bits cleared": func(filter []byte) { clear(filter[:8]) },
		"no lines":     func(filter []byte) { clear(filter[len(filter)-4:]) },
		"empty lines":  func(filter []byte) { filter[len(filter)-1] = 1 },
	} {
		data := bytes.Clone(sound)
		change(data[h.Offset : h.Offset+h.Length])
		reseal(data, h)
		if got := partsOf(t, data); !slices.Equal(got, []segment.Part{segment.PartFilter}) {
			t.Errorf("%s: faults in %v, want the filter", name, got)
		}
		if got, err := readAll(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: the records are unreadable: %v", name, err)
		}
	}
}

func TestFiltersAreProbedAsPebbleWould(t *testing.T) {
	const keys, trials = 5000, 100_000
	ribbon, err := pebblev2.NewPolicy(bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01})
	check(t, err)
	stored, _ := workload.SortedRecords(0, keys)
	for _, policy := range []sstable.FilterPolicy{nil, pebbleBloom, ribbon} {
		data := buildTable(t, sstable.WriterOptions{FilterPolicy: policy}, func(w *sstable.Writer) {
			for _, key := range stored {
				check(t, w.Set(key, nil))
			}
		})
		wantSound(t, data)
		filter, err := mustOpen(t, data).ReadFilter(t.Context())
		check(t, err)
		var passed uint64
		for i := range uint64(trials) {
			if filter.MayContain(workload.AbsentKey(nil, i)) {
				passed++
			}
		}
		switch info := filter.Info(); {
		case policy == nil:
			if info.Policy != "" || info.Known || passed != trials {
				t.Errorf("no filter: %+v passed %d keys", info, passed)
			}
		case info.Policy != policy.Name() || !info.Known || info.SizeBytes == 0:
			t.Errorf("%s: %+v", policy.Name(), info)
		case info.Kind == bloomblock.Ribbon:
			testenv.CheckRate(t, passed, trials, info.Rate)
		case info.Hashes != 6 || passed < trials/200 || passed > trials/50 || info.Occupancy < 0.4 || info.Occupancy > 0.5:
			t.Errorf("10 bits a key: %+v passed %d of %d keys", info, passed, trials)
		}
	}
}

func TestHugeClaimsAreErrors(t *testing.T) {
	const huge = 4 << 40
	rows := sstable.WriterOptions{TableFormat: sstable.TableFormatPebblev1, Compression: sstable.NoCompression, IndexBlockSize: 1 << 20}
	zstd := sstable.WriterOptions{Compression: sstable.ZstdCompression}
	columns := sstable.WriterOptions{Compression: sstable.NoCompression, TableFormat: sstable.TableFormatMax}
	overwrite := func(data []byte, h blocks.Handle, with ...byte) {
		copy(data[h.Offset:], with)
		reseal(data, h)
	}
	for name, c := range map[string]struct {
		opts   sstable.WriterOptions
		change func(data []byte, l *lsm.Table)
	}{
		"zstd length": {zstd, func(data []byte, l *lsm.Table) { overwrite(data, l.Data[0].Handle, binary.AppendUvarint(nil, huge)...) }},
		"snappy length": {sstable.WriterOptions{}, func(data []byte, l *lsm.Table) {
			overwrite(data, l.Data[0].Handle, binary.AppendUvarint(nil, 1<<31-1)...)
		}},
		"footer handle that overflows": {rows, func(data []byte, _ *lsm.Table) {
			binary.AppendUvarint(binary.AppendUvarint(data[:len(data)-rows.TableFormat.FooterSize()+1], 1<<64-huge), huge)
		}},
		"index handle": {rows, func(data []byte, l *lsm.Table) {
			// The first entry's handle takes over most of its key's bytes.
			keyBytes, valueBytes := data[l.Index.Offset+1], data[l.Index.Offset+2]
			overwrite(data, l.Index, binary.AppendUvarint([]byte{0, 1, keyBytes + valueBytes - 1, 'k', 0}, huge)...)
		}},
		"row key length": {rows, func(data []byte, l *lsm.Table) {
			overwrite(data, l.Data[0].Handle, binary.AppendUvarint([]byte{0}, 1<<32-1)...)
		}},
		"longest key":          {columns, func(data []byte, l *lsm.Table) { overwrite(data, l.Data[0].Handle, 0xff, 0xff, 0xff, 0xfe) }},
		"rows of a data block": {columns, func(data []byte, l *lsm.Table) { data[l.Data[0].Offset+10] = 0xff; reseal(data, l.Data[0].Handle) }},
	} {
		data := tableOf(t, c.opts, sampleRecords(200))
		c.change(data, mustOpen(t, bytes.Clone(data)).table)
		var err error
		if n := testenv.AllocatedBytes(func() { _, err = readAll(data) }); !errors.Is(err, ErrDamaged) || n > 4<<20 {
			t.Errorf("%s: %v after allocating %d bytes", name, err, n)
		}
		if len(partsOf(t, data)) == 0 {
			t.Errorf("%s: Verify found nothing", name)
		}
	}
}

// specimen is a small sound table, and where its blocks are.
type specimen struct {
	data   []byte
	blocks []blocks.Handle
	file   *blocks.File
}

func specimenOf(t testing.TB, data []byte) specimen {
	return specimen{data, blocksOf(t, data), &mustOpen(t, data).table.File}
}

func specimens(t testing.TB, codec *block.CompressionProfile) []specimen {
	opts := sstable.WriterOptions{Compression: codec, FilterPolicy: pebbleBloom, BlockSize: 300, IndexBlockSize: 64}
	var tables [][]byte
	for _, opts.TableFormat = range []sstable.TableFormat{sstable.TableFormatPebblev4, sstable.TableFormatMax} {
		versioned, _ := versionedTable(t, opts)
		tables = append(tables, versioned, tableOf(t, opts, sampleRecords(16)))
	}
	var all []specimen
	for _, data := range append(tables, cockroachTable(t, opts, 3)) {
		all = append(all, specimenOf(t, data))
	}
	return all
}

func keptSpecimens(t testing.TB) (all []specimen) {
	for _, name := range kept {
		all = append(all, specimenOf(t, keptTable(t, name)))
	}
	return all
}

// tryPatch overwrites part of the table, puts its checksums right and reads it
// in every way. Any answer will do but a crash, disorder or an unknown error.
func (s specimen) tryPatch(t *testing.T, offset int, patch []byte) {
	data := bytes.Clone(s.data)
	copy(data[offset:], patch)
	resealAs(s.file, data, s.blocks...)
	_, verifyErr := verifyBytes(data)
	records, readErr := readAll(data)
	table, boundsErr := openBytes(data)
	if boundsErr == nil {
		_, _, boundsErr = table.Bounds(t.Context())
		check(t, table.Close())
	}
	for _, err := range []error{verifyErr, readErr, boundsErr} {
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("%x at %d: an error of no known class: %v", patch, offset, err)
		}
	}
	for i := 1; i < len(records); i++ {
		if records[i-1].key >= records[i].key {
			t.Fatalf("%x at %d: keys out of order", patch, offset)
		}
	}
}

func TestEveryByteUnderRightChecksums(t *testing.T) {
	for _, s := range specimens(t, sstable.NoCompression) {
		for i, b := range s.data {
			patches := []byte{0, 0xff, b + 1, b - 1, b ^ 0x80, b ^ 0x10}
			if !testenv.Long() {
				patches = patches[i%len(patches):][:1]
			}
			for _, patch := range patches {
				if !testing.Short() || i%5 == 0 {
					s.tryPatch(t, i, []byte{patch})
				}
			}
		}
	}
}

// The bytes that describe a block are at its two ends.
func TestTheEndsOfOtherEnginesBlocksUnderRightChecksums(t *testing.T) {
	for _, s := range keptSpecimens(t) {
		for i, h := range s.blocks {
			for _, at := range []uint64{h.Offset + uint64(i%4), h.Offset + h.Length - 1 - uint64(i%5)} {
				s.tryPatch(t, int(at), []byte{[]byte{0xff, 0, s.data[at] + 1}[i%3]})
			}
		}
	}
}

// Pebble copies keys out of a columnar block without checking either of these,
// and would overwrite the heap.
func TestColumnsThatWouldOverrunABuffer(t *testing.T) {
	opts := sstable.WriterOptions{Compression: sstable.NoCompression, TableFormat: sstable.TableFormatMax}
	descending := tableOf(t, opts, sampleRecords(10)[1:])
	const longestKeyBytes, columnsHeaderBytes = 4, 7
	firstColumn := binary.LittleEndian.Uint32(descending[longestKeyBytes+columnsHeaderBytes+1:])
	descending[firstColumn+2+3] = 0 // past the bundle size and the offsets' width
	understated := cockroachTable(t, opts, 3)
	understated[1] -= 5 // past the schema's header
	for name, data := range map[string][]byte{"descending offsets": descending, "understated longest key": understated} {
		reseal(data, mustOpen(t, data).table.Data[0].Handle)
		faults, err := verifyBytes(data)
		if len(faults) != 1 || err != nil || !strings.Contains(faults[0].Err.Error(), "at offset 0") {
			t.Errorf("%s: %v, %v", name, faults, err)
		}
	}
}

func FuzzTable(f *testing.F) {
	all := append(specimens(f, sstable.NoCompression), specimens(f, sstable.ZstdCompression)...)
	all = append(all, keptSpecimens(f)...)
	for i, s := range all {
		f.Add(uint8(i), uint16(len(s.data)/8), []byte{0xff})
	}
	f.Fuzz(func(t *testing.T, which uint8, offset uint16, patch []byte) {
		s := all[int(which)%len(all)]
		s.tryPatch(t, int(offset)%len(s.data), patch)
	})
}
