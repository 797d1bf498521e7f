package pack

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// Writer puts the filters of one commit in a pack, and merges other packs into
// it. It uses that pack again when the commit retries on top of another writer's.
type Writer struct {
	Pending *manifest.Pending
	// Fresh has the envelopes of the segments that the commit brings, and of
	// those that it gives new filters.
	Fresh map[segment.ID][]byte
	// Evacuate are packs to move every live filter out of.
	Evacuate []manifest.File

	pack   manifest.FilterFile
	copies map[segment.ID]packedCopy // nil until the pack is written
}

// packedCopy is a filter in the written pack, and the one whose place it takes.
// Their digests differ where a damaged filter gave way to the segment's own.
type packedCopy struct{ ref, from manifest.FilterRef }

// Place completes an edit of base with the place of each new or moved filter.
func (w *Writer) Place(ctx context.Context, base *manifest.Manifest, e *manifest.Edit) error {
	inserted := e.Inserted()
	if w.copies == nil || !w.Pending.CanCommit(w.pack.File) {
		moving := w.moving(base, e, len(w.Fresh)-len(inserted))
		if len(w.Fresh)+len(moving) == 0 {
			return nil
		}
		if err := w.write(ctx, base, moving, inserted); err != nil {
			return err
		}
	}
	e.Added = append(e.Added, w.pack)
	for _, s := range inserted {
		s.Filter = w.copies[s.Summary.ID].ref
	}
	for at, s := range base.Survivors(e, len(w.copies)-len(inserted), w.has) {
		// A copy is stale if the segment's filter was rebuilt meanwhile.
		if c := w.copies[s.Summary.ID]; w.Fresh[s.Summary.ID] != nil || c.ref.Digest == s.Filter.Digest || c.from == s.Filter {
			e.Moves = append(e.Moves, manifest.Move{Position: at, Filter: c.ref})
		}
	}
	return nil
}

func (w *Writer) has(s *manifest.Segment) bool {
	_, copied := w.copies[s.Summary.ID]
	return copied
}

// moving returns the segments whose filters go in the new pack, apart from those
// that the edit brings. It is given how many of base's have fresh ones.
func (w *Writer) moving(base *manifest.Manifest, e *manifest.Edit, refiltered int) (segments []*manifest.Segment) {
	isFresh := func(s *manifest.Segment) bool { return w.Fresh[s.Summary.ID] != nil }
	left, fresh := base.FiltersLeft(e, refiltered, isFresh)
	count, merged := len(fresh), map[manifest.File]bool{}
	for _, p := range packsToMerge(left, w.Fresh, w.Evacuate) {
		count, merged[p.File] = count+p.Live, true
	}
	for _, s := range base.Survivors(e, count, func(s *manifest.Segment) bool { return merged[s.Filter.File] || isFresh(s) }) {
		segments = append(segments, s)
	}
	return segments
}

func (w *Writer) write(ctx context.Context, base *manifest.Manifest, moving, inserted []*manifest.Segment) error {
	file, upload, err := w.Pending.Create(ctx, manifest.PackFile)
	if err != nil {
		return err
	}
	out, copies := NewEncoder(upload, file), map[segment.ID]packedCopy{}
	stored := slices.DeleteFunc(slices.Clone(moving), func(s *manifest.Segment) bool { return w.Fresh[s.Summary.ID] != nil })
	err = Read(ctx, w.Pending.Log.Storage, w.Pending.Log.Logger, base, stored, func(batch []Filter) error {
		// A filter that cannot be read stays where it is. A damaged one gives way
		// to the segment's own, which readers are using in its place already.
		for _, f := range batch {
			if f.Err == nil && (f.PackErr == nil || errors.Is(f.PackErr, fault.ErrDamaged)) {
				copies[f.Segment.Summary.ID] = packedCopy{out.Add(f.Envelope), f.Segment.Filter}
			}
		}
		return ctx.Err()
	})
	if err == nil {
		for _, s := range slices.Concat(moving, inserted) {
			if envelope := w.Fresh[s.Summary.ID]; envelope != nil {
				copies[s.Summary.ID] = packedCopy{ref: out.Add(envelope)}
			}
		}
		w.pack, err = out.Finish()
	}
	if err = upload.Finish(ctx, err); err == nil {
		w.copies = copies
	}
	return err
}
