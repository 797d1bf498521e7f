package candidates

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
)

// Routes holds the Route of each position, and finds the positions whose routers admit
// a hash. It never changes, and the zero value is empty.
type Routes struct {
	rosters []*roster         // the one with the highest position first
	filters []*routing.Filter // of the rosters that have a bit of a Mask to themselves
}

// With returns Routes in which the positions from one on have the given routes, and
// there are no later ones. It takes time only for the routers of those positions, old and new.
func (r *Routes) With(from int32, routes []Route) Routes {
	changed := byRouter(from, routes)
	var next Routes
	for _, old := range r.rosters {
		gained, gains := changed[old.Router]
		if gains || old.highest >= from {
			changed[old.Router] = append(old.entriesBelow(from), gained...)
		} else {
			next.rosters = append(next.rosters, old)
		}
	}
	for router, entries := range changed {
		if len(entries) > 0 {
			next.rosters = append(next.rosters, newRoster(router, entries))
		}
	}

	slices.SortFunc(next.rosters, func(a, b *roster) int { return cmp.Compare(b.highest, a.highest) })
	for _, roster := range next.rosters[:min(len(next.rosters), lastBit)] {
		next.filters = append(next.filters, roster.Filter)
	}
	return next
}

// byRouter sorts out the routes of the positions from one on. Neighbours mostly share
// their router, so it takes them a run at a time.
func byRouter(from int32, routes []Route) map[*Router][]rosterEntry {
	entries := map[*Router][]rosterEntry{}
	for start, end := 0, 0; start < len(routes); start = end {
		router := routes[start].Router
		for end < len(routes) && routes[end].Router == router {
			end++
		}
		if router == nil {
			continue
		}
		own := slices.Grow(entries[router], end-start)
		for i := start; i < end; i++ {
			own = append(own, rosterEntry{member: routes[i].Member, position: from + int32(i)})
		}
		entries[router] = own
	}
	return entries
}

// Routers returns the number of routers that answer for some position.
func (r *Routes) Routers() int { return len(r.rosters) }

// Mask has a bit for each router of a Routes, which is clear if the router rules a
// hash out. Its last bit stands for all the routers from there on.
type Mask = uint64

const lastBit = routing.MaxProbed - 1

// unprobed returns the bit of the routers that have none to themselves, if there are any.
func (r *Routes) unprobed() Mask {
	if len(r.rosters) > lastBit {
		return 1 << lastBit
	}
	return 0
}

// Probe asks every router about a hash, without I/O. If it returns zero, no routed
// file holds the hash.
func (r *Routes) Probe(hash uint64) Mask { return routing.Probe(r.filters, hash) | r.unprobed() }

// BatchKeys is the most hashes that ProbeBatch takes.
const BatchKeys = 64

// ProbeBatch returns what Probe would for each hash. It is faster, because their
// waits for memory overlap.
func (r *Routes) ProbeBatch(hashes []uint64) (masks [BatchKeys]Mask) {
	routing.ProbeBatch(r.filters, hashes, masks[:len(hashes)])
	if unprobed := r.unprobed(); unprobed != 0 {
		for i := range hashes {
			masks[i] |= unprobed
		}
	}
	return masks
}

// Visitor is given the positions of some files that may hold a hash. The files are in
// key order and do not overlap, and there may be none. Their router has no position
// above ceiling still to give. Returning false skips the rest of that router's files.
type Visitor func(positions []int32, ceiling int32) (more bool)

// Match visits the routed files that may hold a hash. mask is from a probe for that
// hash. A read that fails or is cancelled is no error: the router's fallback answers.
func (r *Routes) Match(ctx context.Context, access Access, hash uint64, mask Mask, visit Visitor) {
	var unread []*roster
	for i, roster := range r.rosters {
		if mask>>min(i, lastBit)&1 == 0 {
			continue
		}
		a := roster.peek(hash)
		switch {
		case a.known:
			roster.visitGroups(&a, visit)
		case roster.shouldRead(access):
			unread = append(unread, roster)
		default:
			roster.visitFallback(ctx, access, nil, hash, visit)
		}
	}
	if len(unread) == 0 {
		return
	}

	for i, a := range readAll(ctx, hash, unread) {
		if a.known {
			unread[i].visitGroups(&a, visit)
		} else {
			unread[i].visitFallback(ctx, access, a.err, hash, visit)
		}
	}
}

// readAll asks the routers' filters side by side. Those that ctx leaves unasked
// have an answer that is not known.
func readAll(ctx context.Context, hash uint64, rosters []*roster) []answer {
	answers := make([]answer, len(rosters))
	_ = parallel.Each(ctx, len(rosters), parallel.Requests, func(i int) error {
		answers[i] = rosters[i].read(ctx, hash)
		return nil
	})
	return answers
}

// unfiltered reports whether a position's routing filter has failed, and nothing
// answers in its place.
func (r *Routes) unfiltered(position int32) bool {
	for _, roster := range r.rosters {
		isUnfiltered := roster.Fallback.Unfiltered()
		if isUnfiltered == nil {
			continue
		}
		if i := slices.Index(roster.positions, position); i >= 0 {
			return isUnfiltered(int(roster.members[i]))
		}
	}
	return false
}

// countUnfiltered counts the positions for which unfiltered is true.
func (r *Routes) countUnfiltered() int {
	n := 0
	for _, roster := range r.rosters {
		isUnfiltered := roster.Fallback.Unfiltered()
		if isUnfiltered == nil {
			continue
		}
		for _, member := range roster.members {
			if isUnfiltered(int(member)) {
				n++
			}
		}
	}
	return n
}
