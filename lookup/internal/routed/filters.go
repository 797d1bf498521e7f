// Package routed keeps the routing filters of a store or an index: it writes one
// with each commit, folding smaller ones into it, and opens them for lookups.
//
// A routing filter is derived, and answers only for the segments that point into
// it. Where one cannot be used, lookups turn to the filter that it was merged into,
// then to the segments' own filter blocks, and then to exact reads.
package routed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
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
	open    map[manifest.File]*router
	opened  uint64                   // routers so far
	written map[manifest.File][]byte // the small ones, which would cost a request to read back
	damaged map[manifest.File]bool   // found so by a merge, and left out of later ones
	merging map[manifest.File]bool   // claimed by a commit that is under way
}

// New returns Filters that load each filter whole, or read its pages on demand
// if cacheBytes is positive.
func New(log *manifest.Log, cacheBytes int64) *Filters {
	f := &Filters{log: log, open: map[manifest.File]*router{}, written: map[manifest.File][]byte{}, damaged: map[manifest.File]bool{}, merging: map[manifest.File]bool{}}
	if cacheBytes > 0 {
		f.cache = routing.NewCache(cacheBytes)
	}
	return f
}

// stored returns a filter's file, which is in memory if it is small and was written from here.
func (f *Filters) stored(file manifest.Filter) (stored routing.Stored, inMemory bool) {
	name := file.File.Name()
	stored = routing.Stored{Name: name, File: f.log.File(name), Shape: file.Shape}
	f.mu.Lock()
	defer f.mu.Unlock()
	data, inMemory := f.written[file.File]
	if inMemory {
		stored.File = memoryFile(data)
	}
	return stored, inMemory
}

func (f *Filters) keepInMemory(file manifest.File, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.written[file] = data
}

type memoryFile []byte

func (m memoryFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(bytes.NewReader(m), offset, int64(len(p))), p)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (f *Filters) countRead(sizeBytes int64) {
	f.reads.Add(1)
	f.readBytes.Add(uint64(sizeBytes))
}

// Routers is the open routing filters of one generation.
type Routers map[manifest.File]*router

// Place returns that of a segment's member, counted from 0. It is zero unless the
// segment is routed.
func (r Routers) Place(entry manifest.Entry, member int) candidates.Route {
	route := entry.Route()
	if !route.Exists() {
		return candidates.Route{}
	}
	return candidates.Route{Router: &r[route.File].Router, Member: int32(route.Member + member)}
}

// Retriable reports whether a filter is out of use for a cause that may pass.
// The next Open tries it again, and its segments then need their new places.
func (r Routers) Retriable() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r)), (*router).retriable)
}

// Failed reports whether any of the filters has turned out to be unusable.
func (r Routers) Failed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r)), (*router).failed)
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
	routers, fresh := Routers{}, []*router(nil)
	f.mu.Lock()
	for _, file := range m.Filters {
		r := f.open[file.File]
		if r == nil || r.retriable() {
			f.opened++
			r = &router{filters: f, sequence: f.opened, file: file, entries: m.RoutedTo(file)}
			fresh = append(fresh, r)
		}
		routers[file.File] = r
	}
	f.mu.Unlock()
	_ = parallel.Each(context.Background(), len(fresh), parallel.Requests, func(i int) error {
		fresh[i].load(ctx)
		return nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range fresh {
		kept, spare := r, f.open[r.file.File]
		if spare != nil && !spare.retriable() { // another caller opened it meanwhile
			kept, spare = spare, r
		}
		if f.open[r.file.File], routers[r.file.File] = kept, kept; spare != nil {
			spare.release()
		}
	}
	return routers
}

// Keep lets go of every filter that m, which lookups now use, does not have. An
// older snapshot still gets right answers.
func (f *Filters) Keep(m *manifest.Manifest) {
	gone := func(file manifest.File) bool {
		return f.log.Closed() || !slices.ContainsFunc(m.Filters, func(live manifest.Filter) bool { return live.File == file })
	}
	var released []*router
	f.mu.Lock()
	for file, r := range f.open {
		if gone(file) {
			released = append(released, r)
			delete(f.open, file)
		}
	}
	maps.DeleteFunc(f.written, func(file manifest.File, _ []byte) bool { return gone(file) })
	maps.DeleteFunc(f.damaged, func(file manifest.File, _ bool) bool { return gone(file) })
	f.mu.Unlock()
	for _, r := range released {
		r.release()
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

// Stats is given the routers that lookups now use.
func (f *Filters) Stats(routers Routers) Stats {
	stats := Stats{Reads: f.reads.Load(), ReadBytes: f.readBytes.Load()}
	for _, r := range routers {
		if r.failed() {
			stats.Failed++
		}
		if r.Filter != nil {
			stats.FilterBytes += r.Filter.Shape().LookupBytes()
		}
		if s := r.standIn.Load(); s != nil {
			stats.FilterBytes += s.ownBytes
		}
	}
	if stats.MemoryBytes = stats.FilterBytes; f.cache != nil {
		stats.MemoryBytes = f.cache.HeldBytes()
	}
	return stats
}
