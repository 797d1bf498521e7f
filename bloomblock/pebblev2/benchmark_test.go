package pebblev2_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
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
	rounds               []float64    // nanoseconds a miss
	misses               uint64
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
		must(b, trial.db.Close())

		all := []*contender{
			{name: "pebble bloom, 10 bits"},
			{name: "ribbon, same rate", filter: &bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: rate}},
			{name: "ribbon, 10 bits", filter: &bloomblock.Options{Kind: bloomblock.Ribbon, BitsPerKey: 10}},
			{name: "blocked, 10 bits", filter: &bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: 10}},
		}
		measure(b, all...)
		report(b, all)
		for _, c := range all {
			must(b, c.db.Close())
		}
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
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
	for range missRounds {
		for _, c := range all {
			c.miss(b, roundMisses)
		}
	}
}

func (c *contender) reopen(b *testing.B, adjust func(*pebble.Options)) {
	if c.db != nil {
		must(b, c.db.Close())
	}
	opts := &pebble.Options{
		CacheSize:     cacheBytes,
		DisableWAL:    true,
		MemTableSize:  8 << 20, // above one flush's records
		LBaseMaxBytes: 4 << 20, // the levels of a larger database
		Logger:        quietLogger{pebble.DefaultLogger},
		EventListener: &pebble.EventListener{
			FlushEnd:      func(info pebble.FlushInfo) { c.flushing.Add(int64(info.Duration)) },
			CompactionEnd: func(info pebble.CompactionInfo) { c.compacting.Add(int64(info.Duration)) },
		},
	}
	adjust(opts)
	if opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10); c.filter != nil {
		must(b, pebblev2.Install(opts, *c.filter))
	}
	var err error
	c.db, err = pebble.Open(c.dir, opts)
	must(b, err)
}

// load flushes one memtable, and waits for the compactions that follow.
func (c *contender) load(b *testing.B, first uint64) {
	var key, value []byte
	for i := first; i < first+flushRecords; i++ {
		key = workload.Key(key[:0], i)
		value = workload.Value(value[:0], key, i)
		if err := c.db.Set(key, value, pebble.NoSync); err != nil {
			b.Fatal(err)
		}
	}
	must(b, c.db.Flush())
	for c.db.Metrics().Compact.NumInProgress > 0 {
		time.Sleep(2 * time.Millisecond)
	}
}

func (c *contender) miss(b *testing.B, count uint64) {
	var key []byte
	start := time.Now()
	for range count {
		key = workload.AbsentKey(key[:0], c.misses)
		if _, _, err := c.db.Get(key); !errors.Is(err, pebble.ErrNotFound) {
			b.Fatalf("an absent key gave %v", err)
		}
		c.misses++
	}
	c.rounds = append(c.rounds, float64(time.Since(start))/float64(count))
}

func (c *contender) rate() float64 {
	answers := c.db.Metrics().Filter
	return float64(answers.Misses) / float64(answers.Hits+answers.Misses)
}

func report(b *testing.B, all []*contender) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nfilter\ttables by level\tMiB\tprobes a miss\tbits a key\trate %\twasted reads a miss\tmedian miss µs\tflushes s\tcompactions s")
	var peer []float64
	for _, c := range all {
		tables, err := listTables(c.db)
		must(b, err)
		var shape [7]int
		var keys, filterBytes uint64
		for _, table := range tables {
			shape[table.Level]++
			keys, filterBytes = keys+table.Keys, filterBytes+table.FilterBytes
		}
		m := c.db.Metrics()
		fmt.Fprintf(out, "%s\t%v\t%d\t%.2f", c.name, shape, m.Total().TablesSize>>20, float64(m.Filter.Hits+m.Filter.Misses)/float64(c.misses))
		slices.Sort(c.rounds)
		figures := []float64{
			8 * float64(filterBytes) / float64(keys),
			100 * c.rate(),
			float64(m.Filter.Misses) / float64(c.misses),
			c.rounds[len(c.rounds)/2] / 1e3,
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
	must(b, out.Flush())
	fmt.Printf("The cache is %d MiB. Wasted reads are those that a filter let through; every miss also reads L6, where Get uses none.\n", cacheBytes>>20)
}
