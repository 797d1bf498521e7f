package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

func mustWriter(t tester, w io.Writer, opts Options) *Writer {
	t.Helper()
	writer, err := NewWriter(w, opts)
	check(t, err)
	return writer
}

func TestEmptySegment(t *testing.T) {
	data, summary := write(t, Options{}, testID, nil)
	r := mustOpen(t, data)
	wantRecords(t, r, nil)
	wantFaults(t, data, VerifyOptions{Summary: &summary})
	if _, state, err := r.Get(t.Context(), nil); state != Absent || err != nil {
		t.Errorf("Get of the empty key = %v, %v", state, err)
	}
}

func TestRecordsAtTheLimits(t *testing.T) {
	long := strings.Repeat("k", MaxKeyBytes-1)
	records := []record{{key: long + "a"}, {key: long + "b", value: strings.Repeat("v", MaxValueBytes)}, {key: long + "c", deleted: true}}
	if testing.Short() {
		records[1].value = records[1].value[:1<<20]
	}
	codecs := []Compression{S2}
	if testenv.Long() {
		codecs = append(codecs, NoCompression, Zstd)
	}
	for _, codec := range codecs {
		data, summary := write(t, Options{Compression: codec}, testID, records)
		wantRecords(t, mustOpen(t, data), records)
		wantFaults(t, data, VerifyOptions{Summary: &summary})
	}
}

func TestARefusedRecordFailsTheSegment(t *testing.T) {
	for name, refused := range map[string]func(*Writer) error{
		"descending":      func(w *Writer) error { return w.Set([]byte("a"), nil) },
		"repeated":        func(w *Writer) error { return w.Delete([]byte("m")) },
		"empty key, late": func(w *Writer) error { return w.Set(nil, nil) },
		"next block":      func(w *Writer) error { return w.Set([]byte("a"), make([]byte, 5000)) },
		"long key":        func(w *Writer) error { return w.Delete(bytes.Repeat([]byte("n"), MaxKeyBytes+1)) },
		"long value":      func(w *Writer) error { return w.Set([]byte("n"), make([]byte, MaxValueBytes+1)) },
		"too many keys": func(w *Writer) error {
			w.properties.Summary.Keys = math.MaxUint32
			return w.Set([]byte("n"), nil)
		},
	} {
		w := mustWriter(t, io.Discard, Options{})
		check(t, w.Set([]byte("m"), nil))
		first, next := refused(w), w.Set([]byte("z"), nil)
		if _, last := w.Finish(); !errors.Is(first, ErrInvalid) || !errors.Is(next, first) || !errors.Is(last, first) {
			t.Errorf("%s: %v, then %v, then %v", name, first, next, last)
		}
	}
}

func TestUseAfterFinish(t *testing.T) {
	a, b := mustWriter(t, io.Discard, Options{}), mustWriter(t, io.Discard, Options{})
	first, err := a.Finish()
	check(t, err)
	if second, _ := b.Finish(); first.ID == second.ID {
		t.Errorf("two segments have the ID %s", first.ID)
	}
	_, again := a.Finish()
	for _, err := range []error{again, a.Set(nil, nil), a.Delete(nil), Merge(t.Context(), a, nil, MergeOptions{})} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}

// flakyWriter writes half of the write numbered failAt, and returns err.
type flakyWriter struct {
	writes, failAt int
	err            error
}

func (w *flakyWriter) Write(p []byte) (int, error) {
	w.writes++
	if w.writes == w.failAt {
		return len(p) / 2, w.err
	}
	return len(p), nil
}

func TestEveryFailedWriteFailsTheSegment(t *testing.T) {
	keys, values := workload.SortedRecords(0, 20_000)
	// At this size the filter is a write of its own.
	opts := Options{Filter: bloomblock.Options{BitsPerKey: 60}}
	finish := func(out io.Writer) error {
		w := mustWriter(t, out, opts)
		for i, key := range keys {
			_ = w.Set(key, values[i][:4]) // a careless caller
		}
		_, err := w.Finish()
		return err
	}
	var sound flakyWriter
	check(t, finish(&sound))
	if sound.writes < 4 || sound.writes > 10 {
		t.Fatalf("%d writes", sound.writes)
	}
	for n := 1; n <= sound.writes; n++ {
		for cause, want := range map[error]error{fs.ErrPermission: fs.ErrPermission, nil: io.ErrShortWrite} {
			if err := finish(&flakyWriter{failAt: n, err: cause}); !errors.Is(err, ErrIO) || !errors.Is(err, want) {
				t.Errorf("write %d: %v, want %v", n, err, want)
			}
		}
	}
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestWriterKeepsNoKeys(t *testing.T) {
	const keys = 100_000
	key := make([]byte, 1<<10)
	before := liveBytes()
	w := mustWriter(t, io.Discard, Options{Compression: NoCompression})
	for i := range uint32(keys) {
		binary.BigEndian.PutUint32(key, i)
		check(t, w.Set(key, nil))
	}
	if held := liveBytes() - before; held > 4e6 {
		t.Errorf("the writer holds %d bytes for %d keys of 1 KiB", held, keys)
	}
	runtime.KeepAlive(w)
}

func TestBadOptionsAreRefusedUpFront(t *testing.T) {
	for _, opts := range []Options{
		{BlockBytes: -1}, {BlockBytes: 63}, {BlockBytes: 1<<20 + 1}, {Compression: 4},
		{PrefixRule: FixedPrefix(0)}, {PrefixRule: WithoutSuffix(1 << 16)},
		{Filter: bloomblock.Options{FalsePositiveRate: math.NaN()}},
	} {
		if _, err := NewWriter(io.Discard, opts); !errors.Is(err, ErrInvalid) || !errors.Is(opts.Validate(), ErrInvalid) {
			t.Errorf("%+v: %v", opts, err)
		}
	}
}

func TestOptionsAsText(t *testing.T) {
	for text, want := range map[string]PrefixRule{
		"": {}, "none": NoPrefix(), "fixed:4": FixedPrefix(4), "suffix:65535": WithoutSuffix(65535),
		"delimiter:/": DelimitedPrefix('/'), "delimiter::": DelimitedPrefix(':'),
		"delimiter:0x00": DelimitedPrefix(0), "delimiter:0xff": DelimitedPrefix(0xff),
	} {
		got := FixedPrefix(9)
		check(t, got.UnmarshalText([]byte(text)))
		if back, err := want.MarshalText(); got != want || string(back) != text || err != nil {
			t.Errorf("%q is read as %q, and written as %q, %v", text, got, back, err)
		}
	}
	for _, text := range []string{
		"fixed", "fixed:0", "fixed:-1", "fixed:65536", "suffix:x",
		"delimiter:", "delimiter:ab", "delimiter:é", "delimiter:0x100", "none:1", "prefix:4",
	} {
		if _, err := ParsePrefixRule(text); !errors.Is(err, ErrInvalid) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]Compression{"": 0, "none": NoCompression, "s2": S2, "zstd": Zstd} {
		got := Compression(9)
		check(t, got.UnmarshalText([]byte(text)))
		if back, err := want.MarshalText(); got != want || string(back) != text || err != nil {
			t.Errorf("%q is read as %q, and written as %q, %v", text, got, back, err)
		}
	}
	if err := new(Compression).UnmarshalText([]byte("gzip")); !errors.Is(err, ErrInvalid) {
		t.Errorf("gzip: %v", err)
	}
}
