package lookup

import (
	"sync/atomic"
	"unsafe"

	"github.com/skipstone/skipstone/internal/table"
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
	set := r.Snapshot().filters.Load()
	stats := Stats{
		Segments:          len(set.each),
		OpenFiles:         r.files.openFiles(),
		FilterMemoryBytes: set.slabs.MemoryBytes(),
		CacheBytes:        r.cache.usedBytes.Load(),
	}
	for i := range r.stats {
		r.stats[i].addTo(&stats)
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

const stripeBits = 6

// counters are striped, because one cache line that every lookup wrote would
// cost as much as the rest of a miss.
type counters [1 << stripeBits]stripe

type stripe struct {
	lookups, found, rangeSkips, filterSkips          atomic.Uint64
	positives, falsePositives, bypassed, prefixSkips atomic.Uint64
	segmentsOpened, blockReads, bytesRead, cacheHits atomic.Uint64
	_                                                [96]byte // keeps neighbours a line apart
}

// local picks a stripe by the address of the goroutine's stack, which is as
// near to a goroutine's identity as Go comes. Any stripe would be correct.
func (c *counters) local() *stripe {
	var onStack byte
	page := uint64(uintptr(unsafe.Pointer(&onStack))) >> 11
	return &c[page*0x9e3779b97f4a7c15>>(64-stripeBits)]
}

func (s *stripe) addTo(stats *Stats) {
	stats.Found += s.found.Load()
	stats.Lookups += s.lookups.Load()
	stats.RangeSkips += s.rangeSkips.Load()
	stats.FilterSkips += s.filterSkips.Load()
	stats.FalsePositives += s.falsePositives.Load()
	stats.FilterPositives += s.positives.Load()
	stats.FiltersBypassed += s.bypassed.Load()
	stats.PrefixSkips += s.prefixSkips.Load()
	stats.SegmentsOpened += s.segmentsOpened.Load()
	stats.BlockReads += s.blockReads.Load()
	stats.BytesRead += s.bytesRead.Load()
	stats.CacheHits += s.cacheHits.Load()
}

func bump(counter *atomic.Uint64, n uint64) {
	if n != 0 {
		counter.Add(n)
	}
}

// addRuledOut counts a lookup that had no candidate.
func (c *counters) addRuledOut(segments, inRange int) {
	s := c.local()
	s.lookups.Add(1)
	bump(&s.rangeSkips, uint64(segments-inRange))
	bump(&s.filterSkips, uint64(inRange))
}

// tally gathers the counts of finished lookups without atomic writes.
type tally struct {
	lookups, found, rangeSkips, filterSkips, positives, falsePositives, bypassed uint64
}

func (t *tally) add(s *Snapshot, q search, v verdict) {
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

func (c *counters) add(t *tally) {
	s := c.local()
	bump(&s.lookups, t.lookups)
	bump(&s.found, t.found)
	bump(&s.rangeSkips, t.rangeSkips)
	bump(&s.filterSkips, t.filterSkips)
	bump(&s.positives, t.positives)
	bump(&s.falsePositives, t.falsePositives)
	bump(&s.bypassed, t.bypassed)
}
