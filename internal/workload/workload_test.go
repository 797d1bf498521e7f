package workload_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
)

func TestPresentAndAbsentKeysAreAllDifferent(t *testing.T) {
	const n = 10_000
	seen := map[string]bool{}
	for _, key := range slices.Concat(workload.Keys(n, workload.Key), workload.Keys(n, workload.AbsentKey)) {
		if len(key) != workload.KeyBytes {
			t.Fatalf("%x has %d bytes", key, len(key))
		}
		seen[string(key)] = true
	}
	if len(seen) != 2*n {
		t.Errorf("%d of %d keys are distinct", len(seen), 2*n)
	}
}

func TestSortedRecordsAreTheGeneratedOnesInOrder(t *testing.T) {
	const first, n = 19_500, 1000
	want := map[string]string{}
	err := workload.Each(first, n, func(key, value []byte) error {
		want[string(key)] = string(value)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}

	keys, values := workload.SortedRecords(first, n)
	if len(keys) != n || len(want) != n || !slices.IsSortedFunc(keys, bytes.Compare) {
		t.Fatalf("%d records are generated, and %d are returned or they are out of order", len(want), len(keys))
	}
	for i, key := range keys {
		if string(values[i]) != want[string(key)] || !json.Valid(values[i]) {
			t.Fatalf("%x has the value %s, want %s as JSON", key, values[i], want[string(key)])
		}
	}
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	failure := errors.New("failed")
	calls := 0
	err := workload.Each(0, 10, func(_, _ []byte) error {
		calls++
		return failure
	})
	if !errors.Is(err, failure) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestMixedSizesRepeatAndSpanTheirRange(t *testing.T) {
	sizes := workload.MixedSizes(1000)
	if !slices.Equal(sizes, workload.MixedSizes(1000)) {
		t.Error("a second call gives other sizes")
	}
	slices.Sort(sizes)
	least, median, most := sizes[0], sizes[500], sizes[999]
	if least < 1000 || most > 100_000 || median < 7000 || median > 14_000 {
		t.Errorf("sizes go from %d through %d to %d", least, median, most)
	}
}
