package pebble_test

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
)

const (
	flushes      = 56
	flushRecords = 20_000
	// lastFlushes stay in L0, so that every database has as many tables there.
	lastFlushes = 2
	cacheBytes  = 24 << 20
	missRounds  = 41
	roundMisses = 8000
)

// contender is one database under test.
type contender struct {
	name   string
	filter *bloomblock.Options // nil for Pebble's bloom
	dir    string
	db     *pebble.DB

	flushing, compacting atomic.Int64 // nanoseconds
	missNs               duel.Samples
}

// BenchmarkInPebble loads the same records into one database for each filter,
// in turns, and lets Pebble compact them into its usual levels. It then times
// Gets of absent keys, in turns again. Run it with -benchtime 1x.
func BenchmarkInPebble(b *testing.B) {
	for b.Loop() {
		// Ribbon is to match the rate that Pebble's bloom really has on these tables.
		trial := &contender{}
		measure(b, trial)
		rate := trial.rate()
		duel.Must(b, trial.db.Close())

		all := []*contender{
			{name: "pebble bloom, 10 bits"},
			{name: "ribbon, same rate", filter: &bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: rate}},
			{name: "ribbon, 10 bits", filter: &bloomblock.Options{Kind: bloomblock.Ribbon, BitsPerKey: 10}},
			{name: "blocked, 10 bits", filter: &bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: 10}},
		}
		measure(b, all...)
		report(b, all)
		for _, c := range all {
			duel.Must(b, c.db.Close())
		}
	}
}

func measure(b *testing.B, all ...*contender) {
	for _, c := range all {
		c.dir = b.TempDir()
		c.reopen(b, func(*pebble.Options) {})
	}
	for flush := range flushes {
		for _, c := range all {
			switch flushes - flush {
			case lastFlushes + 1: // empties L0
				c.reopen(b, func(opts *pebble.Options) { opts.L0CompactionThreshold = 1 })
			case lastFlushes:
				c.reopen(b, func(opts *pebble.Options) { opts.DisableAutomaticCompactions = true })
			}
			c.load(b, uint64(flush)*flushRecords)
		}
	}

	var sides []duel.Side
	for _, c := range all {
		sides = append(sides, c.misses(b))
	}
	for i, times := range duel.Time(duel.Rounds(missRounds), sides...) {
		all[i].missNs = times
	}
}

func (c *contender) misses(b *testing.B) duel.Side {
	keys := duel.AbsentKeys()
	return duel.Side{Ops: roundMisses, Do: func(n int) {
		for range n {
			if _, _, err := c.db.Get(keys.Next()); !errors.Is(err, pebble.ErrNotFound) {
				b.Fatalf("%s: a miss gave the error %v", c.name, err)
			}
		}
	}}
}

func (c *contender) reopen(b *testing.B, adjust func(*pebble.Options)) {
	if c.db != nil {
		duel.Must(b, c.db.Close())
	}
	opts := &pebble.Options{
		CacheSize:     cacheBytes,
		DisableWAL:    true,
		MemTableSize:  8 << 20, // above one flush's records
		LBaseMaxBytes: 4 << 20, // the levels of a larger database
		Logger:        logger,
		EventListener: &pebble.EventListener{
			FlushEnd:      func(info pebble.FlushInfo) { c.flushing.Add(int64(info.Duration)) },
			CompactionEnd: func(info pebble.CompactionInfo) { c.compacting.Add(int64(info.Duration)) },
		},
	}
	adjust(opts)
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	if c.filter != nil {
		duel.Must(b, pebblev2.Install(opts, *c.filter))
	}
	var err error
	c.db, err = pebble.Open(c.dir, opts)
	duel.Must(b, err)
}

// load flushes one memtable, and waits for the compactions that follow.
func (c *contender) load(b *testing.B, first uint64) {
	duel.Must(b, workload.Each(first, flushRecords, func(key, value []byte) error { return c.db.Set(key, value, pebble.NoSync) }))
	duel.Must(b, c.db.Flush())
	for c.db.Metrics().Compact.NumInProgress > 0 {
		time.Sleep(2 * time.Millisecond)
	}
}

// rate returns the filters' false-positive rate. Pebble calls a filter's no a hit, and its maybe a miss.
func (c *contender) rate() float64 {
	answers := c.db.Metrics().Filter
	return float64(answers.Misses) / float64(answers.Hits+answers.Misses)
}

func report(b *testing.B, all []*contender) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nfilter\ttables by level\tMiB\tprobes per miss\t"+
		"bits per key\trate %\twasted reads per miss\tmedian miss µs\tflushes s\tcompactions s")
	var peer []float64 // the first row's figures
	for _, c := range all {
		levels, err := c.db.SSTables(pebble.WithProperties())
		duel.Must(b, err)
		var shape []int
		var keys, filterBytes uint64
		for _, tables := range levels {
			shape = append(shape, len(tables))
			for _, table := range tables {
				keys += table.Properties.NumEntries
				filterBytes += table.Properties.FilterSize
			}
		}

		m := c.db.Metrics()
		probes := float64(m.Filter.Hits+m.Filter.Misses) / (missRounds * roundMisses)
		fmt.Fprintf(out, "%s\t%v\t%d\t%.2f", c.name, shape, m.Total().TablesSize>>20, probes)

		figures := []float64{
			8 * float64(filterBytes) / float64(keys),
			100 * c.rate(),
			float64(m.Filter.Misses) / (missRounds * roundMisses),
			c.missNs.Median() / 1e3,
			time.Duration(c.flushing.Load()).Seconds(),
			time.Duration(c.compacting.Load()).Seconds(),
		}
		if peer == nil {
			peer = figures
		}
		for i, figure := range figures {
			fmt.Fprintf(out, "\t%.4g (%.3f×)", figure, figure/peer[i])
		}
		fmt.Fprintln(out)
	}
	duel.Must(b, out.Flush())
	fmt.Printf("The cache is %d MiB. Wasted reads are those that a filter let through; "+
		"every miss also reads L6, where Get uses none.\n", cacheBytes>>20)
}
