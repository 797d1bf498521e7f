package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// A segment is unrouted if it is from a store of an older format, if its commit had
// no room for its keys' hashes, or if a repair has taken it out of a damaged filter.
// Every commit reads the keys of the unrouted segments, and routes them with its own.

const scanReadAheadBytes = 1 << 20

// writeRoutingFilter writes the filter for an edit of base. A segment whose keys
// cannot be had stays unrouted, which does not fail the commit.
func (p *pendingCommit) writeRoutingFilter(ctx context.Context, base *manifest.Manifest, e *manifest.Edit) error {
	var err error
	if !p.gathered { // once, or a writer that keeps adding such segments could hold this commit up for ever
		p.gathered = true
		err = p.gatherKeys(ctx, p.store.unrouted.claim(p, base.Preview(e).Unrouted()), nil)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		p.Log.Logger.WarnContext(ctx, "leaving a segment with a filter of its own, for a later commit to route", "error", err)
	}
	if p.routes.Err() != nil {
		return nil
	}
	err = p.routes.Write(ctx, base, e)
	if p.freesSpace && vfs.IsFull(err) {
		return nil
	}
	if err == nil && !p.store.opts.DisableFilters {
		p.routes.Preload(ctx)
	}
	return err
}

// gatherKeys gives p's routing filter the keys of some segments. It goes on past one
// that it cannot read, and returns the first such error.
func (p *pendingCommit) gatherKeys(ctx context.Context, segments []*manifest.Segment, report func(done, total int64)) error {
	_, totalBytes := manifest.Totals(segments)
	progress := parallel.NewProgress(report, totalBytes)
	errs := make([]error, len(segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) error {
		if err := p.routes.Err(); err != nil {
			return err // or, with no room for a temporary file, each commit would read them all
		}
		err := p.gatherSegment(ctx, segments[i])
		progress.Add(segments[i].Summary.SizeBytes)
		if err == nil || errors.Is(err, ErrSnapshotExpired) { // one that has left the store needs no filter
			return nil
		}
		if !stored.IsTransient(err) {
			p.store.unrouted.setDamaged(segments[i].ID())
		}
		errs[i] = err
		return nil
	})
	return cmp.Or(err, cmp.Or(errs...), p.routes.Err())
}

func (p *pendingCommit) gatherSegment(ctx context.Context, seg *manifest.Segment) error {
	keys := p.routes.NewSource(p.prefixRuleOf(ctx, seg))
	err := eachRecord(ctx, p.Log, seg, func(key, _ []byte, _ bool) error {
		keys.Add(key)
		return nil
	})
	if err == nil {
		keys.Finish(seg.ID())
	}
	return err
}

// prefixRuleOf returns the rule that a segment was written with, or the store's
// present one if that is not to be had.
func (p *pendingCommit) prefixRuleOf(ctx context.Context, seg *manifest.Segment) filter.PrefixRule {
	if route := seg.Route(); route.Exists() {
		return route.Rule
	}
	if own, err := routed.ReadOwnFilter(ctx, p.Log, seg); err == nil {
		return own.Rule
	}
	return p.settings.Segment.PrefixRule
}

// recordVisitor is given a record, whose bytes it must not keep.
type recordVisitor func(key, value []byte, deleted bool) error

// eachRecord returns nil only if it has visited every record that the manifest promises.
func eachRecord(ctx context.Context, log *manifest.Log, seg *manifest.Segment, visit recordVisitor) error {
	cursor, err := table.OpenCursor(ctx, log.File(seg.Name), seg.Ref())
	if err != nil {
		return err
	}
	cursor.SetReadAhead(scanReadAheadBytes)
	var records uint64
	for cursor.Next() {
		if err := visit(cursor.Key(), cursor.Value(), cursor.Deleted()); err != nil {
			return err
		}
		records++
	}
	if cursor.Err() == nil && records != seg.Summary.Keys {
		return fault.Damaged(seg.Name, fault.NoOffset, "it has %d records, and the manifest says %d", records, seg.Summary.Keys)
	}
	return cursor.Err()
}

// unroutedClaims keeps a Store's commits from reading an unrouted segment that
// another of them is routing, or that has turned out to be damaged.
type unroutedClaims struct {
	mu      sync.Mutex
	owners  map[segment.ID]*pendingCommit
	damaged map[segment.ID]bool
}

// claim returns those of some unrouted segments that p is to read.
func (u *unroutedClaims) claim(p *pendingCommit, segments []*manifest.Segment) []*manifest.Segment {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.owners == nil {
		u.owners = map[segment.ID]*pendingCommit{}
	}
	var claimed []*manifest.Segment
	for _, seg := range segments {
		if id := seg.ID(); u.owners[id] == nil && !u.damaged[id] && !p.routes.Has(id) {
			u.owners[id] = p
			claimed = append(claimed, seg)
		}
	}
	return claimed
}

func (u *unroutedClaims) release(p *pendingCommit) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.owners, func(_ segment.ID, owner *pendingCommit) bool { return owner == p })
}

func (u *unroutedClaims) setDamaged(id segment.ID) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.damaged == nil {
		u.damaged = map[segment.ID]bool{}
	}
	u.damaged[id] = true
}

// forgetDamage has the damaged segments tried again, as after they have been restored.
func (u *unroutedClaims) forgetDamage() {
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.damaged)
}
