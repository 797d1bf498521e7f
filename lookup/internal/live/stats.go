package live

import (
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/tally"
)

// Stats describes a reader or a store: counts since it was opened, then its present state.
//
// Each segment that a lookup passes, from the newest to the one that decides
// it, counts in exactly one of RangeSkips, FilterSkips, FilterPositives and
// FiltersBypassed, as Explain would show. A lookup that fails counts
// only its opens and reads.
type Stats struct {
	Lookups         uint64 // keys looked up
	Found           uint64 // lookups that returned a value
	RangeSkips      uint64 // segments whose key range excluded the key
	FilterSkips     uint64 // segments whose filter said "no"
	FilterPositives uint64 // segments whose filter said "maybe"
	FalsePositives  uint64 // of those, the ones that lacked the key
	FiltersBypassed uint64 // segments read with no filter to ask
	PrefixSkips     uint64 // segments that a filter ruled out of a scan
	SegmentsOpened  uint64 // times that a segment was opened
	BlockReads      uint64 // reads from storage, of data and of indexes
	BytesRead       uint64 // by those reads
	CacheHits       uint64 // data blocks that needed no read
	FilterReads     uint64 // reads from storage of a store's routing filters
	FilterBytesRead uint64 // by those reads

	Segments           int     // in the current set
	SlicedSegments     int     // whose filter is in a slab
	UnfilteredSegments int     // whose filter is bypassed
	RoutingFilters     int     // in use, in a store
	OpenFiles          int     // held open now
	FilterBytes        int64   // of the filter blocks in use, as stored
	FilterMemoryBytes  int64   // that those filters take in memory
	CacheBytes         int64   // of cached indexes and blocks
	FilterOccupancy    float64 // the mean of the segments' own filters, weighted by size
}

// Stats may be called at any time, and lookups under way may be partly counted. The
// bytes and reads of routing filters are left for their holder to add.
func (e *Engine) Stats() Stats {
	set := e.Snapshot().set.Load()
	filters := set.Stats()
	tables := e.tables.Stats()
	c := &e.counts
	return Stats{
		// A part is loaded before its whole, so that it never appears the larger.
		Found:           c.found.Load(),
		Lookups:         c.lookups.Load(),
		FalsePositives:  c.falsePositives.Load(),
		FilterPositives: c.positives.Load(),

		RangeSkips:      c.rangeSkips.Load(),
		FilterSkips:     c.filterSkips.Load(),
		FiltersBypassed: c.bypassed.Load(),
		PrefixSkips:     c.prefixSkips.Load(),
		SegmentsOpened:  tables.Opens,
		BlockReads:      tables.Reads,
		BytesRead:       tables.BytesRead,
		CacheHits:       tables.Hits,

		Segments:           set.Len(),
		SlicedSegments:     filters.Sliced,
		UnfilteredSegments: filters.Unfiltered,
		RoutingFilters:     set.Routes().Routers(),
		OpenFiles:          tables.OpenFiles,
		FilterBytes:        filters.FilterBytes,
		FilterMemoryBytes:  filters.MemoryBytes,
		CacheBytes:         tables.CacheBytes,
		FilterOccupancy:    filters.Occupancy,
	}
}

// counters are striped, because one cache line that every lookup wrote would cost
// as much as the rest of a miss.
type counters struct {
	lookups, found                       tally.Counter
	rangeSkips, filterSkips, prefixSkips tally.Counter
	positives, falsePositives, bypassed  tally.Counter
}

// bump spares the atomic write of a zero.
func bump(counter *tally.Counter, n uint64) {
	if n != 0 {
		counter.Add(n)
	}
}

// addRuledOut counts lookups that had no candidate among so many segments. covering
// is summed over the lookups.
func (c *counters) addRuledOut(lookups, segments, covering int) {
	bump(&c.lookups, uint64(lookups))
	bump(&c.rangeSkips, uint64(lookups)*uint64(segments)-uint64(covering))
	bump(&c.filterSkips, uint64(covering))
}

// add counts lookups that read some segment.
func (c *counters) add(t *tallies) {
	bump(&c.lookups, t.lookups)
	bump(&c.found, t.found)
	bump(&c.rangeSkips, t.rangeSkips)
	bump(&c.filterSkips, t.filterSkips)
	bump(&c.positives, t.positives)
	bump(&c.falsePositives, t.falsePositives)
	bump(&c.bypassed, t.bypassed)
}

// tallies gathers the counts of finished searches, without atomic writes.
type tallies struct {
	lookups, found                      uint64
	rangeSkips, filterSkips             uint64
	positives, falsePositives, bypassed uint64
}

func (t *tallies) add(q *search, key []byte) {
	passed := q.set.Len() - int(q.decisive)
	covering := q.set.Covering(key, q.decisive)
	t.lookups++
	t.rangeSkips += uint64(passed - covering)
	t.filterSkips += uint64(covering - q.reads)
	t.positives += uint64(q.reads - q.bypassed)
	t.falsePositives += uint64(q.falsePositives)
	t.bypassed += uint64(q.bypassed)
	if q.state == table.Present {
		t.found++
	}
}
