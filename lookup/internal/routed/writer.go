package routed

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

const (
	// maxRewrites is how often a commit discards its filter for one that suits a
	// newer manifest. The one that it has is always right, if wasteful.
	maxRewrites = 3
	// maxKeptBytes is the largest filter that its writer keeps in memory.
	maxKeptBytes = 256 << 10
)

// Writer writes the routing filter of one commit. It must be closed.
type Writer struct {
	filters *Filters
	pending *manifest.Pending

	mu      sync.Mutex // for Sources
	builder *routing.Builder
	members int
	err     error
	fresh   map[segment.ID]fresh

	written  *written
	rewrites int
}

// fresh is a segment whose keys the builder has.
type fresh struct {
	members []int
	rule    filter.PrefixRule
	entries int64
}

// written is a filter that is stored, and not yet committed.
type written struct {
	file   manifest.FilterFile
	copies map[segment.ID]copied
}

// copied is a segment's place in a written filter, and the one that it was
// merged from unless it is fresh.
type copied struct{ ref, from manifest.FilterRef }

// NewWriter keeps about budgetBytes of hashes in memory, and more in a temporary file.
func (f *Filters) NewWriter(p *manifest.Pending, budgetBytes int64) *Writer {
	return &Writer{filters: f, pending: p, builder: routing.NewBuilder(p.Base.Settings.Salt(), budgetBytes), fresh: map[segment.ID]fresh{}}
}

// Has reports whether a Source has been finished for a segment.
func (w *Writer) Has(id segment.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, has := w.fresh[id]
	return has
}

// Err returns why the keys could not be kept, if so. Place would fail with it too.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close frees the hashes. It may be called again.
func (w *Writer) Close() { _ = w.builder.Close() } // what is left is a temporary file

// Place completes an edit of base with a new routing filter. That has the segments
// which the edit brings, those of base that the Writer has too, and the filters that
// are due to be merged. It is used again when the commit retries, if it still suits.
func (w *Writer) Place(ctx context.Context, base *manifest.Manifest, e *manifest.Edit) error {
	if w.written != nil && w.pending.CanCommit(w.written.file.File) {
		placed := *e
		if w.written.place(base, &placed); w.rewrites == maxRewrites || w.written.suits(base, &placed) {
			*e = placed
			return nil
		}
		w.rewrites++
	}
	w.written = nil
	if err := w.builder.Resalt(base.Settings.Salt()); err != nil {
		return err
	}
	for alone := false; ; {
		plan := w.plan(base, e, alone)
		if len(plan.segments) == 0 {
			return nil
		}
		err := w.write(ctx, base, plan)
		if err == nil {
			w.written.place(base, e)
			return nil
		}
		if len(plan.merged) == 0 || ctx.Err() != nil {
			return err
		}
		// A merge that fails never fails the commit.
		alone = !w.setAside(ctx, plan, err)
	}
}

// setAside keeps an input that is damaged out of later merges.
func (w *Writer) setAside(ctx context.Context, p plan, err error) bool {
	f := w.filters
	input, ok := errors.AsType[*routing.InputError](err)
	if !ok || input.Input >= len(p.merged) || MayPass(err) {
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
	inputs := make([]routing.Input, len(p.merged), len(p.merged)+1)
	for i, f := range p.merged {
		inputs[i].Stored, _ = w.filters.stored(f)
		inputs[i].Members = slices.Repeat([]int{routing.Dropped}, f.Routing.Shape.Members())
	}
	own := routing.Input{Builder: w.builder, Members: slices.Repeat([]int{routing.Dropped}, w.members)}
	order, groups := Arrange(p.segments)
	copies, member := make(map[segment.ID]copied, len(order)), 0
	for _, i := range order {
		s := p.segments[i]
		c := copied{ref: manifest.FilterRef{Member: member}}
		if fresh, is := w.fresh[s.Summary.ID]; is {
			for part, from := range fresh.members {
				own.Members[from] = member + part
			}
			c.ref.Rule = fresh.rule
		} else if input := p.input(s); input >= 0 {
			for part := range s.Members() {
				inputs[input].Members[s.Filter.Member+part] = member + part
			}
			c.ref.Rule, c.from = s.Filter.Rule, s.Filter
		} // or else Write refuses a member that no input has
		copies[s.Summary.ID], member = c, member+s.Members()
	}
	if w.members > 0 {
		inputs = append(inputs, own)
	}

	spec := routing.Spec{Salt: base.Settings.Salt(), Groups: groups, Rate: p.rate}
	_, _ = rand.Read(spec.ID[:]) // never fails
	file, upload, err := w.pending.Create(ctx, manifest.RoutingFile)
	if err != nil {
		return err
	}
	var small smallCopy
	shape, err := routing.Write(ctx, io.MultiWriter(upload, &small), spec, inputs)
	if err := upload.Finish(ctx, err); err != nil {
		return err
	}
	w.written = &written{manifest.FilterFile{File: file, SizeBytes: shape.SizeBytes(), Routing: &manifest.Routing{Shape: shape, Clock: p.clock}}, copies}
	if int64(len(small)) == shape.SizeBytes() {
		w.filters.mu.Lock()
		defer w.filters.mu.Unlock()
		w.filters.written[file] = small
	}
	return nil
}

// smallCopy is what was written to it, unless that came to over maxKeptBytes.
type smallCopy []byte

func (c *smallCopy) Write(p []byte) (int, error) {
	if len(*c)+len(p) <= maxKeptBytes {
		*c = append(*c, p...)
	}
	return len(p), nil
}

// place points the edit's segments into the filter, and those of base that are
// still as they were when it was written.
func (w *written) place(base *manifest.Manifest, e *manifest.Edit) {
	refOf := func(s *manifest.Segment) manifest.FilterRef {
		ref := w.copies[s.Summary.ID].ref
		ref.File = w.file.File
		return ref
	}
	e.Added, e.Moves = append(slices.Clip(e.Added), w.file), nil
	moving := len(w.copies)
	for _, s := range e.Inserted() {
		if s.Members() > 0 {
			s.Filter = refOf(s)
			moving--
		}
	}
	for at, s := range base.Survivors(e, moving, func(s *manifest.Segment) bool { _, has := w.copies[s.Summary.ID]; return has }) {
		if from := w.copies[s.Summary.ID].from; from == s.Filter || from == (manifest.FilterRef{}) {
			e.Moves = append(e.Moves, manifest.Move{Position: at, Filter: refOf(s)})
		}
	}
}

// suits reports whether, with the filter placed, most of it is of use, and the
// filters are within their number and their budget.
func (w *written) suits(base *manifest.Manifest, placed *manifest.Edit) bool {
	after := base.FiltersAfter(placed)
	own := after[len(after)-1]
	after = slices.DeleteFunc(after, func(f manifest.FilterFile) bool { return f.Routing == nil || f.Live == 0 })
	return 2*own.LiveEntries >= own.Routing.Shape.Entries() && own.Routing.Shape.Salt() == base.Settings.Salt() &&
		len(after) <= 2*mostFilters(base.Generation) && Waste(after) <= WastedReads(settingsAfter(base, placed))
}
