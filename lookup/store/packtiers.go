package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// packFanIn packs of one tier merge into one of the next. Tiers go by the
// number of filters, not by bytes, so S segments of like size lie in at most
// 5·log₆S packs and each filter is written at most 1+log₆S times.
const packFanIn = 6

// maxPackImbalance is how many times the rest of a merge a pack may weigh and
// still join it. Otherwise a large filter would be copied without end, as
// compaction takes away its neighbours and its pack falls back a tier. The
// packs left out grow geometrically, so they are few.
const maxPackImbalance = 4

// writtenPack is a pack that a commit has written, and can use again when it
// retries on top of another writer's manifest.
type writtenPack struct {
	entry   packEntry
	filters map[segment.ID]packedCopy
}

// packedCopy is a filter in a written pack, and the one whose place it takes.
// Their digests differ where a damaged filter gave way to the segment's own.
type packedCopy struct{ ref, from filterRef }

// pack moves the filters that next brings, and those of the packs that are due
// for merging, into one new pack. It returns the former by segment.
func (d *draft) pack(ctx context.Context, next *manifest) (map[segment.ID][]byte, error) {
	fresh := map[segment.ID][]byte{}
	reusable := d.written != nil
	for i := range next.segments {
		if e := &next.segments[i]; e.summary.Filter != nil {
			fresh[e.summary.ID] = e.summary.Filter
			e.filter = filterRef{digest: digest(e.summary.Filter)}
			reusable = reusable && d.written.filters[e.summary.ID].ref.digest == e.filter.digest
		}
	}
	if !reusable {
		moving := filtersToMove(next)
		if len(fresh)+len(moving) == 0 {
			return nil, nil
		}
		if err := d.writePack(ctx, next, moving); err != nil {
			return nil, err
		}
	}

	next.packs = append(next.packs, d.written.entry)
	for i := range next.segments {
		// A copy is stale if the segment's filter was rebuilt meanwhile.
		e := &next.segments[i]
		if c, ok := d.written.filters[e.summary.ID]; ok && (c.ref.digest == e.filter.digest || c.from == e.filter) {
			e.filter, e.summary.Filter = c.ref, nil
		}
	}
	return fresh, nil
}

func (d *draft) writePack(ctx context.Context, next *manifest, moving []segmentEntry) (err error) {
	file, upload, err := d.create(ctx, fileID.packName)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = upload.Abort()
		}
	}()
	w := newPackWriter(upload, file)
	written := &writtenPack{filters: map[segment.ID]packedCopy{}}

	// A filter that cannot be read stays where it is. A damaged one gives way
	// to the segment's own, which readers are using in its place already.
	err = readFilters(ctx, d.store.storage, next.packs, moving, func(wave []packedFilter) error {
		d.store.fallBack(ctx, wave, func(err error) bool { return errors.Is(err, ErrDamaged) })
		for _, f := range wave {
			if f.err == nil {
				written.filters[f.entry.summary.ID] = packedCopy{w.add(f.envelope), f.entry.filter}
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	for i := range next.segments {
		if e := &next.segments[i]; e.summary.Filter != nil {
			written.filters[e.summary.ID] = packedCopy{w.add(e.summary.Filter), e.filter}
		}
	}

	if written.entry, err = w.finish(); err == nil {
		err = upload.Commit(ctx)
	}
	if err != nil {
		return fault.IO(file.packName(), fault.NoOffset, err)
	}
	d.written = written
	return nil
}

type packUse struct {
	filters   int
	sizeBytes int64
	merge     bool
}

func (u *packUse) add(filters int, sizeBytes int64) {
	u.filters += filters
	u.sizeBytes += sizeBytes
}

// filtersToMove returns the segments whose packs should merge into a new pack
// of the filters that m brings: packs that are mostly dead, and those that the
// new pack would make a full tier of.
func filtersToMove(m *manifest) []segmentEntry {
	uses := make(map[fileID]*packUse, len(m.packs))
	for _, p := range m.packs {
		uses[p.file] = new(packUse)
	}
	var merged packUse // the new pack
	for i := range m.segments {
		if e := &m.segments[i]; e.summary.Filter == nil {
			uses[e.filter.pack].add(1, e.filter.sizeBytes)
		} else {
			merged.add(1, int64(len(e.summary.Filter)))
		}
	}

	fresh := merged.filters
	tiers := make([][]*packUse, packTier(len(m.segments))+1)
	for _, p := range m.packs {
		use := uses[p.file]
		if use.merge = p.rewrite || use.sizeBytes < p.sizeBytes/2; use.merge {
			merged.add(use.filters, use.sizeBytes)
		} else {
			tiers[packTier(use.filters)] = append(tiers[packTier(use.filters)], use)
		}
	}
	for tier, packs := range tiers {
		packs = withoutOutsized(packs, merged.sizeBytes)
		count := len(packs)
		if merged.filters > 0 && packTier(merged.filters) == tier {
			count++
		}
		if count >= packFanIn {
			for _, use := range packs {
				use.merge = true
				merged.add(use.filters, use.sizeBytes)
			}
		}
	}

	var moving []segmentEntry
	for i := 0; i < len(m.segments) && len(moving) < merged.filters-fresh; i++ {
		if e := &m.segments[i]; e.summary.Filter == nil && uses[e.filter.pack].merge {
			moving = append(moving, *e)
		}
	}
	return moving
}

// withoutOutsized returns the packs that are worth merging with each other and
// with so many more bytes.
func withoutOutsized(packs []*packUse, sizeBytes int64) []*packUse {
	slices.SortFunc(packs, func(a, b *packUse) int { return cmp.Compare(a.sizeBytes, b.sizeBytes) })
	worth := 0
	for i, use := range packs {
		if use.sizeBytes/maxPackImbalance <= sizeBytes {
			worth = i + 1
		}
		sizeBytes += use.sizeBytes
	}
	return packs[:worth]
}

func packTier(filters int) (tier int) {
	for ; filters >= packFanIn; filters /= packFanIn {
		tier++
	}
	return tier
}
