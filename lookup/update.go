package lookup

import (
	"bytes"
	"context"
	"runtime"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// Segment is one member of the set that a [Reader] searches.
type Segment struct {
	_ [0]func()

	// Name is passed to the [OpenFunc], and names the segment in errors.
	Name string
	// Summary is what the segment's writer returned.
	Summary segment.Summary
}

// source is a segment's identity and what is held open for it. Every snapshot
// that has the segment shares one.
type source struct {
	index             atomic.Pointer[cachedIndex]
	handle            atomic.Pointer[handle]
	ref               table.Ref
	smallest, largest []byte
	empty             bool
	// retired is set once the current snapshot lacks the segment. Older ones
	// may still read it, but nothing is kept for them.
	retired          atomic.Bool
	opening, loading parallel.Flight
}

// Update replaces the set of segments. Later segments take precedence over
// earlier ones. Lookups under way finish on the set that they began with.
//
// Update opens no file and keeps no reference to its argument, so the host need
// not hold filters in memory: a segment that is already in the set keeps its
// filter if Summary.Filter is nil, and takes the new one if not. A filter that
// is missing, damaged or another segment's is bypassed, and is no error.
func (r *Reader) Update(oldestFirst []Segment) error {
	if err := validate(oldestFirst); err != nil {
		return err
	}
	r.updating.Lock()
	defer r.updating.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	old := r.Snapshot()
	oldFilters := old.filters.Load().each
	known := make(map[segment.ID]int, len(old.sources))
	for i, src := range old.sources {
		known[src.ref.ID] = i
	}
	sources, filters := make([]*source, len(oldestFirst)), make([]segmentFilter, len(oldestFirst))
	kept := make([]bool, len(old.sources))
	var unread []int
	for i := range oldestFirst {
		seg := &oldestFirst[i]
		was, isKnown := known[seg.Summary.ID]
		if isKnown && old.sources[was].ref == refOf(seg) {
			sources[i], kept[was] = old.sources[was], true
		} else {
			sources[i] = newSource(seg)
		}
		if isKnown && seg.Summary.Filter == nil {
			filters[i] = oldFilters[was]
		} else if !r.options.DisableFilters {
			unread = append(unread, i)
		}
	}
	r.openFilters(filters, oldestFirst, unread)
	r.current.Store(r.newSnapshot(sources, filters))
	r.retire(old.sources, kept)
	return nil
}

func validate(segments []Segment) error {
	names := make(map[segment.ID]string, len(segments))
	for i := range segments {
		name, s := segments[i].Name, &segments[i].Summary
		if other, twice := names[s.ID]; twice {
			return fault.Invalid("segments %q and %q have the same ID %v", other, name, s.ID)
		}
		names[s.ID] = name
		if s.ID == (segment.ID{}) || s.DataBytes < 0 || s.IndexBytes <= 0 || s.IndexBytes > s.SizeBytes-s.DataBytes ||
			(s.Keys == 0) != (s.DataBytes == 0) || bytes.Compare(s.Smallest, s.Largest) > 0 ||
			(s.Keys > 1 && len(s.Largest) == 0) {
			return fault.Invalid("the summary of segment %q is not one that a writer returned", name)
		}
	}
	return nil
}

func refOf(seg *Segment) table.Ref {
	s := &seg.Summary
	return table.Ref{Name: seg.Name, ID: s.ID, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes}
}

func newSource(seg *Segment) *source {
	s := &seg.Summary
	return &source{ref: refOf(seg), smallest: bytes.Clone(s.Smallest), largest: bytes.Clone(s.Largest), empty: s.Keys == 0}
}

// openFilters checks and copies the filters at the given positions on every
// core: it is most of the time that a large set takes to open.
func (r *Reader) openFilters(filters []segmentFilter, segments []Segment, positions []int) {
	problems := make([]error, len(positions))
	_ = parallel.Each(context.Background(), len(positions), runtime.GOMAXPROCS(0), func(i int) error {
		filters[positions[i]], problems[i] = openFilter(&segments[positions[i]].Summary)
		return nil
	})
	for i, problem := range problems {
		if problem != nil {
			r.options.Logger.Warn("filter bypassed: lookups in its key range will read the segment",
				"segment", segments[positions[i]].Name, "cause", problem)
		}
	}
}

// retire lets go of what was held for the sources that were not kept.
func (r *Reader) retire(sources []*source, kept []bool) {
	someRetired := false
	for i, src := range sources {
		if !kept[i] {
			src.retired.Store(true)
			someRetired = true
		}
	}
	if someRetired {
		r.cache.dropRetired()
		r.files.dropRetired()
	}
}
