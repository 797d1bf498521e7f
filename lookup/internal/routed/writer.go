package routed

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// maxRewrites is how often a commit discards its filter for one that suits a
// newer manifest. The one that it has is always right, if wasteful.
const maxRewrites = 3

// Writer writes the routing filter of one commit, in three steps:
//
//  1. [Source]s give it the keys of the entries that are to be routed afresh.
//  2. [Writer.Write] stores a filter of those, and of the filters that are due to be
//     merged. That can take long, and no lock is held.
//  3. [Writer.Place] routes entries to that filter, in the edit of the newest manifest.
//
// It must be closed.
type Writer struct {
	filters *Filters
	pending *manifest.Pending

	mu      sync.Mutex // for Sources
	builder *routing.Builder
	members int
	err     error
	fresh   map[segment.ID]freshEntry

	shortHashes bool

	claimed  []manifest.File // the filters that it merges, which this process's other commits leave alone
	written  *writtenFilter
	rewrites int
}

// freshEntry is an entry whose keys the builder has.
type freshEntry struct {
	members []int // in the builder
	rule    filter.PrefixRule
	hashes  int64
}

// writtenFilter is a filter that is stored, and not yet committed.
type writtenFilter struct {
	filter  manifest.Filter
	base    *manifest.Manifest // that it was planned for
	entries map[segment.ID]writtenEntry
}

// writtenEntry is an entry's route to a written filter.
type writtenEntry struct {
	route manifest.Route
	fresh bool
	from  manifest.Route // that it was merged from, unless it is fresh
}

// NewWriter keeps about budgetBytes of hashes in memory, and more in a temporary file.
func (f *Filters) NewWriter(p *manifest.Pending, budgetBytes int64) *Writer {
	builder := routing.NewBuilder(p.Base.Settings.Salt(), budgetBytes)
	return &Writer{filters: f, pending: p, builder: builder, fresh: map[segment.ID]freshEntry{}}
}

// ShortenHashes makes the filter keep fewer bits of each hash. See [routing.Spec].
func (w *Writer) ShortenHashes() { w.shortHashes = true }

// Has reports whether a Source has been finished for an entry.
func (w *Writer) Has(id segment.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, has := w.fresh[id]
	return has
}

// Err returns why the keys could not be kept, if so. Write would fail with it too.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close frees the hashes, and the filters that it was merging. It may be called again.
func (w *Writer) Close() {
	w.release()
	w.forgetWritten()
	_ = w.builder.Close() // what is left is a temporary file
}

func (w *Writer) forgetWritten() {
	if w.written != nil {
		w.filters.settleCopy(w.written.filter.File)
	}
	w.written = nil
}

// Write stores the filter for an edit of base, if that needs one. It replaces any
// that it has written before.
func (w *Writer) Write(ctx context.Context, base *manifest.Manifest, e *manifest.Edit) error {
	w.forgetWritten()
	if err := w.Err(); err != nil {
		return err
	}
	if err := w.builder.Resalt(base.Settings.Salt()); err != nil {
		return err
	}
	// A merge that fails never fails the commit. It is tried again without a damaged
	// input, and after any other failure it is left for a later commit.
	mayMerge := true
	for {
		p := w.plan(base, e, mayMerge)
		if len(p.entries) == 0 {
			return nil
		}
		err := w.write(ctx, base, p)
		if err == nil || len(p.merged) == 0 || ctx.Err() != nil {
			return err
		}
		mayMerge = w.setAsideDamaged(ctx, p, err)
	}
}

// setAsideDamaged keeps a damaged input out of later merges, and reports whether there was one.
func (w *Writer) setAsideDamaged(ctx context.Context, p plan, err error) bool {
	f := w.filters
	input, ok := errors.AsType[*routing.InputError](err)
	if !ok || input.Input >= len(p.merged) || stored.IsTransient(err) {
		f.log.Logger.DebugContext(ctx, "leaving routing filters for a later commit to merge", "error", err)
		return false
	}
	file := p.merged[input.Input].File
	f.log.Logger.WarnContext(ctx, "cannot merge a routing filter, which needs a repair", "file", file.Name(), "error", input.Err)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.damaged[file] = true
	return true
}

func (w *Writer) write(ctx context.Context, base *manifest.Manifest, p plan) error {
	file, upload, err := w.pending.Create(ctx, manifest.RoutingFile)
	if err != nil {
		return err
	}
	order, groups := arrange(p.entries)
	inputs, entries := w.mapMembers(p, order, file)
	spec := routing.Spec{Salt: base.Settings.Salt(), Groups: groups, Rate: p.rate, ShortHashes: w.shortHashes}
	_, _ = rand.Read(spec.ID[:]) // never fails

	var small smallCopy
	shape, err := routing.Write(ctx, io.MultiWriter(upload, &small), spec, inputs)
	if err := upload.Finish(ctx, err); err != nil {
		return err
	}
	written := manifest.Filter{File: file, SizeBytes: shape.SizeBytes(), Shape: shape, Clock: p.clock}
	w.written = &writtenFilter{filter: written, base: base, entries: entries}
	if int64(len(small)) == shape.SizeBytes() {
		w.filters.keepCopy(file, writersCopy{file: memoryFile(small)})
	}
	return nil
}

// mapMembers gives the plan's entries their members in a new filter, in the order
// given. It returns the inputs of that filter, which say where each old member goes.
func (w *Writer) mapMembers(p plan, order []int, file manifest.File) ([]routing.Input, map[segment.ID]writtenEntry) {
	inputs := make([]routing.Input, len(p.merged), len(p.merged)+1)
	for i, f := range p.merged {
		inputs[i].Stored = listed(w.filters.log, f)
		if kept := w.filters.copyOf(f.File); kept.file != nil {
			inputs[i].Stored.File = kept.file
		}
		inputs[i].Members = slices.Repeat([]int{routing.Dropped}, f.Shape.Members())
	}
	builder := routing.Input{Builder: w.builder, Members: slices.Repeat([]int{routing.Dropped}, w.members)}

	entries := make(map[segment.ID]writtenEntry, len(order))
	member := 0
	for _, i := range order {
		entry := p.entries[i]
		written := writtenEntry{route: manifest.Route{File: file, Member: member}}
		if fresh, isFresh := w.fresh[entry.ID()]; isFresh {
			written.fresh, written.route.Rule = true, fresh.rule
			for part, from := range fresh.members {
				builder.Members[from] = member + part
			}
		} else {
			written.from = entry.Route()
			written.route.Rule = written.from.Rule
			for part := range entry.Members() {
				inputs[p.inputOf(entry)].Members[written.from.Member+part] = member + part
			}
		}
		entries[entry.ID()] = written
		member += entry.Members()
	}
	if w.members > 0 {
		inputs = append(inputs, builder)
	}
	return inputs, entries
}

// Place completes an edit of base with the filter that Write stored, if any. It does
// no I/O. If other commits have made that filter useless or wasteful, it returns
// [manifest.ErrPrepareAgain].
func (w *Writer) Place(base *manifest.Manifest, e *manifest.Edit) error {
	written := w.written
	if written == nil {
		return nil
	}
	if !w.pending.CanCommit(written.filter.File) {
		return manifest.ErrPrepareAgain
	}
	e.Reroutes = overlay(e.Reroutes, written.reroutes(base.Preview(e)))
	e.Added = []manifest.Filter{written.filter}
	if !base.Same(written.base) && w.rewrites < maxRewrites && !written.suits(base, base.Preview(e)) {
		w.rewrites++
		return manifest.ErrPrepareAgain
	}
	return nil
}

// reroutes leads m's fresh entries to the filter, and the merged ones that no other
// commit has moved since.
func (w *writtenFilter) reroutes(m *manifest.Manifest) []manifest.Reroute {
	isWritten := func(entry manifest.Entry) bool {
		_, has := w.entries[entry.ID()]
		return has
	}
	var reroutes []manifest.Reroute
	for at, entry := range m.Newest(len(w.entries), isWritten) {
		if written := w.entries[entry.ID()]; written.fresh || written.from == entry.Route() {
			reroutes = append(reroutes, manifest.Reroute{Position: at, Route: written.route})
		}
	}
	return reroutes
}

// overlay merges two lists of reroutes. Where both have a position, the later list wins.
func overlay(earlier, later []manifest.Reroute) []manifest.Reroute {
	all := slices.Concat(later, earlier)
	slices.SortStableFunc(all, func(a, b manifest.Reroute) int { return cmp.Compare(a.Position, b.Position) })
	return slices.CompactFunc(all, func(a, b manifest.Reroute) bool { return a.Position == b.Position })
}

// suits takes a manifest before the commit, and after it with the filter in place. It
// reports whether most of the filter is of use, and all the filters are within their
// number and their budget.
func (w *writtenFilter) suits(base, next *manifest.Manifest) bool {
	at := slices.IndexFunc(next.Filters, func(f manifest.Filter) bool { return f.File == w.filter.File })
	if at < 0 || mostlyDead(next.Filters[at]) || w.filter.Shape.Salt() != next.Settings.Salt() {
		return false
	}
	if WastedReads(next.Settings) != WastedReads(base.Settings) {
		// The others were sized for the old budget, which matters unless they are a trifle.
		ownHashes := next.Filters[at].LiveHashes
		if liveHashes(next.Filters)-ownHashes > ownHashes/256 {
			return false
		}
	}
	return len(next.Filters) <= 2*mostFilters(next.Generation) && Waste(next.Filters) <= WastedReads(next.Settings)
}
