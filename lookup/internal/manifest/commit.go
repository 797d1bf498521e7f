package manifest

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
)

// Change is what a commit does to whichever generation turns out to be the newest.
type Change struct {
	// Prepare, if not nil, writes the files that an edit of base will need. No lock is
	// held meanwhile, so base may be out of date by the time that Edit is called.
	Prepare func(ctx context.Context, base *Manifest) error

	// Edit returns the edit of base, and is called again each time another writer comes
	// first. The Log's other commits wait for it, so it does no I/O: if the prepared
	// files do not suit base, it returns ErrPrepareAgain.
	Edit func(base *Manifest) (Edit, error)

	// FreesSpace marks a change that lets files go, so that a full disk must not stop it.
	FreesSpace bool
}

// ErrPrepareAgain is how a Change's Edit asks for another call of its Prepare.
var ErrPrepareAgain = errors.New("the commit's files do not suit the newest manifest")

var (
	// errLostRace means that another writer made the generation that a swap meant
	// to make, so the swap can never take effect.
	errLostRace = errors.New("another commit came first")

	// errLostCheckpoint means that a clean-up took the commit's checkpoint for
	// abandoned, and began a new epoch.
	errLostCheckpoint = errors.New("a checkpoint was removed as it was written")
)

const (
	maxLostCheckpoints = 4

	// recentCheck is how long a manifest that has been read is good enough to prepare on.
	recentCheck = 250 * time.Millisecond
)

// Commit applies a change to the newest manifest, makes the result durable, and ends p.
func (p *Pending) Commit(ctx context.Context, change Change) (*Manifest, error) {
	done, err := p.commitUntilFirst(ctx, change)
	if errors.Is(err, ErrCommitUnknown) {
		p.disown()
	}
	_ = p.Discard(ctx)
	_ = p.Log.removeQuietly(ctx, done.expired)
	if err == nil {
		p.Log.keepReserve()
	}
	return done.manifest, p.Explain(ctx, err)
}

// committed is a commit that took effect.
type committed struct {
	manifest *Manifest
	expired  []File // that it has forgotten, and that are still to be removed
}

// commitUntilFirst tries again for as long as other writers come first.
func (p *Pending) commitUntilFirst(ctx context.Context, change Change) (committed, error) {
	prepared, madeRoom := false, false
	lostCheckpoints := 0
	for attempt := 0; ; attempt++ {
		var err error
		if !prepared {
			err = p.prepare(ctx, change)
		}
		prepared = err == nil

		start := time.Now()
		var done committed
		if prepared {
			done, err = p.attempt(ctx, change)
		}
		switch {
		case errors.Is(err, ErrPrepareAgain):
			prepared = false
		case errors.Is(err, errLostRace):
			if err := backOff(ctx, attempt, time.Since(start)); err != nil {
				return committed{}, err
			}
		case errors.Is(err, errLostCheckpoint) && lostCheckpoints < maxLostCheckpoints:
			lostCheckpoints++
		case vfs.IsFull(err) && !errors.Is(err, ErrCommitUnknown) && !madeRoom:
			p.Log.makeRoom(ctx, change.FreesSpace)
			p.skipsCheckpoint = change.FreesSpace
			madeRoom = true
		default:
			return done, err
		}
	}
}

func (p *Pending) prepare(ctx context.Context, change Change) error {
	if change.Prepare == nil {
		return nil
	}
	if time.Since(p.checked) > recentCheck {
		if _, err := p.catchUp(ctx); err != nil {
			return err
		}
	}
	base := p.Log.Head()
	if err := p.rebase(base); err != nil {
		return err
	}
	return change.Prepare(ctx, base)
}

// attempt makes one swap. It reads the manifest just before, because the conflict
// of a swap that is more than RecentCommits behind cannot be told from a lost reply.
func (p *Pending) attempt(ctx context.Context, change Change) (committed, error) {
	l := p.Log
	if err := l.swapping.Acquire(ctx, 1); err != nil {
		return committed{}, err
	}
	defer l.swapping.Release(1)

	base, err := p.catchUp(ctx)
	if err != nil {
		return committed{}, err
	}
	if err := base.CheckDistinct(); err != nil {
		return committed{}, err
	}
	edit, err := change.Edit(base)
	if err != nil {
		return committed{}, err
	}
	expired := p.complete(&edit, base)
	next, err := p.advance(ctx, base, &edit)
	if errors.Is(err, fs.ErrNotExist) {
		return committed{}, errors.Join(errLostCheckpoint, err)
	}
	if err != nil {
		return committed{}, err
	}
	if err := l.swap(ctx, base, next, next.encodeRoot()); err != nil {
		return committed{}, err
	}
	next.durable, next.distinct = true, true
	l.moveHead(base, next)
	p.handOver(&edit, next)
	return committed{next, expired}, nil
}

// complete adds to an edit what every commit does. It returns the retired files
// that the commit is to remove.
func (p *Pending) complete(e *Edit, base *Manifest) (expired []File) {
	now := p.Log.Now()
	e.commitID = p.last.Writer
	e.unixMilli = max(now.UnixMilli(), 0)
	e.dateSegments(base)
	if e.Settings != nil && base.Generation > 0 && e.Settings.Equal(base.Settings) {
		e.Settings = nil
	}
	// Files are kept only on finding damage, and then nothing is removed.
	if len(e.Keep) == 0 {
		expired = base.expiredBy(e, now)
	}
	e.Forget = slices.Concat(e.Forget, expired)
	return expired
}

// handOver gives up the files that the committed manifest lists.
func (p *Pending) handOver(e *Edit, committed *Manifest) {
	for file := range ownFiles(e.Inserted()) {
		delete(p.files, file)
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
