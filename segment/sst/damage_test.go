package sst_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestEveryFlipAndCut(t *testing.T) {
	want := ssttest.SampleRecords(12)
	for _, format := range []sstable.TableFormat{sstable.TableFormatPebblev1, sstable.TableFormatMax} {
		sound := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: format, BlockSize: 200, FilterPolicy: ssttest.Bloom}, want)
		for i := range sound {
			if _, err := load(sound[:i]); !errors.Is(err, sst.ErrDamaged) {
				t.Fatalf("%v cut at %d: %v", format, i, err)
			}
			data := bytes.Clone(sound)
			data[i] ^= 1 << (i % 8)
			if got, err := load(data); err == nil && !slices.Equal(got, want) {
				t.Fatalf("%v flipped at %d: wrong records", format, i)
			}
			unchecked := format < sstable.TableFormatPebblev6 && i >= len(sound)-format.FooterSize() // such a footer has no checksum
			if faults, err := ssttest.VerifyBytes(data); len(faults) == 0 && err == nil && !unchecked {
				t.Fatalf("%v flipped at %d: Verify found nothing", format, i)
			}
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
	return specimen{data, ssttest.BlocksOf(t, data), &ssttest.MustOpen(t, data).File}
}

func specimens(t testing.TB, codec *block.CompressionProfile) []specimen {
	opts := sstable.WriterOptions{Compression: codec, FilterPolicy: ssttest.Bloom, BlockSize: 300, IndexBlockSize: 64}
	var tables [][]byte
	for _, opts.TableFormat = range []sstable.TableFormat{sstable.TableFormatPebblev4, sstable.TableFormatMax} {
		versioned, _ := ssttest.VersionedTable(t, opts)
		tables = append(tables, versioned, ssttest.TableOf(t, opts, ssttest.SampleRecords(16)))
	}
	var all []specimen
	for _, data := range append(tables, ssttest.CockroachTable(t, opts, 3)) {
		all = append(all, specimenOf(t, data))
	}
	return all
}

func keptSpecimens(t testing.TB) []specimen {
	var all []specimen
	for _, name := range kept {
		all = append(all, specimenOf(t, ssttest.KeptTable(t, name)))
	}
	return all
}

// tryPatch overwrites part of the table, puts its checksums right and reads it
// in every way. Any answer will do but a crash, disorder or an unknown error.
func (s specimen) tryPatch(t *testing.T, offset int, patch []byte) {
	data := bytes.Clone(s.data)
	copy(data[offset:], patch)
	ssttest.ResealAs(s.file, data, s.blocks...)
	_, verifyErr := ssttest.VerifyBytes(data)
	records, readErr := load(data)
	table, boundsErr := ssttest.InMemory(data).Open(t.Context())
	if boundsErr == nil {
		_, _, boundsErr = table.Bounds(t.Context())
		ssttest.Check(t, table.Close())
	}
	for _, err := range []error{verifyErr, readErr, boundsErr} {
		if err != nil && !errors.Is(err, sst.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
			t.Fatalf("%x at %d: an error of no known class: %v", patch, offset, err)
		}
	}
	for i := 1; i < len(records); i++ {
		if records[i-1].Key >= records[i].Key {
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
