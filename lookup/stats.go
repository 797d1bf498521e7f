package lookup

import (
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/tally"
	"github.com/skipstone/skipstone/lookup/internal/live"
)

// Stats describes a [Reader]: counts since it was made, then its present state.
//
// Each segment that a lookup passes, from the newest to the one that decides
// it, counts in exactly one of RangeSkips, FilterSkips, FilterPositives and
// FiltersBypassed, as [Snapshot.Explain] would show. A lookup that fails counts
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
	SegmentsOpened  uint64 // calls of the OpenFunc that succeeded
	BlockReads      uint64 // reads from storage, of data and of indexes
	BytesRead       uint64 // by those reads
	CacheHits       uint64 // data blocks that needed no read
	FilterReads     uint64 // reads from storage of a store's routing filters
	FilterBytesRead uint64 // by those reads

	Segments           int     // in the current set
	SlicedSegments     int     // whose filter is in a slab
	UnfilteredSegments int     // whose filter is bypassed
	RoutingFilters     int     // in use, in a routed store
	OpenFiles          int     // held open now
	FilterBytes        int64   // of the filter blocks in use, as stored
	FilterMemoryBytes  int64   // that those filters take in memory
	CacheBytes         int64   // of cached indexes and blocks
	FilterOccupancy    float64 // the mean of the segments' own filters, weighted by size
}

// Stats may be called at any time. Lookups under way may be partly counted.
func (r *Reader) Stats() Stats {
	c := r.live().Shared()
	filters, tables := r.live().Snapshot().Set(0), c.Tables.Stats()
	held := filters.Stats()
	// A part is loaded before its whole, so that it never appears the larger.
	return Stats{
		Found: c.Found.Load(), Lookups: c.Lookups.Load(), RangeSkips: c.RangeSkips.Load(), FilterSkips: c.FilterSkips.Load(),
		FalsePositives: c.FalsePositives.Load(), FilterPositives: c.Positives.Load(),
		FiltersBypassed: c.Bypassed.Load(), PrefixSkips: c.PrefixSkips.Load(),
		SegmentsOpened: tables.Opens, BlockReads: tables.Reads, BytesRead: tables.BytesRead, CacheHits: tables.Hits,
		OpenFiles: tables.OpenFiles, CacheBytes: tables.CacheBytes,
		Segments: filters.Len(), SlicedSegments: held.Sliced, UnfilteredSegments: held.Unfiltered, RoutingFilters: filters.Routes().Len(),
		FilterBytes: held.FilterBytes, FilterMemoryBytes: held.MemoryBytes, FilterOccupancy: held.Occupancy,
	}
}

func bump(counter *tally.Counter, n uint64) {
	if n != 0 {
		counter.Add(n)
	}
}

// countRuledOut counts lookups that had no candidate. covering is summed over them.
func countRuledOut(c *live.Shared, lookups, segments, covering int) {
	c.Lookups.Add(uint64(lookups))
	bump(&c.RangeSkips, uint64(lookups)*uint64(segments)-uint64(covering))
	bump(&c.FilterSkips, uint64(covering))
}

// lookupCounts gathers the counts of finished lookups without atomic writes.
type lookupCounts struct {
	lookups, found, rangeSkips, filterSkips, positives, falsePositives, bypassed uint64
}

func (t *lookupCounts) add(q *search, key []byte) {
	covering := q.set.Covering(key, q.last)
	t.lookups++
	t.rangeSkips += uint64(q.set.Len() - int(q.last) - covering)
	t.filterSkips += uint64(covering - q.reads)
	t.positives += uint64(q.reads - q.bypassed)
	t.falsePositives += uint64(q.falsePositives)
	t.bypassed += uint64(q.bypassed)
	if q.state == table.Present {
		t.found++
	}
}

func (t *lookupCounts) flush(c *live.Shared) {
	bump(&c.Lookups, t.lookups)
	bump(&c.Found, t.found)
	bump(&c.RangeSkips, t.rangeSkips)
	bump(&c.FilterSkips, t.filterSkips)
	bump(&c.Positives, t.positives)
	bump(&c.FalsePositives, t.falsePositives)
	bump(&c.Bypassed, t.bypassed)
}
