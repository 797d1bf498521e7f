package routed

import (
	"context"

	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// listed returns a filter as it is in the storage.
func listed(log *manifest.Log, file manifest.Filter) routing.Stored {
	name := file.File.Name()
	return routing.Stored{Name: name, File: log.File(name), Shape: file.Shape}
}

// Check checks every byte of a routing filter, those that lookups never read too.
func Check(ctx context.Context, log *manifest.Log, file manifest.Filter) error {
	if file.ShapeErr != nil {
		return file.ShapeErr
	}
	return routing.Verify(ctx, listed(log, file))
}

// Loaded is a routing filter that is asked about one member at a time, to check
// or to describe it.
type Loaded struct {
	filter  *routing.Filter
	numbers []int   // by member
	entries []int64 // by number
}

// Load reads what lookups would of a routing filter.
func Load(ctx context.Context, log *manifest.Log, file manifest.Filter) (*Loaded, error) {
	if file.ShapeErr != nil {
		return nil, file.ShapeErr
	}
	filter, err := routing.Load(ctx, listed(log, file))
	if err != nil {
		return nil, err
	}
	shape := filter.Shape()
	l := &Loaded{filter: filter, entries: make([]int64, shape.Numbers())}
	for number := range l.entries {
		first, end := shape.Group(number)
		for member := first; member < end; member++ {
			l.numbers = append(l.numbers, number)
			l.entries[number] += shape.MemberEntries(member)
		}
	}
	return l, nil
}

// MayHold reports whether a lookup within a member's key range would read it.
func (l *Loaded) MayHold(member int, hash uint64) bool {
	matches, _ := l.filter.Peek(hash)
	return l.filter.Shape().MayHold(member, matches)
}

// Match visits the members for which MayHold is true.
func (l *Loaded) Match(hash uint64, visit func(member int)) {
	matches, _ := l.filter.Peek(hash)
	for number, more := matches.Next(); more; number, more = matches.Next() {
		first, end := l.filter.Shape().Group(number)
		for member := first; member < end; member++ {
			visit(member)
		}
	}
}

// Rate returns the share of absent keys for which MayHold is true.
func (l *Loaded) Rate(member int) float64 {
	shape := l.filter.Shape()
	return shape.Rate() * float64(l.entries[l.numbers[member]]) / float64(max(shape.Entries(), 1))
}

// Shares reports whether two members have the same number.
func (l *Loaded) Shares(a, b int) bool { return l.numbers[a] == l.numbers[b] }

// MayHold reports whether a lookup of a hash would read one of a routed entry's
// members, counted from 0. It would wherever the filter cannot be read.
func (r Routers) MayHold(ctx context.Context, entry manifest.Entry, member int, hash uint64) bool {
	route := entry.Route()
	filter := r[route.File].Filter
	if filter == nil {
		return true
	}
	matches, err := filter.Find(ctx, hash)
	return err != nil || filter.Shape().MayHold(route.Member+member, matches)
}
