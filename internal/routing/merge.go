package routing

import (
	"cmp"
	"slices"
)

// Sources are merged in a tree of pairs, built as a Huffman code is: the two
// smallest become one, until one is left. So the entries of a large source are
// compared once, however many small ones there are, and every step is a loop
// over two slices with no heap and no branch on the hashes. Nothing is read
// until the root is asked for a batch.

// mergeAll returns one source with the entries of all. It overwrites the slice.
func mergeAll(sources []source) source {
	if len(sources) == 0 {
		return source{next: func() ([]entry, error) { return nil, nil }}
	}

	bySize := func(a, b source) int { return cmp.Compare(a.entries, b.entries) }
	slices.SortStableFunc(sources, bySize)
	for len(sources) > 1 {
		both := mergeTwo(sources[1], sources[0])

		// The sources that are smaller than the pair move down to make room for it.
		others := sources[2:]
		smaller, _ := slices.BinarySearchFunc(others, both, bySize)
		sources = sources[1:]
		copy(sources, others[:smaller])
		sources[smaller] = both
	}
	return sources[0]
}

func mergeTwo(large, small source) source {
	entries := large.entries + small.entries
	p := &pair{
		a:      cursor{next: large.next},
		b:      cursor{next: small.next},
		buffer: make([]entry, min(entries+1, batchEntries)),
	}
	return source{next: p.next, entries: entries}
}

// A pair is two sources that are being merged.
type pair struct {
	a, b   cursor
	buffer []entry
}

func (p *pair) next() ([]entry, error) {
	if err := p.a.fill(); err != nil {
		return nil, err
	}
	if err := p.b.fill(); err != nil {
		return nil, err
	}
	if p.a.ended {
		return p.b.takeAll(), nil
	}
	if p.b.ended {
		return p.a.takeAll(), nil
	}

	fromA, fromB := kernel.interleave(p.buffer, p.a.batch, p.b.batch)
	p.a.batch = p.a.batch[fromA:]
	p.b.batch = p.b.batch[fromB:]
	return p.buffer[:fromA+fromB], nil
}

// A cursor is a place in a source.
type cursor struct {
	next  nextBatch
	batch []entry // what is left of the latest
	ended bool
}

// fill fetches another batch if the latest is used up.
func (c *cursor) fill() error {
	if len(c.batch) > 0 || c.ended {
		return nil
	}
	batch, err := c.next()
	if err != nil {
		return err
	}
	c.batch = batch
	c.ended = len(batch) == 0
	return nil
}

// takeAll returns what is left of the latest batch, and moves past it.
func (c *cursor) takeAll() []entry {
	batch := c.batch
	c.batch = nil
	return batch
}

// interleaveGo merges a and b until either ends or dst is full, and returns how
// many it took of each. It takes no branch on the hashes.
func interleaveGo(dst, a, b []entry) (i, j int) {
	for i < len(a) && j < len(b) && i+j < len(dst) {
		x, y := a[i], b[j]
		takeB := 0
		if y.hash < x.hash {
			takeB = 1
		}
		mask := -uint64(takeB)
		dst[i+j] = entry{
			hash:   x.hash ^ (x.hash^y.hash)&mask,
			member: x.member ^ (x.member^y.member)&mask,
		}
		i += 1 - takeB
		j += takeB
	}
	return i, j
}
