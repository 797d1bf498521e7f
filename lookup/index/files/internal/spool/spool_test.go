package spool_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

type record struct {
	number int
	text   string
}

func TestTheSorterIsStableInAnyMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var records []record
	for i := range 3000 {
		records = append(records, record{random.IntN(200) << random.IntN(20), strings.Repeat(fmt.Sprint(i), random.IntN(20))})
	}
	want := slices.Clone(records)
	slices.SortStableFunc(want, func(a, b record) int { return cmp.Compare(a.number, b.number) })

	for _, memoryBytes := range []int{1, 5000, 1 << 20} {
		sorter := spool.NewSorter(memoryBytes)
		var err error
		for _, r := range records {
			err = cmp.Or(err, sorter.Add(r.number, []byte(r.text)))
		}
		var got []record
		err = cmp.Or(err, sorter.Each(func(number int, text []byte) error {
			got = append(got, record{number, string(text)})
			return nil
		}))
		sorter.Close()
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("in %d bytes: %d records, %v", memoryBytes, len(got), err)
		}
	}
}

func TestTheRelayKeepsOrderInBoundedMemory(t *testing.T) {
	const jobs, recordsEach, recordBytes, workers = 20, 500, 1000, 4
	var produced atomic.Int64
	var consumed, mostAhead int64
	err := spool.Relay{
		Workers:     workers,
		MemoryBytes: 50_000,
		Produce: func(_ context.Context, job int, w *spool.Writer) {
			for i := range recordsEach {
				w.Add(fmt.Appendf(nil, "%0*d", recordBytes, job*recordsEach+i))
				produced.Add(1)
			}
		},
		Consume: func(job int, text []byte) error {
			if string(text) != fmt.Sprintf("%0*d", recordBytes, consumed) || int64(job) != consumed/recordsEach {
				return fmt.Errorf("record %d is out of order", consumed)
			}
			consumed++
			mostAhead = max(mostAhead, produced.Load()-consumed)
			return nil
		},
		Finish: func(int) error { return nil },
	}.Run(t.Context(), jobs)
	if err != nil || consumed != jobs*recordsEach || mostAhead > 400 {
		t.Errorf("consumed %d, with up to %d waiting: %v", consumed, mostAhead, err)
	}
}

func TestARelayThatStopsEarlyStartsLittle(t *testing.T) {
	enough := errors.New("enough")
	var started atomic.Int64
	err := spool.Relay{
		Workers:      8,
		MemoryBytes:  1,
		MayStopEarly: true,
		Produce: func(ctx context.Context, _ int, w *spool.Writer) {
			started.Add(1)
			for ctx.Err() == nil {
				w.Add([]byte("row"))
			}
		},
		Consume: func(int, []byte) error { return enough },
	}.Run(t.Context(), 100)
	if !errors.Is(err, enough) || started.Load() != 1 {
		t.Errorf("started %d jobs: %v", started.Load(), err)
	}
}
