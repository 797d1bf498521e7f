package candidates

import (
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
)

// NoIO is a context under which a search reads nothing. A routing filter whose
// page is not in memory then says "maybe", as it does for any context that is done.
var NoIO = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Router is a routing filter, and what answers in its place when it cannot. The
// members that share a number must be in key order, and must not overlap.
type Router struct {
	Filter   *routing.Filter // nil if it is unusable
	Fallback Fallback
}

// Fallback answers for the members of a Router.
type Fallback interface {
	// Match returns a test of whether a member may hold a hash. cause is why
	// the filter could not say, if it has just been asked.
	Match(ctx context.Context, cause error, hash uint64) (mayHold func(member int) bool)
	// Unfiltered returns a test of whether nothing at all answers for a member.
	// It is nil for as long as the filter has not failed.
	Unfiltered() func(member int) bool
	// Lost reports whether the filter's file is gone, so that no page is worth a read.
	Lost() bool
}

// Place is a member of a Router. The zero value is none.
type Place struct {
	Router *Router
	Member int32
}

// Routed is a member that is still live, and its position.
type Routed struct{ Member, Position int32 }

// Routes gives the members of some routers their positions. It never changes,
// and the zero value is empty.
type Routes struct {
	routes  []*route          // the one with the highest position first
	filters []*routing.Filter // of the routes that have a bit in a mask
}

type route struct {
	*Router
	live    []Routed // by member
	numbers []number // and one more, for the end of the last
	highest int32
}

type number struct {
	start   int32 // of its members in live
	ceiling int32 // the highest position that it or a lower number has
}

// With returns routes that differ from position from on, where they have places.
// It costs time only for the routers that have members there, or had.
func (r *Routes) With(from int32, places []Place) Routes {
	var next Routes
	changed := map[*Router][]Routed{}
	for i, p := range places {
		if p.Router != nil {
			changed[p.Router] = append(changed[p.Router], Routed{p.Member, from + int32(i)})
		}
	}
	for _, old := range r.routes {
		if _, gains := changed[old.Router]; old.highest < from && !gains {
			next.routes = append(next.routes, old)
			continue
		}
		stay := slices.DeleteFunc(slices.Clone(old.live), func(m Routed) bool { return m.Position >= from })
		changed[old.Router] = append(stay, changed[old.Router]...)
	}
	for router, live := range changed {
		if len(live) > 0 {
			next.routes = append(next.routes, newRoute(router, live))
		}
	}
	slices.SortFunc(next.routes, func(a, b *route) int { return cmp.Compare(b.highest, a.highest) })
	for _, route := range next.routes[:min(len(next.routes), lastBit)] {
		next.filters = append(next.filters, route.Filter)
	}
	return next
}

func newRoute(router *Router, live []Routed) *route {
	slices.SortFunc(live, func(a, b Routed) int { return cmp.Compare(a.Member, b.Member) })
	r := &route{Router: router, live: live}
	for _, m := range live {
		r.highest = max(r.highest, m.Position)
	}
	if router.Filter == nil {
		return r
	}
	shape := router.Filter.Shape()
	r.numbers = make([]number, shape.Numbers()+1)
	for n, at, ceiling := 0, int32(0), int32(-1); n < shape.Numbers(); n++ {
		for _, end := shape.Group(n); int(at) < len(live) && int(live[at].Member) < end; at++ {
			ceiling = max(ceiling, live[at].Position)
		}
		r.numbers[n].ceiling, r.numbers[n+1].start = ceiling, at
	}
	return r
}

// Len returns the number of routers that have a live member.
func (r *Routes) Len() int { return len(r.routes) }

// Mask says which routes may have a match for a hash. Its last bit stands for
// all the routes from there on.
type Mask uint64

const lastBit = routing.MaxProbed - 1

func (r *Routes) beyondMask() Mask {
	if len(r.routes) > lastBit {
		return 1 << lastBit
	}
	return 0
}

// Probe does no I/O. If it returns zero, no member holds the hash.
func (r *Routes) Probe(hash uint64) Mask {
	return Mask(routing.Probe(r.filters, hash)) | r.beyondMask()
}

// BatchKeys is the most hashes that ProbeBatch takes.
const BatchKeys = 64

// ProbeBatch is Probe for each hash, with their waits for memory overlapped.
func (r *Routes) ProbeBatch(hashes []uint64) (masks [BatchKeys]Mask) {
	var found [BatchKeys]uint64
	routing.ProbeBatch(r.filters, hashes, found[:len(hashes)])
	for i := range hashes {
		masks[i] = Mask(found[i]) | r.beyondMask()
	}
	return masks
}

// answer is what one route's filter said.
type answer struct {
	matches routing.Matches
	known   bool
	err     error
}

// Match visits the members that may hold a hash, in groups that share a number.
// mask is from a probe for that hash. Each visit is also told the highest position
// that its route has yet to give; if it returns false, the rest of those are skipped.
func (r *Routes) Match(ctx context.Context, hash uint64, mask Mask, visit func(group []Routed, ceiling int32) bool) {
	var unread []*route
	for i, route := range r.routes {
		if mask>>min(i, lastBit)&1 == 0 {
			continue
		}
		var a answer
		if route.Filter != nil {
			if a.matches, a.known = route.Filter.Peek(hash); !a.known && ctx.Err() == nil && !route.Fallback.Lost() {
				unread = append(unread, route)
				continue
			}
		}
		route.give(ctx, hash, &a, visit)
	}
	if len(unread) > 0 {
		for i, a := range readPages(ctx, hash, unread) {
			unread[i].give(ctx, hash, &a, visit)
		}
	}
}

func readPages(ctx context.Context, hash uint64, routes []*route) []answer {
	answers := make([]answer, len(routes))
	_ = parallel.Each(ctx, len(routes), parallel.Requests, func(i int) error {
		a := &answers[i]
		a.matches, a.err = routes[i].Filter.Find(ctx, hash)
		a.known = a.err == nil
		return nil
	})
	return answers
}

func (r *route) give(ctx context.Context, hash uint64, a *answer, visit func([]Routed, int32) bool) {
	if !a.known {
		mayHold := r.Fallback.Match(ctx, a.err, hash)
		for i := len(r.live) - 1; i >= 0; i-- {
			if mayHold(int(r.live[i].Member)) && !visit(r.live[i:i+1], r.highest) {
				return
			}
		}
		return
	}
	for n, more := a.matches.Next(); more; n, more = a.matches.Next() {
		if !visit(r.live[r.numbers[n].start:r.numbers[n+1].start], r.numbers[n].ceiling) {
			return
		}
	}
}

// Unfiltered reports whether a position's routing filter has failed, and nothing
// answers in its place.
func (r *Routes) Unfiltered(position int32) bool {
	return slices.ContainsFunc(r.routes, func(route *route) bool {
		unfiltered := route.Fallback.Unfiltered()
		return unfiltered != nil && slices.ContainsFunc(route.live, func(m Routed) bool { return m.Position == position && unfiltered(int(m.Member)) })
	})
}

// CountUnfiltered counts the positions for which Unfiltered is true.
func (r *Routes) CountUnfiltered() (n int) {
	for _, route := range r.routes {
		if unfiltered := route.Fallback.Unfiltered(); unfiltered != nil {
			for _, m := range route.live {
				if unfiltered(int(m.Member)) {
					n++
				}
			}
		}
	}
	return n
}
