package memtable

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
)

func TestRecordsSortAsTheirKeysDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n int) string {
		key := make([]byte, n)
		for i := range key {
			key[i] = "\x00\x01\xff"[random.IntN(3)]
		}
		return string(key)
	}
	var buffer Table // shared, so that reuse is tested too
	for name, next := range map[string]func(i int) string{
		"random":          func(int) string { return string(workload.Key(nil, random.Uint64N(3000))) },
		"ascending":       func(i int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(i/2))) },
		"descending":      func(i int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(-i))) },
		"all equal":       func(int) string { return strings.Repeat("k", 96) },
		"only zeros":      func(int) string { return strings.Repeat("\x00", random.IntN(40)) },
		"few letters":     func(int) string { return letters(random.IntN(17)) },
		"nested prefixes": func(int) string { return strings.Repeat("https://example.com/", random.IntN(9)) + letters(4) },
	} {
		for _, n := range []int{1, 2, 41, 5000} {
			for _, keepFirst := range []bool{false, true} {
				buffer.Reset()
				want := map[string]string{}
				for i := range n {
					key, value := next(i), fmt.Sprint(i)
					buffer.Add([]byte(key), []byte(value), false)
					if _, seen := want[key]; !seen || !keepFirst {
						want[key] = value
					}
				}
				if duplicate, found := buffer.Sort(keepFirst); found != (len(want) < n) {
					t.Fatalf("%s, %d records: duplicate %q, %v", name, n, duplicate, found)
				}
				same := slices.EqualFunc(buffer.slots, slices.Sorted(maps.Keys(want)), func(s slot, wantKey string) bool {
					key, value, _ := buffer.record(s)
					return string(key) == wantKey && string(value) == want[wantKey]
				})
				if !same {
					t.Errorf("%s, %d records, keepFirst %v: wrong order or wrong survivors", name, n, keepFirst)
				}
			}
		}
	}
}
