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
		members := make([]Member, rapid.IntRange(0, 40).Draw(t, "members"))
		keys := append(rapid.SliceOfN(loose, 5, 5).Draw(t, "outside"), rapid.SliceOfN(stemmed, 10, 10).Draw(t, "inside")...)
		for i := range members {
			ends := rapid.SliceOfN(stemmed, 2, 2).Draw(t, "ends")
			slices.SortFunc(ends, bytes.Compare)
			members[i] = Member{Smallest: ends[0], Largest: ends[1], Empty: i%11 == 10}
			keys = append(keys, ends[0], ends[1], slices.Concat(ends[1], []byte{0}))
		}
		r := newRanges(members)
		for _, key := range keys {
			interval := r.bounds.interval(key)
			var want []int32
			for i := len(members) - 1; i >= 0; i-- {
				m := members[i]
				holds := !m.Empty && bytes.Compare(m.Smallest, key) <= 0 && bytes.Compare(key, m.Largest) <= 0
				if holds {
					want = slices.Insert(want, 0, int32(i))
				}
				if r.covers(int32(i), interval) != holds || r.countFrom(interval, int32(i)) != len(want) {
					t.Fatalf("key %x is misjudged at member %d", key, i)
				}
			}
			got := slices.Concat(slices.Collect(r.covering(interval))...)
			if slices.Sort(got); !slices.Equal(got, want) || r.count(interval) != len(want) {
				t.Fatalf("key %x: got %v and count %d, want %v", key, got, r.count(interval), want)
			}
		}
	})
}
