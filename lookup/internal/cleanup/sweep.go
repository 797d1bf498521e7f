package cleanup

import (
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Policy says which files a clean-up may remove.
type Policy struct {
	// RetiredFor is how long a file stays after it has left the store.
	RetiredFor time.Duration
	// IdleFor is how long a writer may go without writing before it is taken for dead.
	IdleFor time.Duration
	// RemoveUnlisted lets finished segments and checkpoints that the manifest has never
	// heard of go with a dead writer's other files. They may be all that is left of a
	// commit which a restore undid.
	RemoveUnlisted bool
}

// PolicyFor returns the policy for a grace as users give it: zero is the default,
// and a negative one means no wait. Only a grace that is given removes unlisted files.
func PolicyFor(grace time.Duration) Policy {
	if grace == 0 {
		return Policy{RetiredFor: manifest.DefaultGrace, IdleFor: manifest.DefaultGrace}
	}
	wait := max(grace, 0)
	return Policy{RetiredFor: wait, IdleFor: wait, RemoveUnlisted: true}
}

// sweep is what a clean-up will do.
type sweep struct {
	// advanceEpoch comes first, so that the abandoned files can never be committed.
	advanceEpoch bool
	abandoned    []manifest.StoredFile

	// expired are retired files, to be removed and then forgotten. expiredListed
	// are those of them that the listing showed.
	expired       []manifest.File
	expiredListed []manifest.StoredFile

	waiting  int                   // files that are not needed, left for a later clean-up
	unlisted []manifest.StoredFile // those of them that only Policy.RemoveUnlisted would remove
}

// plan decides the fate of each retired and each unknown file.
func (c *Census) plan(policy Policy, now time.Time) sweep {
	var s sweep
	c.planRetired(&s, policy, now)
	c.planUnknown(&s, policy, now)
	return s
}

// overdue is true for a wait of zero even if then is in the future, by another clock.
func overdue(then, now time.Time, wait time.Duration) bool { return wait == 0 || now.Sub(then) >= wait }

func (c *Census) planRetired(s *sweep, policy Policy, now time.Time) {
	expired := map[manifest.File]bool{}
	for _, r := range c.Manifest.Retired() {
		if overdue(time.UnixMilli(r.UnixMilli), now, policy.RetiredFor) {
			expired[r.File] = true
			s.expired = append(s.expired, r.File)
		} else {
			s.waiting++
		}
	}
	for _, f := range c.in[retired] {
		if expired[f.File] {
			s.expiredListed = append(s.expiredListed, f)
		}
	}
}

func (c *Census) planUnknown(s *sweep, policy Policy, now time.Time) {
	epoch := c.Manifest.Epoch
	var committable []manifest.StoredFile // idle, but of the present epoch
	writerAtWork := false
	for _, f := range c.in[unknown] {
		recent := !overdue(f.ModTime, now, policy.IdleFor)
		if recent && f.File.Epoch == epoch {
			writerAtWork = true
		}
		switch {
		case !policy.RemoveUnlisted && isFinished(f, manifest.SegmentFile):
			s.unlisted = append(s.unlisted, f)
			s.waiting++
		case recent:
			s.waiting++
		case !policy.RemoveUnlisted && isFinished(f, manifest.CheckpointFile):
			// It stays, because the manifest of an undone commit would need it.
		case f.File.Epoch < epoch:
			s.abandoned = append(s.abandoned, f)
		case f.File.Epoch == epoch:
			committable = append(committable, f)
		}
	}

	// A new epoch would fail the commit of a writer that is at work.
	if writerAtWork {
		s.waiting += len(committable)
	} else if len(committable) > 0 {
		s.advanceEpoch = true
		s.abandoned = append(s.abandoned, committable...)
	}
}

// onlyRetired returns what can be done of s without a commit first.
func (s sweep) onlyRetired() sweep {
	s.waiting += len(s.abandoned)
	s.advanceEpoch, s.abandoned = false, nil
	return s
}
