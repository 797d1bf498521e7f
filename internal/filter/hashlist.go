package filter

import "iter"

const pageWords = 1024

// A page is the unit in which a builder takes memory.
type page [pageWords]uint64

// hashList holds a builder's hashes. It grows by pages, so that it never copies
// and never holds much more than eight bytes per key. It keeps its pages for the
// next filter.
type hashList struct {
	current *page
	used    int // words of the current page
	started int // pages in use, the current one included
	pages   []*page
}

// hasRoom is false if the current page is full, or there is none. With no page,
// used is zero and the subtraction wraps around.
func (l *hashList) hasRoom() bool { return uint(l.used-1) < pageWords-1 }

// addToPage adds a hash to a page that has room, unless it repeats the last.
func (l *hashList) addToPage(hash uint64) {
	last := uint(l.used - 1)
	if p := l.current; p[last] != hash {
		p[last+1] = hash
		l.used++
	}
}

// addToNextPage starts a page with a hash, unless it repeats the last.
func (l *hashList) addToNextPage(hash uint64) {
	if l.started > 0 && l.current[pageWords-1] == hash {
		return
	}
	if l.started == len(l.pages) {
		// Several at once are much cheaper than each alone.
		more := make([]page, min(max(l.started, 1), 8))
		for i := range more {
			l.pages = append(l.pages, &more[i])
		}
	}

	l.current = l.pages[l.started]
	l.started++
	l.current[0] = hash
	l.used = 1
}

func (l *hashList) count() uint64 {
	fullPages := max(l.started-1, 0)
	return uint64(fullPages)*pageWords + uint64(l.used)
}

// runs yields the hashes a page at a time. No run is empty.
func (l *hashList) runs() iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		for _, p := range l.pages[:l.started] {
			run := p[:]
			if p == l.current {
				run = p[:l.used]
			}
			if !yield(run) {
				return
			}
		}
	}
}

func (l *hashList) reset() { *l = hashList{pages: l.pages} }

// remixAll turns hashes into probe words, in place.
func remixAll(run []uint64, salt uint64) {
	for i, hash := range run {
		run[i] = Remix(hash, salt)
	}
}
