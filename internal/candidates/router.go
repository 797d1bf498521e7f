package candidates

import (
	"context"

	"github.com/skipstone/skipstone/internal/routing"
)

// Access says whether a search may read from storage.
type Access uint8

const (
	// MayRead lets a search read the pages of routing filters that it needs.
	MayRead Access = iota
	// MemoryOnly keeps a search from all I/O. What is not in memory says "maybe".
	MemoryOnly
)

// Router is a routing filter, and what answers in its place when it cannot. The
// members of each of the filter's groups must be in key order, and must not overlap.
type Router struct {
	Filter   *routing.Filter // nil if it is unusable
	Fallback Fallback
}

// Fallback answers for the members of a Router whose filter cannot.
type Fallback interface {
	// Match returns a test of whether a member may hold a hash. cause is the error
	// of a read of the filter that has just failed, or nil if none was tried.
	Match(ctx context.Context, access Access, cause error, hash uint64) (mayHold func(member int) bool)
	// Unfiltered returns a test of whether nothing at all answers for a member.
	// It is nil for as long as the filter has not failed.
	Unfiltered() func(member int) bool
	// Lost reports whether the filter's file is gone, so that no page is worth a read.
	Lost() bool
}

// Route says which router answers for a file, and which of its members the file is.
// The zero value is that of a file that is not routed.
type Route struct {
	Router *Router
	Member int32
}

// answer is what a router's filter says of one hash.
type answer struct {
	known  bool
	groups routing.Matches // those that may hold the hash, if it is known
	err    error           // why it is not, if a read was tried
}

// peek asks the filter, without I/O.
func (r *Router) peek(hash uint64) answer {
	var a answer
	if r.Filter != nil {
		a.groups, a.known = r.Filter.Peek(hash)
	}
	return a
}

// shouldRead reports whether a page is to be read, after peek could not answer.
func (r *Router) shouldRead(access Access) bool {
	return access == MayRead && r.Filter != nil && !r.Fallback.Lost()
}

// read asks the filter, and reads the page that it needs.
func (r *Router) read(ctx context.Context, hash uint64) answer {
	groups, err := r.Filter.Find(ctx, hash)
	return answer{known: err == nil, groups: groups, err: err}
}

// Match returns a test of whether a member may hold a hash. It is for a Fallback
// whose members have moved to this router, and is slower than Routes.Match.
func (r *Router) Match(ctx context.Context, access Access, hash uint64) (mayHold func(member int) bool) {
	a := r.peek(hash)
	if !a.known && r.shouldRead(access) {
		a = r.read(ctx, hash)
	}
	if !a.known {
		return r.Fallback.Match(ctx, access, a.err, hash)
	}

	matched := map[int]bool{}
	for group, more := a.groups.Next(); more; group, more = a.groups.Next() {
		first, end := r.Filter.Shape().Group(group)
		for member := first; member < end; member++ {
			matched[member] = true
		}
	}
	return func(member int) bool { return matched[member] }
}
