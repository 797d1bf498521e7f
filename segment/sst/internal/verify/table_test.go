package verify_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestVerifyFindsAllFaults(t *testing.T) {
	data := ssttest.TableOf(t, sstable.WriterOptions{BlockSize: 256, FilterPolicy: ssttest.Bloom}, ssttest.SampleRecords(200))
	l := ssttest.MustOpen(t, bytes.Clone(data))
	for _, h := range []blocks.Handle{l.Data[1].Handle, l.Data[5].Handle, l.Meta[l.FilterBlock()]} {
		data[h.Offset] ^= 1
	}
	want := []segment.Part{segment.PartData, segment.PartData, segment.PartFilter}
	if got := ssttest.PartsOf(t, data); !slices.Equal(got, want) {
		t.Errorf("faults in %v, want %v", got, want)
	}
}

func TestWrongFilterWithRightChecksum(t *testing.T) {
	want := ssttest.SampleRecords(200)
	sound := ssttest.TableOf(t, sstable.WriterOptions{FilterPolicy: ssttest.Bloom}, want)
	l := ssttest.MustOpen(t, sound)
	h := l.Meta[l.FilterBlock()]
	for name, change := range map[string]func(filter []byte){
		"bits cleared": func(filter []byte) { clear(filter[:8]) },
		"no lines":     func(filter []byte) { clear(filter[len(filter)-4:]) },
		"empty lines":  func(filter []byte) { filter[len(filter)-1] = 1 },
	} {
		data := bytes.Clone(sound)
		change(data[h.Offset : h.Offset+h.Length])
		ssttest.Reseal(data, h)
		if got := ssttest.PartsOf(t, data); !slices.Equal(got, []segment.Part{segment.PartFilter}) {
			t.Errorf("%s: faults in %v, want the filter", name, got)
		}
		if got, err := ssttest.ReadAll(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: the records are unreadable: %v", name, err)
		}
	}
}

func TestSplitUnderTheDefaultName(t *testing.T) {
	comparer := *sstable.DefaultComparer
	comparer.Split = func(key []byte) int { return len(bytes.TrimRight(key, "@xyz")) }
	for _, format := range []sstable.TableFormat{sstable.TableFormatRocksDBv2, sstable.TableFormatPebblev4, sstable.TableFormatMax} {
		for _, versionedEvery := range []int{1, 100} {
			var records []ssttest.Record
			for i := range 1000 {
				records = append(records, ssttest.Record{Key: fmt.Sprintf("%04d", i)})
				if i%versionedEvery == 0 {
					records = append(records, ssttest.Record{Key: fmt.Sprintf("%04d@x", i)})
					records = append(records, ssttest.Record{Key: fmt.Sprintf("%04d@y", i)})
				}
			}
			data := ssttest.TableOf(t, sstable.WriterOptions{TableFormat: format, Comparer: &comparer, FilterPolicy: ssttest.Bloom}, records)
			ssttest.WantVerdict(t, ssttest.Saved(t, data), "not checked: .*a Split of its own")
		}
	}
}

// The filter lacks a tenth of the keys, and holds by chance a prefix of them all.
func TestALuckyPrefixDoesNotExcuseAWrongFilter(t *testing.T) {
	comparer := *sstable.DefaultComparer
	comparer.Split = func(key []byte) int {
		if bytes.HasSuffix(key, []byte("5")) {
			return len("key-")
		}
		return len(key)
	}
	data := ssttest.TableOf(t, sstable.WriterOptions{Comparer: &comparer, FilterPolicy: ssttest.Bloom}, ssttest.SampleRecords(200))
	ssttest.WantVerdict(t, ssttest.Saved(t, data), "damaged: .*the filter hides 20 ")
}

func TestAnUnknownEntryOfTheMetaindexNeedNotBeABlock(t *testing.T) {
	data := ssttest.BuildTable(t, sstable.WriterOptions{TableFormat: sstable.TableFormatPebblev2}, func(w *sstable.Writer) {
		ssttest.Check(t, w.RangeKeySet([]byte("m"), []byte("n"), nil, nil))
	})
	table := ssttest.MustOpen(t, bytes.Clone(data))
	data[table.Meta["pebble.range_key"].Offset] ^= 1
	ssttest.WantVerdict(t, ssttest.Saved(t, data), "damaged: .*checksum")

	copy(data[bytes.LastIndex(data, []byte("range_key")):], "other")
	ssttest.Reseal(data, table.Metaindex)
	ssttest.WantVerdict(t, ssttest.Saved(t, data), "not checked: .*pebble.other_key")
}
