package fronttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"runtime/debug"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/lookup/guard"
)

// bitsPerKey returns a filter's bits for each key, beyond its first MiB.
func bitsPerKey(stats guard.Stats, keys uint64) float64 {
	return 8 * float64(max(0, stats.FilterBytes-mebibyte)) / float64(keys)
}

// ascendingKey is a key of 32 bytes that sorts by its number. Such keys make no
// work for compactions, so they arrive fast, which is the harder case for a build.
func ascendingKey(dst []byte, i uint64) []byte {
	var zeros [24]byte
	return binary.BigEndian.AppendUint64(append(dst, zeros[:]...), i)
}

// benchmarkMemory watches the filter while a database grows from nothing, with
// random keys and with ascending ones. The values are empty.
func benchmarkMemory(b *testing.B, f *fixture) {
	b.Run("random", func(b *testing.B) { f.beside("-random").reportGrowth(b, hashKey, scaled(10_000_000)) })
	b.Run("ascending", func(b *testing.B) { f.beside("-ascending").reportGrowth(b, ascendingKey, scaled(100_000_000)) })
}

func (f *fixture) reportGrowth(b *testing.B, key func(dst []byte, i uint64) []byte, records uint64) {
	f.TB = b
	duel.HideTime(b)
	// A rate is measured over so many misses, to within a tenth.
	const missesPerLook, missesPerRate = 1000, 200_000
	db := f.open(hashConfig())
	misses := f.lookups("ours", false, f.byGet(db))

	var mostBits, mostRate float64
	var counted guard.Stats // when the last rate was measured
	l := newLoader(key, 0)
	for l.written < records {
		f.check(l.load(db, min(records, l.written+1+l.written/4000)))
		misses.Do(missesPerLook)

		stats := db.Front().Stats()
		if !stats.Building {
			mostBits = max(mostBits, bitsPerKey(stats, l.written))
		}
		if lookups := stats.Lookups - counted.Lookups; lookups >= missesPerRate {
			passed := lookups - (stats.FilterSkips - counted.FilterSkips)
			mostRate = max(mostRate, float64(passed)/float64(lookups))
			counted = stats
		}
	}
	f.settle(db)
	b.ReportMetric(max(mostBits, bitsPerKey(db.Front().Stats(), records)), "most-bits/key")
	b.ReportMetric(100*mostRate, "most-false-positive-%")
	b.ReportMetric(float64(db.Front().Stats().Builds), "builds")

	f.reportBuild(b, db)
	f.check(db.Close())
	f.reportReopening(b, duel.Rounds(3))
}

// reportBuild reports how much the process's resident memory grows in a build, beyond the new filter.
func (f *fixture) reportBuild(b *testing.B, db DB) {
	debug.FreeOSMemory()
	before, err := residentBytes()
	if err != nil {
		b.Logf("cannot measure a build's memory: %v", err)
		return
	}

	peak := before
	began := time.Now()
	built := make(chan error, 1)
	go func() { built <- db.Front().Rebuild(f.Context()) }()
	for len(built) == 0 {
		time.Sleep(5 * time.Millisecond)
		now, err := residentBytes()
		f.check(err)
		peak = max(peak, now)
	}
	f.check(<-built)

	filterBytes := db.Front().Stats().FilterBytes
	b.ReportMetric(time.Since(began).Seconds(), "build-s")
	b.ReportMetric(float64(filterBytes)/mebibyte, "filter-MiB")
	b.ReportMetric(float64(peak-before-filterBytes)/mebibyte, "build-extra-MiB")
}

// residentBytes works on Linux alone.
func residentBytes() (int64, error) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var mappedPages, residentPages int64
	_, err = fmt.Fscan(bytes.NewReader(text), &mappedPages, &residentPages)
	return residentPages * int64(os.Getpagesize()), err
}

// benchmarkShrinking deletes nine keys in ten, compacts, and waits for the filter to follow.
func benchmarkShrinking(b *testing.B, f *fixture) {
	f.onHashWorkload(b)
	db := f.open(hashConfig())
	before := db.Front().Stats()

	var live uint64
	var deletions []Write
	for i := range scaled(hashRecords) {
		if i%10 == 0 {
			live++
			continue
		}
		deletions = append(deletions, Write{Kind: Delete, Key: hashKey(nil, i)})
		if len(deletions) == 900 {
			f.check(db.Write(ByCommit, false, deletions...))
			deletions = deletions[:0]
		}
	}
	f.check(db.Compact([]byte{0}, bytes.Repeat([]byte{0xff}, 33)))

	began := time.Now()
	f.waitUntil(db, "the filter has shrunk", func(s guard.Stats) bool { return !s.Building && bitsPerKey(s, live) <= 24 })
	b.ReportMetric(time.Since(began).Seconds(), "after-s")
	after := db.Front().Stats()
	b.ReportMetric(float64(before.FilterBytes)/mebibyte, "before-MiB")
	b.ReportMetric(float64(after.FilterBytes)/mebibyte, "after-MiB")
	b.ReportMetric(bitsPerKey(after, live), "bits/key")
	b.ReportMetric(float64(after.Builds), "builds")
	f.check(db.Close())
}
