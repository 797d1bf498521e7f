package manifest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"
)

// maxBaseAge is how long ago a manifest may have been read for a swap to build
// on it. The conflict of a swap that is more than RecentCommits behind cannot
// be told from a lost reply.
const maxBaseAge = 250 * time.Millisecond

const maxLostUploads = 4

// errLostRace means that another writer made the generation that a swap meant
// to make, so the swap can never take effect.
var errLostRace = errors.New("another commit came first")

// Commit applies the edit that plan returns for the newest manifest, makes the
// result durable, and ends p. It calls plan again each time another writer comes
// first; plan may write more files.
func (p *Pending) Commit(ctx context.Context, plan func(base *Manifest) (Edit, error)) (*Manifest, error) {
	next, expired, err := p.commitInTurn(ctx, plan)
	if errors.Is(err, ErrCommitUnknown) {
		clear(p.files)
	}
	_ = p.Discard(ctx)
	_ = p.Log.removeQuietly(ctx, expired)
	return next, p.Explain(ctx, err)
}

func (p *Pending) commitInTurn(ctx context.Context, plan func(*Manifest) (Edit, error)) (*Manifest, []File, error) {
	l := p.Log
	if err := l.committing.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer l.committing.Release(1)

	for attempt := 0; ; attempt++ {
		base, err := l.Latest(ctx)
		if err == nil {
			err = p.rebase(base)
		}
		if err != nil {
			return nil, nil, err
		}
		start, files := time.Now(), len(p.files)
		edit, err := plan(base)
		if err != nil {
			return nil, nil, err
		}
		if len(p.files) > files && time.Since(start) > maxBaseAge {
			continue // the next attempt has those files already
		}
		expired := p.complete(&edit, base)
		next, data, err := p.advance(ctx, base, &edit)
		if errors.Is(err, fs.ErrNotExist) && attempt < maxLostUploads {
			continue // a clean-up took the checkpoint for abandoned, and began a new epoch
		} else if err != nil {
			return nil, nil, err
		}

		start = time.Now()
		switch err = l.swap(ctx, base, next, data); {
		case err == nil:
			next.durable = true
			l.head.Store(next)
			p.handOver(&edit, next)
			return next, expired, nil
		case !errors.Is(err, errLostRace):
			return nil, nil, err
		}
		if err := backOff(ctx, attempt, time.Since(start)); err != nil {
			return nil, nil, err
		}
	}
}

// maxExpired is how many filter files one commit removes, well above what one retires.
const maxExpired = 24

// complete adds to an edit what every commit does. It returns some filter files
// that were retired long ago, to be removed, so that a store which only grows
// needs no Clean: a reader that misses one loses nothing but time.
func (p *Pending) complete(e *Edit, base *Manifest) (expired []File) {
	now := p.Log.Now()
	e.commitID, e.unixMilli = p.last.Writer, max(now.UnixMilli(), 0)
	if base.Format > 1 {
		e.date(base)
		if e.Settings != nil && base.Generation > 0 && e.Settings.Equal(base.Settings) {
			e.Settings = nil
		}
	}
	for i, r := range base.retiredDerived.All() {
		// Files are kept only on finding damage, and then nothing is removed.
		if i == maxExpired || len(e.keep) > 0 || r.unixMilli >= now.Add(-DefaultGrace).UnixMilli() {
			break
		}
		expired = append(expired, r.file)
	}
	e.forget = append(e.forget, expired...)
	// What the store's creator took for orphans may be a rival's first commit.
	if p.Base.Generation == 0 {
		e.forget = append(e.forget, slices.DeleteFunc(slices.Clone(base.Kept), func(f File) bool { return f.Writer != e.commitID })...)
	}
	return expired
}

// date gives new segments the time of the commit, and those that take the place
// of others the time of the newest of them.
func (e *Edit) date(base *Manifest) {
	for _, splice := range e.Splices {
		unixMilli := e.unixMilli
		if splice.Start < splice.End && len(splice.Insert) > 0 {
			replaced := base.Segments.Slice(splice.Start, splice.End)
			unixMilli = slices.MaxFunc(replaced, func(a, b *Segment) int { return cmp.Compare(a.UnixMilli, b.UnixMilli) }).UnixMilli
		}
		for _, s := range splice.Insert {
			s.UnixMilli = unixMilli
		}
	}
}

// handOver gives up the files that the committed manifest lists.
func (p *Pending) handOver(e *Edit, committed *Manifest) {
	for _, s := range e.Inserted() {
		delete(p.files, s.File)
	}
	for _, f := range committed.Filters {
		delete(p.files, f.File)
	}
	for _, c := range committed.history.checkpoints {
		delete(p.files, c.file)
	}
}

// backOff sleeps for a random time that grows with the attempts, in units of
// what one attempt took, which suits a disk and a distant bucket alike.
func backOff(ctx context.Context, attempt int, took time.Duration) error {
	limit := min(max(took, time.Millisecond)<<min(attempt, 3), 2*time.Second)
	timer := time.NewTimer(rand.N(limit))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
