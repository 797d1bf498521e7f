package tablecache

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"weak"
)

// processAllowance is shared by every pool that has the default cap, so that
// any number of them leave the host half of its descriptors. A pool whose cap
// the host chose has an allowance to itself.
var processAllowance = newAllowance()

// allowance counts the open files of several pools. When it is used up, the
// pool with the most files closes an idle one, which evens them out.
type allowance struct {
	mu      sync.Mutex
	taken   int
	holders map[*share]struct{} // those with an open file
}

func newAllowance() *allowance { return &allowance{holders: map[*share]struct{}{}} }

// share is one pool's part of an allowance.
type share struct {
	*allowance
	pool  weak.Pointer[filePool] // so that a reader that is never closed can be collected
	limit int                    // on the whole allowance, from the descriptor limit when the pool was made
	held  int                    // guarded by mu
}

func (a *allowance) join(p *filePool, limit int) *share {
	return &share{allowance: a, pool: weak.Make(p), limit: limit}
}

// take counts one more file if it fits, and reports whether it did.
func (s *share) take() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken >= s.limit {
		return false
	}
	s.addLocked(1)
	return true
}

// overdraw counts one more file, whether or not it fits.
func (s *share) overdraw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLocked(1)
}

// giveBack counts one file less.
func (s *share) giveBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLocked(-1)
}

func (s *share) addLocked(files int) {
	s.taken += files
	s.held += files
	if s.held == 0 {
		delete(s.holders, s)
	} else {
		s.holders[s] = struct{}{}
	}
}

// reclaim frees a file of the largest holder that has an idle one, and reports
// whether any has. The caller must hold no pool's lock.
func (a *allowance) reclaim() bool {
	a.mu.Lock()
	largestFirst := slices.SortedFunc(maps.Keys(a.holders), func(x, y *share) int { return cmp.Compare(y.held, x.held) })
	a.mu.Unlock()

	for _, holder := range largestFirst {
		if holder.freeOne() {
			return true
		}
	}
	return false
}

// freeOne gives back at least one of the share's files, unless they are all in use.
func (s *share) freeOne() bool {
	if pool := s.pool.Value(); pool != nil {
		return pool.closeIdle()
	}
	// The pool was collected. The collector closes the files of package os too.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addLocked(-s.held)
	return true
}
