package routing

import (
	"container/list"
	"context"
	"unsafe"
)

// paged is a filter that is read on demand.
type paged struct {
	Stored
	cache       *Cache
	directories []slot
	dropped     bool // guarded by Cache.mu
}

// Open returns a filter that reads its pages as probes need them. It does no
// I/O itself. The file must stay open while the filter is in use.
func (c *Cache) Open(s Stored) *Filter {
	return &Filter{salt: s.Shape.salt, shape: s.Shape, paged: &paged{Stored: s, cache: c, directories: make([]slot, len(s.Shape.extents))}}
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

func (p *paged) peek(index uint64) *page {
	if directory := touch(&p.directories[index/stripePages]); directory != nil {
		if it := touch(&directory.slots[index%stripePages]); it != nil {
			return &it.page
		}
	}
	return nil
}

func (p *paged) fetch(ctx context.Context, index uint64) (*page, error) {
	stripe := index / stripePages
	start := p.Shape.extents[stripe].pages
	directory, err := p.get(ctx, nil, &p.directories[stripe], func(it *item) error {
		data, err := p.read(ctx, nil, start, start+int64(directoryBytes(p.Shape.pagesOf(stripe))))
		if err == nil {
			it.refs, err = p.parseDirectory(data, stripe)
		}
		it.slots = make([]slot, len(it.refs))
		it.bytes = int64(len(it.refs)) * int64(unsafe.Sizeof(pageRef{})+unsafe.Sizeof(slot{}))
		return err
	})
	if err != nil {
		return nil, err
	}
	it, err := p.get(ctx, directory, &directory.slots[index%stripePages], func(it *item) error {
		ref := directory.refs[index%stripePages]
		from := start + int64(ref.offset)
		data, err := p.read(ctx, nil, from, from+int64(p.Shape.layout(index, uint64(ref.entries)).size()))
		if err != nil {
			return err
		}
		it.bytes = int64(cap(data))
		return p.parsePage(&it.page, data, index, ref)
	})
	if err != nil {
		return nil, err
	}
	return &it.page, nil
}

// get returns a slot's item, which one of the callers that need it reads.
func (p *paged) get(ctx context.Context, directory *item, s *slot, read func(*item) error) (*item, error) {
	if it := touch(s); it != nil {
		return it, nil
	}
	l := p.cache.join(s)
	defer p.cache.leave(s, l)
	for l.result.Load() == nil {
		err := l.Share(ctx, func() error {
			if l.result.Load() != nil {
				return nil
			}
			it := &item{slot: s}
			if err := read(it); err != nil {
				return err
			}
			it.bytes += int64(unsafe.Sizeof(item{}) + unsafe.Sizeof(list.Element{}))
			p.cache.admit(p, directory, it)
			l.result.Store(it)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return l.result.Load(), nil
}
