package lookup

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
		sources := make([]*source, rapid.IntRange(0, 40).Draw(t, "segments"))
		keys := append(rapid.SliceOfN(loose, 5, 5).Draw(t, "outside"), rapid.SliceOfN(stemmed, 10, 10).Draw(t, "inside")...)
		for i := range sources {
			ends := rapid.SliceOfN(stemmed, 2, 2).Draw(t, "ends")
			slices.SortFunc(ends, bytes.Compare)
			sources[i] = &source{smallest: ends[0], largest: ends[1], empty: i%11 == 10}
			keys = append(keys, ends[0], ends[1], slices.Concat(ends[1], []byte{0}))
		}
		r := newRanges(sources)
		for _, key := range keys {
			cell := r.bounds.cell(key)
			var want []int32
			for i := len(sources) - 1; i >= 0; i-- {
				src := sources[i]
				holds := !src.empty && bytes.Compare(src.smallest, key) <= 0 && bytes.Compare(key, src.largest) <= 0
				if holds {
					want = slices.Insert(want, 0, int32(i))
				}
				if r.covers(int32(i), cell) != holds || r.countFrom(cell, int32(i)) != len(want) {
					t.Fatalf("key %x is misjudged at segment %d", key, i)
				}
			}
			got := slices.Concat(slices.Collect(r.covering(cell))...)
			if slices.Sort(got); !slices.Equal(got, want) || r.count(cell) != len(want) {
				t.Fatalf("key %x: got %v and count %d, want %v", key, got, r.count(cell), want)
			}
		}
	})
}
