package lookup

import (
	"bytes"
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/live"
	"github.com/skipstone/skipstone/lookup/internal/tablecache"
	"github.com/skipstone/skipstone/segment"
)

// Segment is one member of the set that a [Reader] searches.
type Segment struct {
	// Name is passed to the [OpenFunc], and names the segment in errors.
	Name string
	// Summary is what the segment's writer returned.
	Summary segment.Summary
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
	_, err := r.live().Apply(func(current *live.Snapshot) live.Edit {
		old, entries := current.Segments(), entriesOf(current, oldestFirst)
		same := func(position int, e live.Entry) bool {
			return e.Filter == nil && old.At(position).Ref() == tablecache.RefOf(e.Name, e.Summary)
		}
		return live.Trim(0, old.Len(), entries, same)
	})
	return err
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

var errNoFilter = errors.New("no filter was given for it")

// entriesOf opens the filters that current lacks, on every core: that is most
// of the time that a large set takes to open.
func entriesOf(current *live.Snapshot, segments []Segment) []live.Entry {
	digests := make(map[segment.ID]uint64, current.Segments().Len())
	for _, s := range current.Segments().All() {
		digests[s.Ref().ID] = s.Digest
	}
	entries, problems := make([]live.Entry, len(segments)), make([]error, len(segments))
	_ = parallel.OnCores(context.Background(), len(segments), func(i int) error {
		s := &segments[i].Summary
		entries[i] = live.Entry{Name: segments[i].Name, Summary: s}
		held, known := digests[s.ID]
		if current.Shared().DisableFilters || known && s.Filter == nil {
			return nil
		}
		switch digest := table.Digest(s.Filter); {
		case known && digest == held:
		case len(s.Filter) == 0:
			problems[i] = errNoFilter
		default:
			var f table.Filter
			if f, problems[i] = table.OpenFilter(s.Filter, s.ID); problems[i] == nil {
				entries[i].Filter = live.NewFilter(f, digest)
			}
		}
		return nil
	})
	for i, problem := range problems {
		if problem != nil {
			entries[i].Filter = current.Shared().Bypass(segments[i].Name, problem)
		}
	}
	return entries
}
