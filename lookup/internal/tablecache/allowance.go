package tablecache

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"weak"
)

// processAllowance is shared by every pool that has the default cap, so that
// any number of them leave the host half of its descriptors.
var processAllowance = allowance{holders: map[*share]struct{}{}}

// allowance counts the open files of several pools. When it is used up, the
// pool with the most files closes an idle one, which evens them out.
type allowance struct {
	mu      sync.Mutex
	taken   int
	holders map[*share]struct{} // those with an open file
}

// share is one pool's part of an allowance. A nil share has no limit.
type share struct {
	*allowance
	pool  weak.Pointer[filePool] // so that a reader that is never closed can be collected
	limit int                    // on the whole allowance
	held  int                    // guarded by mu
}

func (a *allowance) join(p *filePool, limit int) *share {
	return &share{allowance: a, pool: weak.Make(p), limit: limit}
}

// take counts one more file, if it fits or is forced.
func (s *share) take(force bool) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := force || s.taken < s.limit
	if fits {
		s.add(1)
	}
	return fits
}

func (s *share) giveBack() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.add(-1)
	}
}

func (s *share) add(files int) {
	s.taken += files
	if s.held += files; s.held == 0 {
		delete(s.holders, s)
	} else {
		s.holders[s] = struct{}{}
	}
}

// reclaim frees a file of the largest holder that has an idle one, and reports
// whether any has. The caller must hold no pool's lock.
func (s *share) reclaim() bool {
	s.mu.Lock()
	holders := slices.SortedFunc(maps.Keys(s.holders), func(a, b *share) int { return cmp.Compare(b.held, a.held) })
	s.mu.Unlock()
	return slices.ContainsFunc(holders, (*share).freeOne)
}

func (s *share) freeOne() bool {
	if pool := s.pool.Value(); pool != nil {
		return pool.closeIdle()
	}
	// The collector has closed its files too, as it does those of package os.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(-s.held)
	return true
}
