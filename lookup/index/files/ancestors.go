package files

import (
	"context"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// Logs are renamed, copied and appended to, so most uncovered files start with the bytes
// of one that the index has. That one is their ancestor, and its entries hold for the parts
// that they share. An update takes those entries over, and a search asks them. Only the
// bytes decide: no name, time or inode is trusted.

// ancestor is a text file as it was when it was indexed.
type ancestor struct {
	File
	filters *index.View // in which it has its position
	text    *textNotes
}

// asAncestor returns a covered file as it was indexed, or nil unless it is text.
func asAncestor(f File, filters *index.View) *ancestor {
	_, rest, _ := cutProfile(filters.Notes(f.position))
	text, ok := parseTextNotes(rest)
	if !ok {
		return nil
	}
	return &ancestor{File: f, filters: filters, text: text}
}

func (a *ancestor) checkpoints(ctx context.Context) attachment {
	return attachment{ctx, a.filters, a.position}
}

// attachment is that of one file, as an io.ReaderAt.
type attachment struct {
	ctx      context.Context
	filters  *index.View
	position int
}

func (a attachment) ReadAt(p []byte, offset int64) (int, error) {
	if err := a.filters.ReadAttachment(a.ctx, a.position, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// inheritance is what the index knows of an open file.
type inheritance struct {
	ancestor *ancestor // nil if the two share no bytes
	layout   textparts.Layout
}

func noInheritance() inheritance { return inheritance{layout: textparts.Unknown()} }

// whole is the inheritance of the very file that was indexed.
func (a *ancestor) whole() inheritance { return inheritance{a, a.text.parts.Unchanged()} }

// compare reads an open file for as long as it has the ancestor's bytes.
func (a *ancestor) compare(ctx context.Context, h *dataset.Handle) (inheritance, error) {
	layout, err := a.text.parts.Compare(ctx, h.Bytes())
	if err != nil || layout.SameBytes() == 0 {
		return noInheritance(), err
	}
	return inheritance{a, layout}, nil
}

// ancestors are the indexed text files that are no longer there as they were. It is safe for concurrent use.
type ancestors struct {
	all    []*ancestor
	byName map[string]*ancestor

	mu      sync.Mutex
	digests digests
	byStart map[fileStart][]*ancestor
	taken   map[*ancestor]bool
}

// fileStart is what a file must share with an ancestor, to have any of its parts.
type fileStart struct {
	digest string
	head   textparts.Head
}

// newAncestors takes indexed files, and a view of the index that has just those.
func newAncestors(indexed []index.File, filters *index.View, in Input) *ancestors {
	known := &ancestors{
		byName:  map[string]*ancestor{},
		digests: newDigests(in),
		byStart: map[fileStart][]*ancestor{},
		taken:   map[*ancestor]bool{},
	}
	for position, old := range indexed {
		recorded, isCurrent := parseStamp(old.Version)
		f := File{Name: old.Name, Status: Covered, listed: dataset.File{Name: old.Name}, stamp: old.Version}
		f.takeNotes(filters, position)
		if !isCurrent || f.Status != Covered {
			continue
		}
		a := asAncestor(f, filters)
		if a == nil {
			continue
		}
		known.all = append(known.all, a)
		if recorded.digest == known.digests.of(old.Name) {
			known.byName[old.Name] = a
		}
		start := fileStart{recorded.digest, a.text.parts.Head()}
		known.byStart[start] = append(known.byStart[start], a)
	}
	return known
}

// mostSuspects is how many ancestors with the same start a file is compared with.
const mostSuspects = 4

// suspects returns ancestors that a file may have, the likeliest first.
func (known *ancestors) suspects(name string, head textparts.Head) []*ancestor {
	known.mu.Lock()
	defer known.mu.Unlock()
	start := fileStart{known.digests.of(name), head}
	alike := known.byStart[start]
	for len(alike) > 0 && known.taken[alike[0]] {
		alike = alike[1:]
	}
	known.byStart[start] = alike

	// A short file that has grown has another head, so its name is all that leads to it.
	var suspects []*ancestor
	if namesake := known.byName[name]; namesake != nil {
		suspects = append(suspects, namesake)
	}
	for _, a := range alike[:min(len(alike), mostSuspects)] {
		if !slices.Contains(suspects, a) {
			suspects = append(suspects, a)
		}
	}
	return slices.DeleteFunc(suspects, func(a *ancestor) bool { return known.taken[a] })
}

// find returns the most that an open text file inherits from one ancestor.
func (known *ancestors) find(ctx context.Context, h *dataset.Handle) (inheritance, error) {
	best := noInheritance()
	if len(known.all) == 0 {
		return best, nil
	}
	head, err := textparts.ReadHead(h.Bytes())
	if err != nil {
		return best, err
	}
	for _, a := range known.suspects(h.Name, head) {
		found, err := a.compare(ctx, h)
		if err != nil || !found.layout.HasTail() {
			return found, err
		}
		if found.layout.SameBytes() > best.layout.SameBytes() {
			best = found
		}
	}
	return best, nil
}

// take is find for an update, in which an ancestor's entries can pass to only one file.
func (known *ancestors) take(ctx context.Context, h *dataset.Handle) (inheritance, error) {
	for {
		from, err := known.find(ctx, h)
		if err != nil || from.layout.Kept() == 0 {
			return noInheritance(), err
		}
		if !known.claim(from.ancestor) {
			continue
		}
		// Checkpoints are copied when a tail adds to them. If they cannot be, all are made anew.
		if from.layout.HasTail() && from.layout.CheckCheckpoints(from.ancestor.checkpoints(ctx)) != nil {
			return noInheritance(), ctx.Err()
		}
		return from, nil
	}
}

// claim reports whether an ancestor was still free.
func (known *ancestors) claim(a *ancestor) bool {
	known.mu.Lock()
	defer known.mu.Unlock()
	wasFree := !known.taken[a]
	known.taken[a] = true
	return wasFree
}

// replaced returns the indexed files that the view does not have as they were.
func (v *View) replaced() []index.File {
	covered := make(map[string]bool, len(v.covered))
	for _, i := range v.covered {
		covered[v.files[i].listed.Name] = true
	}
	return slices.DeleteFunc(v.index.index.Files(), func(f index.File) bool { return covered[f.Name] })
}

// findAncestors returns those that a search of the view can ask.
func (v *View) findAncestors() (*ancestors, error) {
	replaced := v.replaced()
	filters, err := v.filters.Of(replaced)
	if err != nil {
		return nil, err
	}
	return newAncestors(replaced, filters, v.settings.Input), nil
}
