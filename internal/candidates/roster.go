package candidates

import (
	"cmp"
	"context"
	"slices"
)

// roster is the files that one router answers for. A member whose file has left the
// set is still in the routing filter, but is not on the roster.
type roster struct {
	*Router
	positions []int32 // of the files, in the order of their members
	members   []int32 // of the same files
	groups    []group // one for each of the filter's, and one for the end of the last
	highest   int32   // of the positions
}

// group is the files among which the routing filter does not distinguish.
type group struct {
	start   int32 // in the roster's positions
	ceiling int32 // the highest position in this group and those before it
}

// rosterEntry is one file of a roster that is being made.
type rosterEntry struct{ member, position int32 }

// newRoster sorts entries, and does not keep them.
func newRoster(router *Router, entries []rosterEntry) *roster {
	slices.SortFunc(entries, func(a, b rosterEntry) int { return cmp.Compare(a.member, b.member) })
	r := &roster{Router: router, positions: make([]int32, len(entries)), members: make([]int32, len(entries))}
	for i, e := range entries {
		r.positions[i] = e.position
		r.members[i] = e.member
		r.highest = max(r.highest, e.position)
	}
	if router.Filter != nil {
		r.findGroups()
	}
	return r
}

func (r *roster) findGroups() {
	shape := r.Filter.Shape()
	r.groups = make([]group, shape.Numbers()+1)
	next := 0 // the first file that is in no group yet
	ceiling := int32(-1)
	for g := range shape.Numbers() {
		_, endMember := shape.Group(g)
		for next < len(r.members) && int(r.members[next]) < endMember {
			ceiling = max(ceiling, r.positions[next])
			next++
		}
		r.groups[g].ceiling = ceiling
		r.groups[g+1].start = int32(next)
	}
}

// entriesBelow returns the files whose positions are below end.
func (r *roster) entriesBelow(end int32) []rosterEntry {
	entries := make([]rosterEntry, 0, len(r.positions))
	for i, position := range r.positions {
		if position < end {
			entries = append(entries, rosterEntry{member: r.members[i], position: position})
		}
	}
	return entries
}

// visitGroups visits the groups of an answer that is known, the last first.
func (r *roster) visitGroups(a *answer, visit Visitor) {
	for g, more := a.groups.Next(); more; g, more = a.groups.Next() {
		positions := r.positions[r.groups[g].start:r.groups[g+1].start]
		if !visit(positions, r.groups[g].ceiling) {
			return
		}
	}
}

// visitFallback visits the files that the fallback admits, one at a time.
func (r *roster) visitFallback(ctx context.Context, access Access, cause error, hash uint64, visit Visitor) {
	mayHold := r.Fallback.Match(ctx, access, cause, hash)
	for i, member := range slices.Backward(r.members) {
		if !mayHold(int(member)) {
			continue
		}
		if !visit(r.positions[i:i+1], r.highest) {
			return
		}
	}
}
