package tablecache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
)

// regrowInterval is how often a cap that was lowered may double.
const regrowInterval = 10 * time.Second

// handle is an open segment. It is closed when its last reference goes.
type handle struct {
	file   segment.File
	direct vfs.Direct // of the file, for as long as a reference is held
	table  *Table
	refs   atomic.Int32 // one for the pool, and one for each read under way
	recent
}

// acquire takes a reference, unless the last has gone.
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

// readAt fills p from an offset. The caller must hold a reference.
func (h *handle) readAt(ctx context.Context, p []byte, offset int64) error {
	if h.direct.Fill(p, offset) {
		return nil
	}
	return h.file.ReadAt(ctx, p, offset)
}

// filePool opens segments on demand, and closes idle ones to stay under a cap.
// A file is held for one read at a time, so a cap of one cannot deadlock.
type filePool struct {
	open  OpenFunc
	share *share
	// waiting counts the callers that are after a free place. It spares
	// release the lock when there are none.
	waiting atomic.Int32

	mu      sync.Mutex
	limit   int       // the cap that was asked for
	current int       // the cap in force: limit, until the process runs out of descriptors
	moved   time.Time // when current last changed
	taken   int       // places: files that are open or being opened
	pooled  clock[*handle]
	changed chan struct{} // closed and replaced when a place may have come free
	closed  bool
}

// newFilePool returns a pool of up to limit files, which also count against
// allowanceLimit together with those of the allowance's other pools.
func newFilePool(open OpenFunc, limit int, a *allowance, allowanceLimit int) *filePool {
	p := &filePool{open: open, limit: limit, current: limit, changed: make(chan struct{})}
	p.share = a.join(p, allowanceLimit)
	return p
}

// acquire returns the table's file for one read, and opens it if need be.
func (p *filePool) acquire(ctx context.Context, t *Table) (*handle, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if h := t.handle.Load(); h != nil {
			if h.acquire() {
				return h, nil
			}
		}
		h, mine, err := p.shareOpen(ctx, t)
		if mine || err != nil {
			return h, err
		}
	}
}

// shareOpen opens the table's file, or waits for another caller who is opening it.
// Only the one who opened it gets it. The others must look in the table again.
func (p *filePool) shareOpen(ctx context.Context, t *Table) (h *handle, mine bool, err error) {
	err = t.opening.Share(ctx, func() error {
		if t.handle.Load() != nil {
			return nil
		}
		var err error
		h, err = p.openTable(ctx, t)
		mine = true
		return err
	})
	return h, mine, err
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
			h := p.admit(t, file)
			t.lingerIfRetired()
			return h, nil
		}

		p.freePlace()
		tryAgain := false
		if errors.Is(err, syscall.EMFILE) {
			tryAgain = p.shrink()
		}
		if !tryAgain {
			return nil, fault.IO(t.ref.Name, fault.NoOffset, err)
		}
	}
}

// admit makes the handle of a file that was just opened. If the pool has closed
// meanwhile, the caller has the only reference.
func (p *filePool) admit(t *Table, file segment.File) *handle {
	t.cache.opens.Add(1)
	h := &handle{file: file, direct: vfs.DirectOf(file), table: t}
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
	p.current = min(p.current, max(1, p.taken*3/4))
	p.moved = time.Now()
	return true
}

// regrow doubles a lowered cap that is in the way, if it has stood long enough.
// Otherwise one passing shortage would leave the cache a single file for good.
func (p *filePool) regrow() {
	if p.taken >= p.current && p.current < p.limit && time.Since(p.moved) >= regrowInterval {
		p.current += min(p.current, p.limit-p.current)
		p.moved = time.Now()
	}
}

// placeResult is how one try for a place ended.
type placeResult uint8

const (
	placeTaken placeResult = iota
	poolClosed
	poolFull
	allowanceFull
)

// tryPlace takes a place if one is free. Its channel is closed when another try
// may succeed. othersBusy says that no pool had an idle file to give up.
func (p *filePool) tryPlace(othersBusy bool) (placeResult, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return poolClosed, p.changed
	}
	p.regrow()
	if p.taken >= p.current {
		return poolFull, p.changed
	}

	if othersBusy && p.taken == 0 {
		// A pool's first file never waits for another pool, whose storage may hang.
		p.share.overdraw()
	} else if !p.share.take() {
		return allowanceFull, p.changed
	}
	p.taken++
	return placeTaken, p.changed
}

// takePlace waits until one more file may be open, and closes an idle one if it must.
func (p *filePool) takePlace(ctx context.Context) error {
	p.waiting.Add(1)
	defer p.waiting.Add(-1)

	othersBusy := false
	for {
		result, changed := p.tryPlace(othersBusy)
		var freed bool
		switch result {
		case placeTaken:
			return nil
		case poolClosed:
			return fault.ErrClosed
		case poolFull:
			freed = p.closeIdle()
		case allowanceFull:
			freed = p.share.reclaim() // from any pool, this one included
		}
		if freed {
			continue
		}
		if result == allowanceFull && !othersBusy {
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

// release ends the read that acquired h.
func (p *filePool) release(h *handle) {
	// Nothing was written, so a failure to close takes nothing from a lookup.
	_ = p.unref(h)
}

// unref gives up a reference, and closes the file if that was the last.
func (p *filePool) unref(h *handle) error {
	if h.refs.Add(-1) == 0 {
		return p.closeHandle(h)
	}
	p.wake() // the file may be idle now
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

// wake makes the callers that wait for a place try again.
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
