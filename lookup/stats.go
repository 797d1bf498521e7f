package lookup

import (
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/tally"
)

// Stats describes a [Reader]: counts since it was made, then its present state.
//
// Each segment that a lookup passes, from the newest to the one that decides
// it, counts in exactly one of RangeSkips, FilterSkips, FilterPositives and
// FiltersBypassed, as [Snapshot.Explain] would show. A lookup that fails counts
// only its opens and reads.
type Stats struct {
	_ [0]func()

	Lookups         uint64 // keys looked up
	Found           uint64 // lookups that returned a value
	RangeSkips      uint64 // segments whose key range excluded the key
	FilterSkips     uint64 // segments whose filter said "no"
	FilterPositives uint64 // segments whose filter said "maybe"
	FalsePositives  uint64 // of those, the ones that lacked the key
	FiltersBypassed uint64 // segments read with no filter to ask
	PrefixSkips     uint64 // segments that a filter ruled out of a scan
	SegmentsOpened  uint64 // calls of the OpenFunc that succeeded
	BlockReads      uint64 // reads from storage, of data and of indexes
	BytesRead       uint64 // by those reads
	CacheHits       uint64 // data blocks that needed no read

	Segments           int     // in the current set
	SlicedSegments     int     // whose filter is in a slab
	UnfilteredSegments int     // whose filter is bypassed
	OpenFiles          int     // held open now
	FilterBytes        int64   // of the filter blocks in use, as stored
	FilterMemoryBytes  int64   // that those filters take in memory
	CacheBytes         int64   // of cached indexes and blocks
	FilterOccupancy    float64 // the filters' mean, weighted by size
}

// Stats may be called at any time. Lookups under way may be partly counted.
func (r *Reader) Stats() Stats {
	set, c := r.Snapshot().filters.Load(), r.stats
	// A part is loaded before its whole, so that it never appears the larger.
	stats := Stats{
		Found:             c.found.Load(),
		Lookups:           c.lookups.Load(),
		RangeSkips:        c.rangeSkips.Load(),
		FilterSkips:       c.filterSkips.Load(),
		FalsePositives:    c.falsePositives.Load(),
		FilterPositives:   c.positives.Load(),
		FiltersBypassed:   c.bypassed.Load(),
		PrefixSkips:       c.prefixSkips.Load(),
		SegmentsOpened:    c.segmentsOpened.Load(),
		BlockReads:        c.blockReads.Load(),
		BytesRead:         c.bytesRead.Load(),
		CacheHits:         c.cacheHits.Load(),
		Segments:          len(set.each),
		OpenFiles:         r.files.openFiles(),
		FilterMemoryBytes: set.slabs.MemoryBytes(),
		CacheBytes:        r.cache.usedBytes.Load(),
	}
	for i := range set.each {
		f := &set.each[i]
		switch {
		case f.bypassed():
			stats.UnfilteredSegments++
		case f.other != nil:
			stats.FilterMemoryBytes += f.sizeBytes
		case f.column.Sliced():
			stats.SlicedSegments++
		}
		stats.FilterBytes += f.sizeBytes
		stats.FilterOccupancy += f.occupancy * float64(f.sizeBytes)
	}
	stats.FilterOccupancy /= float64(max(1, stats.FilterBytes))
	return stats
}

// counters are striped, because one cache line that every lookup wrote would
// cost as much as the rest of a miss.
type counters struct {
	lookups, found, rangeSkips, filterSkips          tally.Counter
	positives, falsePositives, bypassed, prefixSkips tally.Counter
	segmentsOpened, blockReads, bytesRead, cacheHits tally.Counter
}

func bump(counter *tally.Counter, n uint64) {
	if n != 0 {
		counter.Add(n)
	}
}

// addRuledOut counts lookups that had no candidate. inRange is summed over them.
func (c *counters) addRuledOut(lookups, segments, inRange int) {
	c.lookups.Add(uint64(lookups))
	bump(&c.rangeSkips, uint64(lookups)*uint64(segments)-uint64(inRange))
	bump(&c.filterSkips, uint64(inRange))
}

// lookupCounts gathers the counts of finished lookups without atomic writes.
type lookupCounts struct {
	lookups, found, rangeSkips, filterSkips, positives, falsePositives, bypassed uint64
}

func (t *lookupCounts) add(s *Snapshot, q search, v verdict) {
	read, oldest := q.passed(v)
	inRange := s.ranges.countFrom(q.cell, oldest)
	t.lookups++
	t.rangeSkips += uint64(len(s.sources) - int(oldest) - inRange)
	t.filterSkips += uint64(inRange - len(read))
	for i, at := range read {
		if q.filters.each[at].bypassed() {
			t.bypassed++
			continue
		}
		t.positives++
		if i < v.misses {
			t.falsePositives++
		}
	}
	if v.state == table.Present {
		t.found++
	}
}

// passed returns the candidates that the verdict rests on, and the position of
// the oldest segment that mattered to it.
func (q search) passed(v verdict) (read []int32, oldest int32) {
	if v.state == table.Absent {
		return q.candidates, 0
	}
	return q.candidates[:v.misses+1], q.candidates[v.misses]
}

func (c *counters) add(t *lookupCounts) {
	bump(&c.lookups, t.lookups)
	bump(&c.found, t.found)
	bump(&c.rangeSkips, t.rangeSkips)
	bump(&c.filterSkips, t.filterSkips)
	bump(&c.positives, t.positives)
	bump(&c.falsePositives, t.falsePositives)
	bump(&c.bypassed, t.bypassed)
}
