package segment

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMergeAgainstAMap(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		newest := map[string]record{}
		var sources []Source
		for _, records := range rapid.SliceOfN(anyRecords, 0, 5).Draw(t, "segments") {
			for _, r := range records {
				newest[r.key] = r
			}
			data, _ := write(t, Options{BlockBytes: 200}, testID, records)
			sources = append(sources, mustOpen(t, data).NewCursor(ctx))
		}
		var opts MergeOptions
		if rapid.Bool().Draw(t, "drop") {
			opts.DropTombstone = func(key []byte) bool { return len(key)%2 == 0 }
			maps.DeleteFunc(newest, func(key string, r record) bool { return r.deleted && len(key)%2 == 0 })
		}
		var want []record
		for _, key := range slices.Sorted(maps.Keys(newest)) {
			want = append(want, newest[key])
		}
		var out bytes.Buffer
		w := mustWriter(t, &out, anyOptions.Draw(t, "options"))
		check(t, Merge(ctx, w, sources, opts))
		summary, err := w.Finish()
		check(t, err)
		wantRecords(t, mustOpen(t, out.Bytes()), want)
		wantFaults(t, out.Bytes(), VerifyOptions{Summary: &summary})
	})
}

// countingSource gives the keys step, 2·step and so on up to last, and then err.
type countingSource struct {
	key        [8]byte
	value      []byte
	step, last uint64
	err        error
}

func (s *countingSource) Next() bool {
	n := binary.BigEndian.Uint64(s.key[:]) + s.step
	binary.BigEndian.PutUint64(s.key[:], n)
	return n <= s.last
}
func (s *countingSource) Key() []byte   { return s.key[:] }
func (s *countingSource) Value() []byte { return s.value }
func (s *countingSource) Deleted() bool { return false }
func (s *countingSource) Err() error    { return s.err }

func TestAFailedMergeCannotBeFinished(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[error]struct {
		ctx    context.Context
		source countingSource
	}{
		io.ErrClosedPipe: {t.Context(), countingSource{step: 1, last: 500, err: io.ErrClosedPipe}},
		ErrInvalid:       {t.Context(), countingSource{step: 0, last: 500}},
		context.Canceled: {cancelled, countingSource{step: 1, last: 500}},
	} {
		w := mustWriter(t, io.Discard, Options{})
		err := Merge(c.ctx, w, []Source{&countingSource{step: 1, last: 1000}, &c.source}, MergeOptions{})
		if _, finishErr := w.Finish(); !errors.Is(err, want) || !errors.Is(finishErr, want) {
			t.Errorf("Merge: %v; Finish: %v; want %v", err, finishErr, want)
		}
	}
}

func TestMergeHoldsLittleButHashes(t *testing.T) {
	const keys = 200_000
	value := make([]byte, 100)
	sources := []Source{&countingSource{value: value, step: 2, last: keys}, &countingSource{value: value, step: 1, last: keys}}
	before := liveBytes()
	w := mustWriter(t, io.Discard, Options{Compression: NoCompression})
	check(t, Merge(t.Context(), w, sources, MergeOptions{}))
	if held := liveBytes() - before; held > 12*keys+512<<10 {
		t.Errorf("%d bytes are held after %d keys", held, keys)
	}
	if summary, err := w.Finish(); err != nil || summary.Keys != keys {
		t.Errorf("merged %d keys, %v", summary.Keys, err)
	}
}
