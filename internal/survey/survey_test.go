package survey

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

func span(smallest, largest string, keys uint64) Range {
	return Range{[]byte(smallest), []byte(largest), keys}
}

func TestOverlap(t *testing.T) {
	var shuffled, sorted []Range
	for i := range uint64(50) {
		keys, _ := workload.SortedRecords(i*1000, 1000)
		shuffled = append(shuffled, Range{keys[0], keys[999], 1000})
		sorted = append(sorted, span(fmt.Sprintf("user%03d000", i), fmt.Sprintf("user%03d999", i), 1000))
	}
	for name, c := range map[string]struct {
		ranges     []Range
		mean, peak float64
	}{
		"none":          {nil, 0, 0},
		"shuffled":      {shuffled, 50, 50},
		"sorted":        {sorted, 1, 1},
		"one over many": {append(sorted, span("a", "z", 2)), 2, 2},
		"accents":       {[]Range{span("A", "zoo", 5), span("A", "été", 5)}, 2, 2},
		"touching":      {[]Range{span("a", "b", 5), span("b", "c", 5)}, 1, 1},
		"half":          {[]Range{span("a", "c", 5), span("b", "d", 5)}, 1.5, 2},
		"no room":       {[]Range{span("", "", 0), span("k", "k", 1), span("k", "k", 1)}, 0, 0},
		"widest":        {[]Range{span("", "\xff\xff\xff\xff\xff\xff\xff\xff\xff", 9)}, 1, 1},
	} {
		var mean float64
		for _, share := range NewSpread(c.ranges).exposure(c.ranges) {
			mean += share
		}
		if peak := Peak(c.ranges, func(int) float64 { return 1 }); math.Abs(mean-c.mean) > 0.01*c.mean || peak != c.peak {
			t.Errorf("%s: mean %v and peak %v, want %v and %v", name, mean, peak, c.mean, c.peak)
		}
	}
}

// file holds consecutive numbers, behind a filter that passes a tenth of the rest.
func file(first, n int) File {
	var keys SortedKeys
	for i := range n {
		keys = append(keys, fmt.Appendf(nil, "%06d", first+i))
	}
	return File{
		Range: Range{keys[0], keys[n-1], uint64(n)},
		MayContain: func(key []byte, hash uint64) bool {
			_, found := slices.BinarySearchFunc(keys, key, bytes.Compare)
			return found || hash%10 == 0
		},
		Open: func(context.Context) (Keys, error) { return keys, nil },
	}
}

func TestGeneratedKeysAreAbsentEvenFromDenseFiles(t *testing.T) {
	const n = 20000
	result, err := Experiment{Generate: n}.run(t.Context(), []File{file(0, 50000), file(50000, 50000)})
	if err != nil || result.Absent != n {
		t.Fatalf("got %+v, %v", result, err)
	}
	for _, hits := range append(result.FalsePositives, result.WastedReads) {
		testenv.CheckRate(t, hits, n, 0.1)
	}
}

func TestFilesWithNoRoomAreStillMeasured(t *testing.T) {
	for _, files := range [][]File{nil, {file(7, 1)}, {{}}} {
		result, err := Experiment{Generate: 500}.run(t.Context(), files)
		if err != nil || result.Absent != 500 || result.WastedReads != 0 {
			t.Errorf("got %+v, %v", result, err)
		}
	}
}

func TestGivenKeysCountOnceAndOnlyIfAbsent(t *testing.T) {
	unfiltered := file(10, 10)
	unfiltered.MayContain = nil
	keys := bytes.Fields([]byte("000010 000019 000012x 000012x 000013 zebra"))
	result, err := Experiment{Keys: keys}.run(t.Context(), []File{unfiltered})
	if err != nil || result.Absent != 2 || result.Present != 3 || result.FalsePositives[0] != 2 || result.WastedReads != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestInspectEstimatesAndMeasures(t *testing.T) {
	files := []File{file(0, 1000), file(0, 1000)}
	files[0].Rate = 0.1
	files[1].Rate, files[1].MayContain = 1, nil
	for _, n := range []int{0, 5000} {
		cost, err := Inspect(t.Context(), files, Experiment{Generate: n})
		unfiltered := FileCost{MissShare: 1, FalsePositives: uint64(n)}
		if err != nil || cost.MaxOverlap != 2 || cost.WastedReads != 1.1 || cost.AbsentKeys != uint64(n) || cost.Files[1] != unfiltered {
			t.Errorf("got %+v, %v", cost, err)
		}
		if n > 0 && math.Abs(cost.MeasuredWastedReads-1.1) > 0.02 {
			t.Errorf("measured %v wasted reads per miss, want about 1.1", cost.MeasuredWastedReads)
		}
	}
}

func TestFailures(t *testing.T) {
	broken := file(0, 10)
	broken.Open = func(context.Context) (Keys, error) { return nil, fault.ErrDamaged }
	keys := [][]byte{[]byte("000001")}
	for _, c := range []struct {
		e    Experiment
		want error
	}{
		{Experiment{}, nil},
		{Experiment{Generate: 1}, fault.ErrDamaged},
		{Experiment{Keys: keys}, fault.ErrDamaged},
		{Experiment{Generate: -1}, fault.ErrInvalid},
		{Experiment{Generate: MaxKeys + 1}, fault.ErrInvalid},
		{Experiment{Generate: 1, Keys: keys}, fault.ErrInvalid},
	} {
		if _, err := c.e.run(t.Context(), []File{broken}); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.e, err, c.want)
		}
	}
}
