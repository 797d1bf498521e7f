package segment

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/table"
)

// anyKey gives keys that share prefixes, and differ in trailing zeros or only
// past their first eight bytes.
var anyKey = rapid.Custom(func(t *rapid.T) string {
	stem := rapid.SampledFrom([]string{"", "a/", "a/long/shared/stem/", "\xff\xff\xff\xff\xff\xff\xff\xff"}).Draw(t, "stem")
	return stem + string(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, '/', 'a', 0x80, 0xff}), 0, 4).Draw(t, "rest"))
})

var anyRecords = rapid.Custom(func(t *rapid.T) []record {
	shared := rapid.SampledFrom([]string{"", "", "a/"}).Draw(t, "shared")
	lengths := rapid.MapOfN(anyKey, rapid.IntRange(-10, 90), rapid.IntRange(0, 40).Draw(t, "least"), 200).Draw(t, "records")
	var records []record
	for _, key := range slices.Sorted(maps.Keys(lengths)) {
		n := lengths[key]
		records = append(records, record{shared + key, strings.Repeat(key+"v", 90)[:max(n, 0)], n < 0})
	}
	return records
})

var anyOptions = rapid.Custom(func(t *rapid.T) Options {
	return Options{
		// At this rate, many absent keys reach the blocks.
		Filter:      bloomblock.Options{Kind: bloomblock.Kind(rapid.IntRange(0, 3).Draw(t, "kind")), FalsePositiveRate: 0.5},
		Compression: Compression(rapid.IntRange(0, 3).Draw(t, "compression")),
		BlockBytes:  rapid.SampledFrom([]int{0, 64, 200}).Draw(t, "block"),
		PrefixRule:  rapid.SampledFrom([]PrefixRule{{}, FixedPrefix(3), DelimitedPrefix('/'), WithoutSuffix(2)}).Draw(t, "rule"),
	}
})

func TestAgainstASortedSlice(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		records := anyRecords.Draw(t, "records")
		data, summary := write(t, anyOptions.Draw(t, "options"), testID, records)
		wantFaults(t, data, VerifyOptions{Summary: &summary, Filters: []FilterCopy{{Filter: summary.Filter}}})
		r, unfiltered := mustOpen(t, data), mustOpen(t, data)
		unfiltered.filterBlock = nil
		wantRecords(t, r, records)
		if !reflect.DeepEqual(r.Summary(), summary) || summary.Keys != uint64(len(records)) || summary.SizeBytes != int64(len(data)) {
			t.Fatalf("read the summary %+v, and wrote %+v", r.Summary(), summary)
		}
		c := r.NewCursor(ctx)
		for _, key := range rapid.SliceOfN(anyKey, 20, 20).Draw(t, "probes") {
			i, found := slices.BinarySearchFunc(records, key, func(r record, key string) int { return strings.Compare(r.key, key) })
			if _, state, err := unfiltered.Get(ctx, []byte(key)); err != nil || found == (state == Absent) {
				t.Fatalf("Get(%q) = %v, %v", key, state, err)
			}
			c.Seek([]byte(key))
			for end := i + 5; i < end; i++ {
				if ok := c.Next(); ok != (i < len(records)) || ok && string(c.Key()) != records[i].key {
					t.Fatalf("after Seek(%q), record %d is %q, %v, %v", key, i, c.Key(), ok, c.Err())
				}
			}
		}
	})
}

func TestReadsAreCounted(t *testing.T) {
	data, summary := write(t, Options{Filter: bloomblock.Options{FalsePositiveRate: 1e-9}, Compression: Zstd}, testID, sampleRecords(2000))
	f := watch(data)
	r, err := NewReader(t.Context(), "t.seg", f, summary.SizeBytes)
	check(t, err)
	if _, state, _ := r.Get(t.Context(), []byte("t100/absent")); state != Absent || f.reads != 3 {
		t.Errorf("opening and a miss took %d reads, want the tail, the index and the filter", f.reads)
	}
	value, state, _ := r.AppendGet(t.Context(), []byte("value "), nil)
	if state != Present || string(value) != "value of the empty key" || f.reads != 4 {
		t.Errorf("a hit gave %q, %v in %d reads", value, state, f.reads-3)
	}
}

func TestLayoutAccountsForEveryByte(t *testing.T) {
	data, summary := write(t, Options{Compression: Zstd}, testID, sampleRecords(2000))
	f := watch(data)
	layout, err := table.ReadLayout(t.Context(), "t.seg", f, summary.SizeBytes)
	check(t, err)
	if f.reads != 3 {
		t.Errorf("%d reads, want the tail, the index and the filter", f.reads)
	}

	var end int64
	for _, block := range layout.Blocks {
		if block.Offset != end {
			t.Fatalf("a block at %d follows one that ends at %d", block.Offset, end)
		}
		end += block.SizeBytes
	}
	if end != summary.DataBytes || end+summary.IndexBytes+summary.FilterBytes+layout.TailBytes != summary.SizeBytes ||
		layout.Compression != Zstd || layout.BlockBytes != 4096 || layout.PrefixRule != NoPrefix() || layout.UncompressedBytes < 2*end {
		t.Errorf("Layout = %+v for %+v", layout, summary)
	}
}

func TestEveryFailedReadIsAnError(t *testing.T) {
	records := sampleRecords(100)
	data, _ := write(t, Options{BlockBytes: 200}, testID, records)
	size := int64(len(data))
	for name, use := range map[string]func(File) error{
		"get and scan": func(f File) error {
			r, err := NewReader(t.Context(), "t.seg", f, size)
			if err == nil {
				_, _, err = r.Get(t.Context(), []byte(records[50].key))
			}
			if err != nil {
				return err
			}
			c := r.NewCursor(t.Context())
			_, err = drain(c)
			c.Seek(nil)
			if err != nil && c.Next() {
				t.Error("a failed cursor went on")
			}
			return err
		},
		"verify": func(f File) error {
			faults, err := Verify(t.Context(), "t.seg", f, size, VerifyOptions{})
			if len(faults) > 0 {
				t.Errorf("a failed read became %v", faults)
			}
			return err
		},
	} {
		sound := watch(data)
		check(t, use(sound))
		for n := 1; n <= sound.reads; n++ {
			f := watch(data)
			f.failAt, f.err = n, fs.ErrPermission
			err := use(f)
			classed := errors.Is(err, ErrIO) && errors.Is(err, fs.ErrPermission) && !errors.Is(err, ErrDamaged)
			if !classed || !strings.Contains(err.Error(), "t.seg") {
				t.Errorf("%s, read %d: %v", name, n, err)
			}
		}
	}
}

func TestCloseAndCancel(t *testing.T) {
	data, summary := write(t, Options{}, testID, sampleRecords(10))
	f := watch(data)
	r, err := NewReader(t.Context(), "t.seg", f, summary.SizeBytes)
	check(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, getErr := r.Get(cancelled, nil)
	_, scanErr := drain(r.NewCursor(cancelled))
	if !errors.Is(getErr, context.Canceled) || !errors.Is(scanErr, context.Canceled) {
		t.Errorf("cancelled: %v, %v", getErr, scanErr)
	}

	c := r.NewCursor(t.Context())
	c.Next()
	check(t, errors.Join(r.Close(), r.Close()))
	_, _, getErr = r.Get(t.Context(), []byte("absent"))
	_, scanErr = drain(c)
	if !errors.Is(getErr, ErrClosed) || !errors.Is(scanErr, ErrClosed) || f.closes != 1 {
		t.Errorf("after %d closes: %v, %v", f.closes, getErr, scanErr)
	}
}

func TestOpenFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "t.seg")
	if _, err := OpenFile(t.Context(), path); !errors.Is(err, ErrIO) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	check(t, os.WriteFile(path, bytes.Repeat([]byte("text\n"), 50), 0o644))
	if _, err := OpenFile(t.Context(), path); !errors.Is(err, ErrDamaged) || errors.Is(err, ErrIO) {
		t.Errorf("a text file: %v", err)
	}
}

func TestConcurrentReaders(t *testing.T) {
	records := sampleRecords(300)
	data, _ := write(t, Options{Compression: Zstd, BlockBytes: 500}, testID, records)
	r := mustOpen(t, data)
	clear(r.Summary().Filter) // the caller's copy
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for _, want := range records {
				value, state, err := r.Get(t.Context(), []byte(want.key))
				if err != nil || state != want.state() || string(value) != want.value {
					t.Errorf("Get(%q) = %q, %v, %v", want.key, value, state, err)
				}
			}
		})
	}
	group.Wait()
}
