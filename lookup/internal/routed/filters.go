// Package routed keeps the routing filters of a store or an index: it writes one
// with each commit, folding smaller ones into it, and opens them for lookups.
//
// A routing filter is derived, and answers only for the entries that are routed to
// it. Where one cannot be used, lookups turn to the filter that it was merged into,
// then to the segments' own filter blocks, and then to exact reads.
package routed

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Filters is the routing filters of one Log. It is safe for concurrent use.
type Filters struct {
	log   *manifest.Log
	cache *routing.Cache // nil if filters are loaded whole

	reads, readBytes atomic.Uint64

	mu      sync.Mutex
	open    Routers
	opened  uint64 // routers so far
	copies  map[manifest.File]writersCopy
	damaged map[manifest.File]bool // found so by a merge, and left out of later ones
	merging map[manifest.File]bool // claimed by a commit that is under way
}

// New returns Filters that load each filter whole, or read its pages on demand
// if cacheBytes is positive.
func New(log *manifest.Log, cacheBytes int64) *Filters {
	f := &Filters{
		log:     log,
		open:    Routers{},
		copies:  map[manifest.File]writersCopy{},
		damaged: map[manifest.File]bool{},
		merging: map[manifest.File]bool{},
	}
	if cacheBytes > 0 {
		f.cache = routing.NewCache(cacheBytes)
	}
	return f
}

func (f *Filters) countRead(sizeBytes int64) {
	f.reads.Add(1)
	f.readBytes.Add(uint64(sizeBytes))
}

// Routers is the open routing filters of one generation.
type Routers map[manifest.File]*router

// Route returns the route of one of an entry's members, counted from 0. That of an
// unrouted entry is zero.
func (r Routers) Route(entry manifest.Entry, member int) candidates.Route {
	route := entry.Route()
	if !route.Exists() {
		return candidates.Route{}
	}
	return candidates.Route{Router: &r[route.File].Router, Member: int32(route.Member + member)}
}

// Retriable reports whether a filter is out of use for a cause that may pass.
// The next Open tries it again, and its entries then need their new routes.
func (r Routers) Retriable() bool {
	for _, router := range r {
		if router.retriable() {
			return true
		}
	}
	return false
}

// Replaces reports whether r has another router than old for some file.
func (r Routers) Replaces(old Routers) bool {
	for file, router := range r {
		if was := old[file]; was != nil && was != router {
			return true
		}
	}
	return false
}

// Open returns a router for each of m's routing filters. It loads the new ones,
// unless pages are read on demand. One that is unusable is no error.
func (f *Filters) Open(ctx context.Context, m *manifest.Manifest) Routers {
	routers, fresh := f.routersFor(m)
	_ = parallel.Each(context.Background(), len(fresh), parallel.Requests, func(i int) error {
		fresh[i].load(ctx)
		return nil
	})
	for _, r := range fresh {
		routers[r.file.File] = f.adopt(r)
	}
	return routers
}

// routersFor returns the routers that are open already, and new ones for the rest of m's filters.
func (f *Filters) routersFor(m *manifest.Manifest) (open Routers, fresh []*router) {
	f.mu.Lock()
	defer f.mu.Unlock()
	open = make(Routers, len(m.Filters))
	for _, file := range m.Filters {
		if r := f.open[file.File]; r != nil && !r.retriable() {
			open[file.File] = r
			continue
		}
		f.opened++
		fresh = append(fresh, &router{filters: f, sequence: f.opened, file: file, manifest: m})
	}
	return open, fresh
}

// adopt makes a loaded router the open one for its file, unless another caller has
// opened that file meanwhile. It returns the one that stays.
func (f *Filters) adopt(loaded *router) *router {
	f.mu.Lock()
	defer f.mu.Unlock()
	present := f.open[loaded.file.File]
	if present != nil && !present.retriable() {
		loaded.close()
		return present
	}
	if present != nil {
		present.close()
	}
	f.open[loaded.file.File] = loaded
	return loaded
}

// Keep lets go of every filter that m, which lookups now use, does not have. An
// older snapshot still gets right answers.
func (f *Filters) Keep(m *manifest.Manifest) {
	gone := func(file manifest.File) bool { return f.log.Closed() || !m.HasFilter(file) }
	var closing []*router
	f.mu.Lock()
	for file, r := range f.open {
		if gone(file) {
			closing = append(closing, r)
			delete(f.open, file)
		}
	}
	maps.DeleteFunc(f.copies, func(file manifest.File, c writersCopy) bool { return !c.pending && gone(file) })
	maps.DeleteFunc(f.damaged, func(file manifest.File, _ bool) bool { return gone(file) })
	f.mu.Unlock()
	for _, r := range closing {
		r.close()
	}
}

// Close lets go of every filter. So does each Keep once the Log is closed.
func (f *Filters) Close() { f.Keep(new(manifest.Manifest)) }

// Stats counts the reads for lookups, and describes the filters that they use.
type Stats struct {
	Reads, ReadBytes         uint64
	FilterBytes, MemoryBytes int64
	Failed                   int // filters that have turned out to be unusable
}

// Stats returns the reads so far, and the sizes of the routers that lookups now use.
func (f *Filters) Stats(routers Routers) Stats {
	stats := Stats{Reads: f.reads.Load(), ReadBytes: f.readBytes.Load()}
	for _, r := range routers {
		if r.Filter != nil {
			stats.FilterBytes += r.Filter.Shape().LookupBytes()
		}
		s := r.standIn.Load()
		if s == nil {
			continue
		}
		stats.FilterBytes += s.ownBytes
		if s.reason != mergedAway {
			stats.Failed++
		}
	}
	stats.MemoryBytes = stats.FilterBytes
	if f.cache != nil {
		stats.MemoryBytes = f.cache.HeldBytes()
	}
	return stats
}
