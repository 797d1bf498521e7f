// Command versus times two builds of command driver against each other, on
// misses, hits, small commits and opening. scripts/compare builds and runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
)

const (
	lookupTurn   = 4 * time.Millisecond
	lookupRounds = 40
	openRounds   = 5
	warmUpHits   = 100_000 // they open every segment and fill the cache

	commitRecords = 100
	commitRounds  = 32 // few, because each one adds a segment

	// The drivers' options. With a rate, every release uses per-segment filters.
	perSegment = `{"Segment": {"Filter": {"FalsePositiveRate": 1e-4}}}`
	onDemand   = `{"FilterCacheBytes": 1048576}`
)

var (
	data   = flag.String("data", "", "`folder` that keeps the stores between runs")
	only   = flag.String("only", "", "measure only the stores whose names match `regexp`")
	passes = flag.Int("passes", 6, "pairs of processes for each store; 0 only writes the stores")
)

// programs are the old build and the new one.
type programs [2]string

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() != 2 || *data == "" {
		log.Fatal("usage: versus -data FOLDER [-only REGEXP] [-passes N] OLD-DRIVER NEW-DRIVER")
	}
	builds := programs(flag.Args())
	chosen, err := regexp.Compile(*only)
	check(err)
	equal := func(segments int) []int { return slices.Repeat([]int{workload.SegmentKeys}, segments) }
	fmt.Printf("%-11s %-7s %10s %10s %8s  %-14s %s\n", "store", "", "old ns", "new ns", "new/old", "by pass", "by total time")
	for _, s := range []struct {
		name  string
		sizes []int
	}{{"equal-16", equal(16)}, {"equal-128", equal(128)}, {"equal-1024", equal(1024)}, {"mixed-1024", workload.MixedSizes(1024)}} {
		if !chosen.MatchString(s.name) {
			continue
		}
		dir := filepath.Join(*data, s.name)
		check(duel.Keep(dir, func(dir string) error { return write(builds[0], dir, perSegment, s.sizes) })) // so that both can read it
		var misses, hits, commits comparison
		for pass := range *passes {
			// Where a process's memory lands moves its times by a few percent, so
			// each pass has new processes, and the other build goes first.
			order := [2]int{pass % 2, 1 - pass%2}
			miss, hit := builds.timeLookups(dir, order)
			misses, hits, commits = append(misses, miss), append(hits, hit), append(commits, builds.timeCommits(dir, order))
		}
		if *passes > 0 {
			fmt.Printf("%-11s miss    %v\n%-11[1]s hit     %[3]v\n%-11[1]s commit  %[4]v\n", s.name, misses, hits, commits)
		}
	}
	if name := "default"; chosen.MatchString(name) {
		builds.compareOpening(name)
	}
}

// compareOpening times Open, one miss and Close. Each build reads a store of its
// own making, since their default formats may differ.
func (p programs) compareOpening(name string) {
	var readers [2]*process
	for build, age := range []string{"old", "new"} {
		dir := filepath.Join(*data, name+"-"+age)
		check(duel.Keep(dir, func(dir string) error { return write(p[build], dir, "{}", workload.MixedSizes(1024)) }))
		readers[build] = start(p[build], dir, onDemand)
		defer func() { check(readers[build].stop()) }()
	}
	var opens comparison
	for pass := range *passes {
		opens = append(opens, play(openRounds, [2]int{pass % 2, 1 - pass%2}, func(build int) duel.Side {
			return duel.Side{Ops: 4, Do: func(n int) { readers[build].do("open", n) }}
		}))
	}
	if *passes > 0 {
		fmt.Printf("%-11s open    %v\n", name, opens)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func write(program, dir, options string, sizes []int) error {
	log.Printf("writing %s", dir)
	writer := start(program, dir, options)
	for _, size := range sizes {
		writer.do("commit", size)
	}
	return writer.stop()
}

// pass has the old build's times and the new one's, from one pair of processes.
type pass [2]duel.Samples

// play times the old build's side and the new one's, in the given order.
func play(rounds int, order [2]int, side func(build int) duel.Side) (times pass) {
	played := duel.Time(duel.Rounds(rounds), side(order[0]), side(order[1]))
	times[order[0]], times[order[1]] = played[0], played[1]
	return times
}

// timeLookups has both builds read the same files.
func (p programs) timeLookups(dir string, order [2]int) (miss, hit pass) {
	var readers [2]*process
	for _, build := range order {
		readers[build] = start(p[build], dir, perSegment)
		defer func() { check(readers[build].stop()) }()
		readers[build].do("slice", 0)
		readers[build].do("hit", warmUpHits)
	}
	lookups := func(operation string) pass {
		return play(lookupRounds, order, func(build int) duel.Side {
			side := duel.Side{Do: func(n int) { readers[build].do(operation, n) }}
			side.Ops = side.Calibrate(lookupTurn)
			return side
		})
	}
	return lookups("miss"), lookups("hit")
}

// timeCommits has each build commit to its own copy of the store.
func (p programs) timeCommits(dir string, order [2]int) pass {
	var writers [2]*process
	for _, build := range order {
		clone := fmt.Sprintf("%s.copy%d", dir, build)
		check(duel.Clone(clone, dir))
		writers[build] = start(p[build], clone, perSegment)
		defer func() { check(writers[build].stop()); check(os.RemoveAll(clone)) }()
		writers[build].do("slice", 0)
	}
	return play(commitRounds, order, func(build int) duel.Side {
		return duel.Side{
			Ops:   1,
			Do:    func(int) { writers[build].do("commit", commitRecords) },
			After: func() { writers[build].do("slice", 0) }, // or it would run into the rival's turn
		}
	})
}

// comparison is every pass of one operation on one store.
type comparison []pass

// String gives the median of the rounds' ratios, and its range over the passes.
// The ratio of total times is noisier, but shows rare costs, such as a merge of
// packs or a garbage collection, that a median leaves out.
func (c comparison) String() string {
	var all pass
	var byPass []float64
	var totals [2]float64
	for _, p := range c {
		byPass = append(byPass, p[1].Over(p[0]).Median())
		for build, times := range p {
			all[build] = append(all[build], times...)
			for _, ns := range times {
				totals[build] += ns
			}
		}
	}
	return fmt.Sprintf("%10.0f %10.0f %8.3f  %.3f to %.3f %.3f", all[0].Median(), all[1].Median(),
		all[1].Over(all[0]).Median(), slices.Min(byPass), slices.Max(byPass), totals[1]/totals[0])
}
