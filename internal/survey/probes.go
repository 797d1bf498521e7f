package survey

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/filter"
)

// probes are the keys that an experiment tries: distinct, in order, and each with its hash.
type probes struct {
	keys   [][]byte
	hashes []uint64
}

func newProbes(keys [][]byte) probes {
	p := probes{keys: sortedSet(keys)}
	p.hashes = make([]uint64, len(p.keys))
	for i, key := range p.keys {
		p.hashes[i] = filter.Hash(key)
	}
	return p
}

// tryFilter asks f's own filter about every key. It returns how many pass, and
// for how many of them a lookup that goes by that filter would read the file.
func (p probes) tryFilter(f File) (passed, reads uint64) {
	first, end := f.reach().locate(p.keys)
	before := p.countPassed(f, 0, first)
	inside := p.countPassed(f, first, end)
	after := p.countPassed(f, end, len(p.keys))

	reads = inside
	if f.Bypassed {
		reads = uint64(end - first)
	}
	return before + inside + after, reads
}

// countPassed returns how many of keys[first:end] pass f's own filter.
func (p probes) countPassed(f File, first, end int) uint64 {
	if f.MayContain == nil {
		return uint64(end - first)
	}
	var passed uint64
	for i := first; i < end; i++ {
		if f.MayContain(p.keys[i], p.hashes[i]) {
			passed++
		}
	}
	return passed
}

// tryRouter returns the number of reads that a router sends the keys to.
func (p probes) tryRouter(router Router, files []File) uint64 {
	var reads uint64
	var key []byte
	visit := func(file int) {
		if files[file].Routed && files[file].Contains(key) {
			reads++
		}
	}
	for i := range p.keys {
		key = p.keys[i]
		router(p.hashes[i], visit)
	}
	return reads
}

// markPresent sets present[i] if f holds keys[i]. It opens the file only if
// its filter passes some key.
func (p probes) markPresent(ctx context.Context, f File, present []atomic.Bool) error {
	mayHold := func(i int) bool { return f.MayContain == nil || f.MayContain(p.keys[i], p.hashes[i]) }
	first, end := f.locate(p.keys)
	for first < end && !mayHold(first) {
		first++
	}
	if first == end {
		return nil
	}

	stored, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()

	// Keys ascend, so one seek resolves all of them up to where it landed.
	var landed []byte
	for i := first; i < end; i++ {
		if !mayHold(i) {
			continue
		}
		if i == first || bytes.Compare(p.keys[i], landed) > 0 {
			next, ok, err := stored.Ceiling(p.keys[i])
			if err != nil || !ok {
				return err
			}
			landed = next
		}
		if bytes.Equal(p.keys[i], landed) {
			present[i].Store(true)
		}
	}
	return nil
}
