package candidates

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRangesAgainstALoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stem := rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "stem")
		loose := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 1, 0x80, 0xff}), 0, 11)
		stemmed := rapid.Map(loose, func(rest []byte) []byte { return slices.Concat(stem, rest) })

		keys := rapid.SliceOfN(loose, 5, 5).Draw(t, "outside")
		keys = append(keys, rapid.SliceOfN(stemmed, 10, 10).Draw(t, "inside")...)
		files := make([]File, rapid.IntRange(0, 40).Draw(t, "files"))
		for i := range files {
			ends := rapid.SliceOfN(stemmed, 2, 2).Draw(t, "ends")
			slices.SortFunc(ends, bytes.Compare)
			files[i] = File{Smallest: ends[0], Largest: ends[1], Empty: i%11 == 10}
			keys = append(keys, ends[0], ends[1], slices.Concat(ends[1], []byte{0}))
		}

		r := newRanges(files)
		for _, key := range keys {
			checkRanges(t, r, files, key)
		}
	})
}

func checkRanges(t *rapid.T, r *ranges, files []File, key []byte) {
	interval := r.bounds.interval(key)
	var want []int32
	for i, f := range slices.Backward(files) {
		if f.Covers(key) {
			want = slices.Insert(want, 0, int32(i))
		}
		if r.covers(int32(i), interval) != f.Covers(key) || r.countFrom(interval, int32(i)) != len(want) {
			t.Fatalf("key %x is misjudged at file %d", key, i)
		}
	}

	got := slices.Concat(slices.Collect(r.covering(interval))...)
	slices.Sort(got)
	if !slices.Equal(got, want) || r.count(interval) != len(want) {
		t.Fatalf("key %x: got %v and count %d, want %v", key, got, r.count(interval), want)
	}
}
