package memtable

import (
	"encoding/binary"
	"errors"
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
				if err := checkSort(&buffer, n, next, keepFirst); err != nil {
					t.Errorf("%s, %d records, keepFirst %v: %v", name, n, keepFirst, err)
				}
			}
		}
	}
}

func checkSort(table *Table, records int, keyOf func(i int) string, keepFirst bool) error {
	table.Reset()
	want := map[string]string{}
	for i := range records {
		key, value := keyOf(i), fmt.Sprint(i)
		table.Add([]byte(key), []byte(value), false)
		if _, seen := want[key]; !seen || !keepFirst {
			want[key] = value
		}
	}
	if duplicate, found := table.Sort(keepFirst); found != (len(want) < records) {
		return fmt.Errorf("duplicate %q, %v", duplicate, found)
	}
	same := slices.EqualFunc(table.slots, slices.Sorted(maps.Keys(want)), func(s slot, wantKey string) bool {
		key, value, _ := table.record(s)
		return string(key) == wantKey && string(value) == want[wantKey]
	})
	if !same {
		return errors.New("wrong order or wrong survivors")
	}
	return nil
}
