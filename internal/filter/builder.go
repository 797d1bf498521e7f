package filter

import (
	"iter"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Builder collects hashes and writes them as a block. The zero value builds
// the default filter.
type Builder struct {
	spec   Spec
	hashes hashList
}

// Init sets the request for the blocks to come.
func (b *Builder) Init(s Spec) error {
	if err := s.Validate(); err != nil {
		return err
	}
	b.spec = s
	return nil
}

// Add is AddHash(Hash(key)), spelled out to save a call.
func (b *Builder) Add(key []byte) {
	hash := Hash(key)
	if l := &b.hashes; l.hasRoom() {
		l.addToPage(hash)
		return
	}
	b.hashes.addToNextPage(hash)
}

// AddHash adds a key by its Hash. A repeat of the last one is dropped.
func (b *Builder) AddHash(hash uint64) {
	if l := &b.hashes; l.hasRoom() {
		l.addToPage(hash)
		return
	}
	b.hashes.addToNextPage(hash)
}

// Finish appends the block to dst and forgets the keys.
func (b *Builder) Finish(dst []byte) ([]byte, error) {
	defer b.hashes.reset()
	s, keys := b.spec.withDefaults(), b.hashes.count()
	shape, err := Estimate(keys, s)
	if err != nil {
		return dst, err
	}
	if shape.BodyBytes+FrameBytes+lineBytes > uint64(math.MaxInt-len(dst)) {
		return dst, fault.Invalid("a filter of %d bytes is too large for this platform", shape.BodyBytes)
	}
	return wire.Seal(designOf(s.Kind).appendBlock(dst, &b.hashes, s, shape), len(dst)), nil
}

// startBlock appends a header and a zeroed body, with room left for Seal.
func startBlock(dst []byte, h Header, bodyBytes int) (block, body []byte) {
	size := len(dst) + FrameBytes + bodyBytes
	fresh := size > cap(dst) && bodyBytes >= len(dst)
	if fresh {
		// A body that starts a cache line is quicker to fill.
		buffer := allocate(size + lineBytes - 1)
		skip := bytesTo(lineBytes, buffer[len(dst)+HeaderBytes:])
		dst = append(buffer[skip:skip], dst...)
	}
	block = AppendHeader(slices.Grow(dst, FrameBytes+bodyBytes), h)
	body = block[len(block):][:bodyBytes]
	if !fresh {
		clear(body)
	}
	return block[:len(block)+bodyBytes], body
}

const pageWords = 1024

type page [pageWords]uint64

// hashList grows by pages, so that it never copies and never holds much more
// than eight bytes per key. It keeps its pages for the next filter.
type hashList struct {
	current *page
	used    int // of current
	started int // pages in use, current included
	pages   []*page
}

// hasRoom is false if the current page is full, or there is none.
func (l *hashList) hasRoom() bool { return uint(l.used-1) < pageWords-1 }

func (l *hashList) addToPage(hash uint64) {
	last := uint(l.used - 1)
	if p := l.current; p[last] != hash {
		p[last+1] = hash
		l.used++
	}
}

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
	l.current[0] = hash
	l.started, l.used = l.started+1, 1
}

func (l *hashList) count() uint64 {
	return uint64(max(l.started-1, 0))*pageWords + uint64(l.used)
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

func remixAll(run []uint64, salt uint64) {
	for i, hash := range run {
		run[i] = Remix(hash, salt)
	}
}

func (l *hashList) reset() { *l = hashList{pages: l.pages} }
