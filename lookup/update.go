package lookup

import (
	"bytes"
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/segment"
)

// Segment is one member of the set that a [Reader] searches.
type Segment struct {
	// Name is passed to the [OpenFunc], and names the segment in errors.
	Name string
	// Summary is what the segment's writer returned.
	Summary segment.Summary
}

// heldFilter says what a Reader holds for one of its segments.
type heldFilter struct {
	usable bool
	digest uint64 // of the bytes that a usable filter came from
}

// Update replaces the set of segments. Later segments take precedence over
// earlier ones. Lookups under way finish on the set that they began with.
//
// Update opens no file and keeps no reference to its argument, so the host need
// not hold filters in memory: a segment that is already in the set keeps its
// filter if Summary.Filter is nil or the same, and takes the new one if not. A
// filter that is missing, damaged or another segment's is bypassed, and is no error.
func (r *Reader) Update(oldestFirst []Segment) error {
	if err := validate(oldestFirst); err != nil {
		return err
	}
	r.updating.Lock()
	defer r.updating.Unlock()

	entries := make([]live.Entry, len(oldestFirst))
	held := make(map[segment.ID]heldFilter, len(oldestFirst))
	for i, choice := range r.chooseFilters(oldestFirst) {
		s := &oldestFirst[i]
		if choice.problem != nil {
			live.WarnBypassed(r.opts.Logger, s.Name, choice.problem)
		}
		entries[i] = live.Entry{Name: s.Name, Summary: &s.Summary, Filter: choice.filter}
		held[s.Summary.ID] = choice.held
	}

	next, err := r.engine.Apply(live.Edit{End: len(r.held), Insert: entries})
	if err != nil {
		return err
	}
	r.held = held
	if next != r.Snapshot().segments {
		r.current.Store(&Snapshot{segments: next, slicer: r.slicer})
		r.slicer.noteChange()
	}
	return nil
}

func validate(segments []Segment) error {
	names := make(map[segment.ID]string, len(segments))
	for i := range segments {
		name, summary := segments[i].Name, &segments[i].Summary
		if other, twice := names[summary.ID]; twice {
			return fault.Invalid("segments %q and %q have the same ID %v", other, name, summary.ID)
		}
		names[summary.ID] = name
		if !plausible(summary) {
			return fault.Invalid("the summary of segment %q is not one that a writer returned", name)
		}
	}
	return nil
}

// plausible catches a summary that a host has filled in only in part, and so would hide keys.
func plausible(s *segment.Summary) bool {
	hasID := s.ID != segment.ID{}
	partsFit := s.DataBytes >= 0 && s.IndexBytes > 0 && s.IndexBytes <= s.SizeBytes-s.DataBytes
	keysHaveData := (s.Keys == 0) == (s.DataBytes == 0)
	hasRange := bytes.Compare(s.Smallest, s.Largest) <= 0 && (s.Keys <= 1 || len(s.Largest) > 0)
	return hasID && partsFit && keysHaveData && hasRange
}

// filterChoice is what an Update does about one segment's filter.
type filterChoice struct {
	filter  *candidates.Filter // nil if the segment keeps what it has
	held    heldFilter
	problem error // why the filter is bypassed from now on
}

var errNoFilter = errors.New("no filter was given for it")

// chooseFilters opens the new filters on every core: that is most of the time that
// a large set takes to open.
func (r *Reader) chooseFilters(segments []Segment) []filterChoice {
	choices := make([]filterChoice, len(segments))
	if r.opts.DisableFilters {
		return choices
	}
	_ = parallel.OnCores(context.Background(), len(segments), func(i int) error {
		choices[i] = r.chooseFilter(&segments[i].Summary)
		return nil
	})
	return choices
}

func (r *Reader) chooseFilter(s *segment.Summary) filterChoice {
	held, known := r.held[s.ID]
	if known && s.Filter == nil {
		return filterChoice{held: held}
	}
	if len(s.Filter) == 0 {
		return filterChoice{filter: new(candidates.Filter), problem: errNoFilter}
	}
	given := heldFilter{usable: true, digest: table.Digest(s.Filter)}
	if given == held {
		return filterChoice{held: held}
	}

	opened, err := table.OpenFilter(s.Filter, s.ID)
	if err != nil {
		return filterChoice{filter: new(candidates.Filter), problem: err}
	}
	own := candidates.OwnFilter(opened.Filter, opened.Rule)
	return filterChoice{filter: &own, held: given}
}
