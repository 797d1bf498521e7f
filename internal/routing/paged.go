package routing

import (
	"container/list"
	"context"
	"unsafe"
)

// paged is a filter that is read on demand. A page is two steps away: a slot for
// each stripe holds its directory, which has a slot for each of its pages.
type paged struct {
	Stored
	cache       *Cache
	directories []slot
	dropped     bool // guarded by Cache.mu
}

// Open returns a filter that reads its pages as probes need them. It does no
// I/O itself. The file must stay open while the filter is in use.
func (c *Cache) Open(s Stored) *Filter {
	p := &paged{Stored: s, cache: c, directories: make([]slot, len(s.Shape.extents))}
	f := newFilter(s.Shape)
	f.paged = p
	return f
}

// Drop takes a filter's pages out of its cache for good. Probes still give
// right answers. It does nothing to a loaded filter, and closes no file.
func (f *Filter) Drop() {
	p := f.paged
	if p == nil {
		return
	}
	p.cache.mu.Lock()
	defer p.cache.mu.Unlock()
	p.dropped = true
	for i := range p.directories {
		directory := p.directories[i].Load()
		if directory == nil {
			continue
		}
		for j := range directory.slots {
			if it := directory.slots[j].Load(); it != nil {
				p.cache.pages.remove(it)
			}
		}
		p.cache.directories.remove(directory)
	}
}

// peek returns a page if it is cached, and otherwise nil.
func (p *paged) peek(index uint64) *page {
	directory := touch(&p.directories[index/stripePages])
	if directory == nil {
		return nil
	}
	it := touch(&directory.slots[index%stripePages])
	if it == nil {
		return nil
	}
	return &it.page
}

// fetch returns a page, and reads it and its directory if they are not cached.
func (p *paged) fetch(ctx context.Context, index uint64) (*page, error) {
	stripe, place := index/stripePages, index%stripePages
	directory, err := p.get(ctx, nil, &p.directories[stripe], func() (*item, error) {
		return p.readDirectory(ctx, stripe)
	})
	if err != nil {
		return nil, err
	}

	it, err := p.get(ctx, directory, &directory.slots[place], func() (*item, error) {
		return p.readPage(ctx, index, directory.refs[place])
	})
	if err != nil {
		return nil, err
	}
	return &it.page, nil
}

// itemBytes is what the cache spends on an item besides its contents.
const itemBytes = int64(unsafe.Sizeof(item{}) + unsafe.Sizeof(list.Element{}))

func (p *paged) readDirectory(ctx context.Context, stripe uint64) (*item, error) {
	start := p.Shape.extents[stripe].pages
	size := directoryBytes(p.Shape.pagesOf(stripe))
	data, err := p.read(ctx, nil, start, start+int64(size))
	if err != nil {
		return nil, err
	}
	refs, err := p.parseDirectory(data, stripe)
	if err != nil {
		return nil, err
	}

	const perPage = int64(unsafe.Sizeof(pageRef{}) + unsafe.Sizeof(slot{}))
	return &item{refs: refs, slots: make([]slot, len(refs)), bytes: itemBytes + int64(len(refs))*perPage}, nil
}

func (p *paged) readPage(ctx context.Context, index uint64, ref pageRef) (*item, error) {
	start := p.Shape.pageOffset(index, ref)
	size := p.Shape.layout(index, uint64(ref.entries)).size()
	data, err := p.read(ctx, nil, start, start+int64(size))
	if err != nil {
		return nil, err
	}

	it := &item{bytes: itemBytes + int64(cap(data))}
	if err := p.parsePage(&it.page, data, index, ref); err != nil {
		return nil, err
	}
	return it, nil
}

// get returns a slot's item. If the slot is empty, one of the callers that need
// the item reads it for all. directory is the one that holds the slot, if any.
func (p *paged) get(ctx context.Context, directory *item, s *slot, read func() (*item, error)) (*item, error) {
	if it := touch(s); it != nil {
		return it, nil
	}

	shared := p.cache.join(s)
	defer p.cache.leave(s, shared)
	readOnce := func() error {
		if shared.result.Load() != nil {
			return nil
		}
		it, err := read()
		if err != nil {
			return err
		}
		it.slot = s
		if directory == nil {
			p.cache.admitDirectory(p, it)
		} else {
			p.cache.admitPage(p, directory, it)
		}
		shared.result.Store(it)
		return nil
	}

	// A turn ends without a result if the caller that was reading was cancelled.
	for shared.result.Load() == nil {
		if err := shared.Share(ctx, readOnce); err != nil {
			return nil, err
		}
	}
	return shared.result.Load(), nil
}
