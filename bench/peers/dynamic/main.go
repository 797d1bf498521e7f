// Command dynamic measures the Bloom filter of package dynamic beside that of
// bits-and-blooms behind a lock, and prints a Markdown table. From the
// repository's root:
//
//	go run -C bench/peers ./dynamic
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/workload"
)

type filter interface {
	Add(key []byte)
	MayContain(key []byte) bool
}

// locked is the peer. Readers take either the same lock as writers or the read
// side of it; each row reports whichever was faster.
type locked struct {
	write, read sync.Locker
	filter      *bloom.BloomFilter
}

func (l *locked) Add(key []byte) {
	l.write.Lock()
	l.filter.Add(key)
	l.write.Unlock()
}

func (l *locked) MayContain(key []byte) bool {
	l.read.Lock()
	found := l.filter.Test(key)
	l.read.Unlock()
	return found
}

// contenders returns empty filters: ours, then the peer under each lock.
func contenders(keys int, rate float64) [3]filter {
	ours, err := dynamic.NewBloom(dynamic.Options{Capacity: uint64(keys), FalsePositiveRate: rate})
	if err != nil {
		log.Fatal(err)
	}
	mutex := new(sync.Mutex)
	rw := new(sync.RWMutex)
	return [...]filter{
		ours,
		&locked{mutex, mutex, bloom.NewWithEstimates(uint(keys), rate)},
		&locked{rw, rw.RLocker(), bloom.NewWithEstimates(uint(keys), rate)},
	}
}

// operation handles one present and one absent key, and says if a probe passed.
type operation struct {
	name  string
	fresh bool // starts from an empty filter, not from the last one filled
	hits  bool // every call must pass
	do    func(f filter, present, absent []byte) bool
}

var operations = []operation{
	{name: "add", fresh: true, hits: true, do: func(f filter, present, _ []byte) bool {
		f.Add(present)
		return true
	}},
	{name: "probe, absent", do: func(f filter, _, absent []byte) bool { return f.MayContain(absent) }},
	{name: "probe, present", hits: true, do: func(f filter, present, _ []byte) bool { return f.MayContain(present) }},
	{name: "add and probe", fresh: true, do: func(f filter, present, absent []byte) bool {
		f.Add(present)
		return f.MayContain(absent)
	}},
}

// run shares the keys between goroutines.
func (op operation) run(f filter, present, absent []byte, goroutines int) {
	const size = workload.KeyBytes
	keys := len(present) / size
	err := parallel.Each(context.Background(), goroutines, goroutines, func(g int) error {
		for i := g * keys / goroutines; i < (g+1)*keys/goroutines; i++ {
			passed := op.do(f, present[i*size:][:size], absent[i*size:][:size])
			if op.hits && !passed {
				return fmt.Errorf("%T hid a key", f)
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func compare(keys int, rate float64, goroutines, rounds int) {
	var present, absent []byte
	for i := range uint64(keys) {
		present = workload.Key(present, i)
		absent = workload.AbsentKey(absent, i)
	}

	var filters [3]filter
	var sides []duel.Side
	for _, op := range operations {
		for i := range filters {
			side := duel.Side{Ops: keys, Do: func(int) { op.run(filters[i], present, absent, goroutines) }}
			if op.fresh && i == 0 {
				side.Before = func() {
					filters = contenders(keys, rate)
					runtime.GC()
				}
			}
			sides = append(sides, side)
		}
	}

	times := duel.Time(duel.Rounds(rounds), sides...)
	for o, op := range operations {
		// Medians, because the best round of two goroutines is one in which they did not run at once.
		ours := times[3*o].Median()
		peer := min(times[3*o+1].Median(), times[3*o+2].Median())
		fmt.Printf("| %d | %d | %s | %.1f | %.1f | %.2f× |\n", keys, goroutines, op.name, ours, peer, peer/ours)
	}
}

func main() {
	rate := flag.Float64("rate", 0.001, "false-positive rate of both filters")
	rounds := flag.Int("rounds", 11, "how many times to time everything; the median counts")
	flag.Parse()
	if *rounds < 1 {
		log.Fatal("-rounds must be at least 1")
	}
	fmt.Println("| keys | goroutines | operation | dynamic.Bloom, ns | bits-and-blooms behind a lock, ns | ratio |")
	fmt.Println("|---|---|---|---|---|---|")
	for _, keys := range []int{100_000, 1_000_000} {
		for _, goroutines := range []int{1, 2} {
			compare(keys, *rate, goroutines, *rounds)
		}
	}
}
