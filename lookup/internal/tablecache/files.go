package tablecache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// regrowInterval is how often a cap that was lowered may double.
const regrowInterval = 10 * time.Second

// handle is an open segment. It is closed when its last reference goes.
type handle struct {
	file  segment.File
	table *Table
	refs  atomic.Int32 // one for the pool, and one for each read under way
	recent
}

func (h *handle) acquire() bool {
	for {
		refs := h.refs.Load()
		if refs == 0 {
			return false
		}
		if h.refs.CompareAndSwap(refs, refs+1) {
			h.touch()
			return true
		}
	}
}

// filePool opens segments on demand, and closes idle ones to stay under a cap.
// A file is held for one read at a time, so a cap of one cannot deadlock.
type filePool struct {
	open  OpenFunc
	share *share // of the process's allowance; nil for a cap that the host chose
	// waiting counts the callers that are after a free place. It spares
	// release the lock when there are none.
	waiting atomic.Int32

	mu      sync.Mutex
	limit   int
	lowered int       // the cap in force: limit, until the process runs out of descriptors
	moved   time.Time // when lowered last changed
	taken   int       // places: files that are open or being opened
	pooled  clock[*handle]
	changed chan struct{} // closed and replaced when a place may have come free
	closed  bool
}

func newFilePool(open OpenFunc, limit int) *filePool {
	return &filePool{open: open, limit: limit, lowered: limit, changed: make(chan struct{})}
}

func (p *filePool) acquire(ctx context.Context, t *Table) (*handle, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if h := t.handle.Load(); h != nil && h.acquire() {
			return h, nil
		}
		var opened *handle
		err := t.opening.Share(ctx, func() (err error) {
			if t.handle.Load() == nil {
				opened, err = p.openTable(ctx, t)
			}
			return err
		})
		if opened != nil || err != nil {
			return opened, err
		}
	}
}

// openTable returns a new handle, acquired for the caller.
func (p *filePool) openTable(ctx context.Context, t *Table) (*handle, error) {
	for {
		if err := p.takePlace(ctx); err != nil {
			return nil, err
		}
		file, err := p.open(ctx, t.ref.Name)
		if err == nil && file == nil {
			err = fault.Invalid("opening segment %q gave neither a file nor an error", t.ref.Name)
		}
		if err == nil {
			defer t.loaded()
			return p.admit(t, file), nil
		}
		p.freePlace()
		if !errors.Is(err, syscall.EMFILE) || !p.shrink() {
			return nil, fault.IO(t.ref.Name, fault.NoOffset, err)
		}
	}
}

func (p *filePool) admit(t *Table, file segment.File) *handle {
	t.cache.opens.Add(1)
	h := &handle{file: file, table: t}
	h.refs.Store(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		h.refs.Add(1)
		p.pooled.add(h)
		t.handle.Store(h)
	}
	return h
}

// shrink lowers the cap after the rest of the process has left too few
// descriptors for it. It reports false if there is nothing to give up.
func (p *filePool) shrink() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken == 0 {
		return false
	}
	p.lowered, p.moved = min(p.lowered, max(1, p.taken*3/4)), time.Now()
	return true
}

// hasPlace reports whether one more file fits. A lowered cap grows back, or one
// passing shortage would leave the cache a single file for good.
func (p *filePool) hasPlace() bool {
	if p.taken >= p.lowered && p.lowered < p.limit && time.Since(p.moved) >= regrowInterval {
		p.lowered, p.moved = p.lowered+min(p.lowered, p.limit-p.lowered), time.Now()
	}
	return p.taken < p.lowered
}

// takePlace waits until one more file may be open.
func (p *filePool) takePlace(ctx context.Context) error {
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	for othersBusy := false; ; {
		p.mu.Lock()
		if p.closed {
			p.mu.Unlock()
			return fault.ErrClosed
		}
		hasPlace, changed := p.hasPlace(), p.changed
		// A pool's first file never waits for another pool, whose storage may hang.
		if hasPlace && p.share.take(othersBusy && p.taken == 0) {
			p.taken++
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		if hasPlace && p.share.reclaim() || p.closeIdle() {
			continue
		}
		if hasPlace && !othersBusy {
			othersBusy = true
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// closeIdle closes a file that no read is using, and reports whether there was one.
func (p *filePool) closeIdle() bool {
	p.mu.Lock()
	idle, found := p.pooled.evict(func(h *handle) bool { return h.refs.CompareAndSwap(1, 0) })
	if found {
		idle.table.handle.Store(nil)
	}
	p.mu.Unlock()
	if found {
		_ = p.closeHandle(idle)
	}
	return found
}

func (p *filePool) release(h *handle) {
	// Nothing was written, so a failure to close takes nothing from a lookup.
	_ = p.unref(h)
}

func (p *filePool) unref(h *handle) error {
	if h.refs.Add(-1) == 0 {
		return p.closeHandle(h)
	}
	p.wake()
	return nil
}

func (p *filePool) closeHandle(h *handle) error {
	defer p.freePlace()
	return fault.IO(h.table.ref.Name, fault.NoOffset, h.file.Close())
}

func (p *filePool) freePlace() {
	p.mu.Lock()
	p.taken--
	p.share.giveBack()
	p.mu.Unlock()
	p.wake()
}

func (p *filePool) wake() {
	if p.waiting.Load() > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		close(p.changed)
		p.changed = make(chan struct{})
	}
}

// drop takes handles out of the pool. Each closes when its reads end.
func (p *filePool) drop(unwanted func(*Table) bool) error {
	var dropped []*handle
	p.mu.Lock()
	p.pooled.remove(func(h *handle) bool { return unwanted(h.table) }, func(h *handle) {
		h.table.handle.Store(nil)
		dropped = append(dropped, h)
	})
	p.mu.Unlock()
	var err error
	for _, h := range dropped {
		err = errors.Join(err, p.unref(h))
	}
	return err
}

func (p *filePool) close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.wake()
	return p.drop(func(*Table) bool { return true })
}

func (p *filePool) openFiles() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taken
}
