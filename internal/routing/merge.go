package routing

import (
	"cmp"
	"context"
	"slices"
)

const (
	// batchEntries is about how many entries a source gives at once.
	batchEntries = 1024
	// handoverEntries is how many pass from one core to the other at once.
	handoverEntries = 16 << 10
)

// A source gives entries in the order of their hashes, a batch at a time, and
// empty batches at the end. The caller may change a batch until its next call.
type source func() ([]entry, error)

// sized is a source and how many entries it has.
type sized struct {
	next    source
	entries uint64
}

// mergeAll merges the two smallest sources until one is left. So the entries of
// a large source are compared once, however many small ones there are.
func mergeAll(sources []sized) sized {
	if len(sources) == 0 {
		return sized{next: func() ([]entry, error) { return nil, nil }}
	}
	bySize := func(a, b sized) int { return cmp.Compare(a.entries, b.entries) }
	slices.SortStableFunc(sources, bySize)
	for len(sources) > 1 {
		both := mergeTwo(sources[1], sources[0])
		at, _ := slices.BinarySearchFunc(sources[2:], both, bySize)
		copy(sources[1:], sources[2:2+at])
		sources[1+at], sources = both, sources[1:]
	}
	return sources[0]
}

func mergeTwo(large, small sized) sized {
	entries := large.entries + small.entries
	buffer := make([]entry, min(entries+1, batchEntries))
	var a, b []entry
	var aEnded, bEnded bool
	next := func() (batch []entry, err error) {
		if len(a) == 0 && !aEnded {
			if a, err = large.next(); err != nil {
				return nil, err
			}
			aEnded = len(a) == 0
		}
		if len(b) == 0 && !bEnded {
			if b, err = small.next(); err != nil {
				return nil, err
			}
			bEnded = len(b) == 0
		}
		switch {
		case aEnded:
			batch, b = b, nil
		case bEnded:
			batch, a = a, nil
		default:
			i, j := kernel.interleave(buffer, a, b)
			batch, a, b = buffer[:i+j], a[i:], b[j:]
		}
		return batch, nil
	}
	return sized{next, entries}
}

// interleaveGo merges a and b until either ends or dst is full, and returns how
// many it took of each. It takes no branch on the hashes.
func interleaveGo(dst, a, b []entry) (i, j int) {
	for i < len(a) && j < len(b) && i+j < len(dst) {
		x, y, step := a[i], b[j], 0
		if y.hash < x.hash {
			step = 1
		}
		mask := -uint64(step)
		dst[i+j] = entry{x.hash ^ (x.hash^y.hash)&mask, x.member ^ (x.member^y.member)&mask}
		i, j = i+1-step, j+step
	}
	return i, j
}

// gather appends batches until dst has n entries or the source ends.
func gather(dst []entry, next source, n int) ([]entry, error) {
	for len(dst) < n {
		batch, err := next()
		if err != nil || len(batch) == 0 {
			return dst, err
		}
		dst = append(dst, batch...)
	}
	return dst, nil
}

// readAhead runs a source on another goroutine. Once ctx has ended, wait returns
// when that goroutine has.
func readAhead(ctx context.Context, next source) (ahead source, wait func()) {
	const buffers = 4
	free, full := make(chan []entry, buffers), make(chan []entry, buffers)
	for range buffers {
		free <- batchBuffers.get()
	}
	var failure error // set before full is closed
	go func() {
		defer close(full)
		for failure == nil {
			select {
			case <-ctx.Done():
				failure = ctx.Err()
			case batch := <-free:
				if batch, failure = gather(batch[:0], next, handoverEntries); len(batch) == 0 {
					return
				}
				full <- batch
			}
		}
	}()
	var held []entry
	ahead = func() ([]entry, error) {
		if held != nil {
			free <- held
		}
		if held = <-full; held == nil {
			return nil, failure
		}
		return held, nil
	}
	wait = func() {
		for batch := range full {
			batchBuffers.put(batch)
		}
		for len(free) > 0 {
			batchBuffers.put(<-free)
		}
	}
	return ahead, wait
}
