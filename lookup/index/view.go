package index

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Candidate is a part of a file that may hold a key.
type Candidate struct {
	File int // a position in the view's list
	Part int64
}

// WholeFile is the Part of a file that the index does not cover.
const WholeFile = -1

// View answers for one list of the host's files. It never changes, stays right
// whatever is committed later, and is safe for concurrent use.
type View struct {
	index      *Index
	generation *generation
	files      []span // the entries of each file in the list; none if it is uncovered
	routes     candidates.Routes
	parts      []Candidate // by their position in routes
	uncovered  []Candidate // newest first
}

// View matches the host's present files with those that the index covers. It does
// no I/O, and takes time in proportion to the list. Make a new one when that changes.
func (x *Index) View(oldestFirst []File) (*View, error) {
	return x.viewOf(x.current.Load(), oldestFirst)
}

// Of returns a view of other files, as of the same commit. So its parts are those that v's notes describe.
func (v *View) Of(oldestFirst []File) (*View, error) {
	return v.index.viewOf(v.generation, oldestFirst)
}

func (x *Index) viewOf(g *generation, oldestFirst []File) (*View, error) {
	if x.log.Closed() {
		return nil, errClosed
	}
	v := &View{index: x, generation: g, files: make([]span, len(oldestFirst))}
	var next int32 // the entry after the last that was matched
	parts := 0
	for i, f := range oldestFirst {
		found := g.find(f, next)
		entries := g.in(found)
		if len(entries) == 0 || slices.ContainsFunc(entries, lacksRoute) {
			v.uncovered = append(v.uncovered, Candidate{i, WholeFile})
			continue
		}
		v.files[i], next = found, found.end
		for _, entry := range entries {
			parts += len(entry.Parts)
		}
	}
	if parts > math.MaxInt32 {
		return nil, fault.Invalid("a view holds at most %d parts", math.MaxInt32)
	}
	slices.Reverse(v.uncovered)
	v.routeParts(parts)
	return v, nil
}

// routeParts gives a position to each part of the covered files, of which there are so many.
func (v *View) routeParts(parts int) {
	v.parts = make([]Candidate, 0, parts)
	routes := make([]candidates.Route, 0, parts)
	var filterFile manifest.File
	var router *candidates.Router // of filterFile, which neighbours mostly share
	for i := range v.files {
		for _, entry := range v.entriesOf(i) {
			route := entry.Route()
			if route.File != filterFile {
				filterFile, router = route.File, v.generation.routers.Route(entry, 0).Router
			}
			for member, part := range entry.Parts {
				v.parts = append(v.parts, Candidate{i, part})
				routes = append(routes, candidates.Route{Router: router, Member: int32(route.Member + member)})
			}
		}
	}
	v.routes = v.routes.With(0, routes)
}

// entriesOf returns the entries of the file at a position in the list.
func (v *View) entriesOf(file int) []*manifest.HostFile { return v.generation.in(v.files[file]) }

// lacksRoute reports an entry whose keys no filter has, which no commit writes.
func lacksRoute(entry *manifest.HostFile) bool {
	return len(entry.Parts) > 0 && !entry.Route().Exists()
}

// Parts returns how many parts with a key the file at a position in the view's list has.
// An uncovered file has none.
func (v *View) Parts(file int) int {
	parts := 0
	for _, entry := range v.entriesOf(file) {
		parts += len(entry.Parts)
	}
	return parts
}

// Notes returns what [FileWriter.SetNotes] kept with the file at a position in the
// view's list. An uncovered file has none.
func (v *View) Notes(file int) []byte {
	entries := v.entriesOf(file)
	if len(entries) == 0 {
		return nil
	}
	return []byte(entries[0].Notes)
}

// ReadAttachment fills p from an offset in the attachment of the file at a position in
// the view's list. An attachment is derived, so a host must be able to do without it:
// one that is missing is [store.ErrDamaged], or [store.ErrSnapshotExpired] if a later
// commit has replaced it.
func (v *View) ReadAttachment(ctx context.Context, file int, p []byte, offset int64) error {
	var attachment *manifest.Attachment
	if entries := v.entriesOf(file); len(entries) > 0 {
		attachment = entries[0].Attachment
	}
	if attachment == nil || offset < 0 || offset > attachment.SizeBytes-int64(len(p)) {
		return fault.Invalid("file %d has no attachment with %d bytes at offset %d", file, len(p), offset)
	}
	name := attachment.File.Name()
	return wire.ReadAt(ctx, v.index.log.File(name), name, p, offset)
}

// AppendCandidates appends the parts that may hold a key: the newest file first, and
// within it the highest part. Where a filter cannot be read, there is a warning, and
// every part that it answers for is a candidate. A miss in memory allocates nothing.
func (v *View) AppendCandidates(ctx context.Context, dst []Candidate, key []byte) ([]Candidate, error) {
	if v.index.log.Closed() {
		return dst, errClosed
	}
	hash := filter.Hash(key)
	mask := v.routes.Probe(hash)
	v.count(1)
	return v.appendProbed(ctx, dst, hash, mask)
}

// IsCandidate reports whether AppendCandidates would lead to one part of a file for a
// key. Its cost does not grow with the other parts that hold the key, so it suits a
// check of all of a file's keys.
func (v *View) IsCandidate(ctx context.Context, c Candidate, key []byte) bool {
	entries := v.entriesOf(c.File)
	for _, entry := range entries {
		if member, found := slices.BinarySearch(entry.Parts, c.Part); found {
			return v.generation.routers.MayHold(ctx, entry, member, filter.Hash(key))
		}
	}
	return len(entries) == 0
}

func (v *View) count(lookups int) {
	v.index.lookups.Add(uint64(lookups))
	if len(v.uncovered) > 0 {
		v.index.uncovered.Add(uint64(lookups) * uint64(len(v.uncovered)))
	}
}

// remoteReads is how many keys may wait for their pages at once, where a read is a request.
const remoteReads = 4 * parallel.Requests

// MultiCandidates returns what AppendCandidates would for each key. It is faster,
// because the keys' waits for memory overlap, and so do their reads of pages.
func (v *View) MultiCandidates(ctx context.Context, keys [][]byte) ([][]Candidate, error) {
	if v.index.log.Closed() {
		return nil, errClosed
	}
	type probed struct {
		key  int
		hash uint64
		mask candidates.Mask
	}
	var (
		open   []probed
		hashes [candidates.BatchKeys]uint64
	)
	for first := 0; first < len(keys); first += len(hashes) {
		n := min(len(hashes), len(keys)-first)
		for i := range n {
			hashes[i] = filter.Hash(keys[first+i])
		}
		masks := v.routes.ProbeBatch(hashes[:n])
		for i, mask := range masks[:n] {
			if mask != 0 || len(v.uncovered) > 0 {
				open = append(open, probed{first + i, hashes[i], mask})
			}
		}
	}
	v.count(len(keys))
	found := make([][]Candidate, len(keys))
	err := parallel.Each(ctx, len(open), v.index.readers(), func(i int) (err error) {
		p := open[i]
		found[p.key], err = v.appendProbed(ctx, nil, p.hash, p.mask)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (x *Index) readers() int {
	switch {
	case x.opts.FilterCacheBytes == 0:
		return 1
	case x.log.Files.Remote:
		return remoteReads
	}
	return parallel.Requests
}

func (v *View) appendProbed(ctx context.Context, dst []Candidate, hash uint64, mask candidates.Mask) ([]Candidate, error) {
	given := len(dst)
	dst = append(dst, v.uncovered...)
	if mask == 0 {
		return dst, nil
	}
	v.routes.Match(ctx, candidates.MayRead, hash, mask, func(positions []int32, _ int32) bool {
		for _, position := range positions {
			dst = append(dst, v.parts[position])
		}
		return true
	})
	if err := ctx.Err(); err != nil {
		return dst[:given], err
	}
	v.index.candidates.Add(uint64(len(dst) - given - len(v.uncovered)))
	slices.SortFunc(dst[given:], func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.File, a.File), cmp.Compare(b.Part, a.Part))
	})
	return dst, nil
}
