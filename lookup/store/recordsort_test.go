package store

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
	var buffer recordBuffer // shared, so that reuse is tested too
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
			for _, policy := range []DuplicatePolicy{KeepLast, KeepFirst} {
				buffer.reset()
				want := map[string]string{}
				for i := range n {
					key, value := next(i), fmt.Sprint(i)
					buffer.add([]byte(key), []byte(value), false)
					if _, seen := want[key]; !seen || policy == KeepLast {
						want[key] = value
					}
				}
				if err := buffer.sort(policy); err != nil {
					t.Fatal(err)
				}
				same := slices.EqualFunc(buffer.slots, slices.Sorted(maps.Keys(want)), func(s slot, wantKey string) bool {
					key, value, _ := buffer.record(s)
					return string(key) == wantKey && string(value) == want[wantKey]
				})
				if !same {
					t.Errorf("%s, %d records, policy %d: wrong order or wrong survivors", name, n, policy)
				}
			}
		}
	}
}
