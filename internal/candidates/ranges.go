package candidates

import (
	"bytes"
	"iter"
	"slices"
	"sync"
)

// ranges finds the files of a tier whose key range holds a key.
//
// The ends of all the ranges cut the key space into intervals, inside each of which
// the answer is the same.
type ranges struct {
	bounds  bounds
	extents []extent // by index
	counts  []int32  // by interval: how many files cover it
	deepest int      // the highest of those

	// A get among routed files seldom needs the tree, so opening a store does not build it.
	buildTree sync.Once
	lazyTree  rangeTree
}

// extent is the intervals from first up to end. That of an empty file is zero.
type extent struct{ first, end int32 }

func newRanges(files []File) *ranges {
	r := &ranges{extents: make([]extent, len(files))}
	var intervals []int32
	r.bounds, intervals = newBounds(endsOf(files))
	for i := range files {
		if !files[i].Empty {
			r.extents[i] = extent{first: intervals[0], end: intervals[1]}
			intervals = intervals[2:]
		}
	}
	r.countCovering()
	return r
}

// endsOf returns two keys for each file that has any: its smallest, and the very next
// key after its largest.
func endsOf(files []File) [][]byte {
	nextKeysBytes := 0
	for i := range files {
		nextKeysBytes += len(files[i].Largest) + 1
	}
	nextKeys := make([]byte, 0, nextKeysBytes)

	ends := make([][]byte, 0, 2*len(files))
	for i := range files {
		f := &files[i]
		if f.Empty {
			continue
		}
		start := len(nextKeys)
		nextKeys = append(nextKeys, f.Largest...)
		nextKeys = append(nextKeys, 0)
		ends = append(ends, f.Smallest, nextKeys[start:])
	}
	return ends
}

// countCovering notes how the count changes at each interval, and then sums the changes.
func (r *ranges) countCovering() {
	r.counts = make([]int32, len(r.bounds.keys)+1)
	for _, e := range r.extents {
		r.counts[e.first]++
		r.counts[e.end]--
	}
	for i := 1; i < len(r.counts); i++ {
		r.counts[i] += r.counts[i-1]
	}
	r.deepest = int(slices.Max(r.counts))
}

// tree returns the tree, which the first call builds.
func (r *ranges) tree() *rangeTree {
	r.buildTree.Do(func() { r.lazyTree.build(r.extents, len(r.counts)) })
	return &r.lazyTree
}

// count returns how many files cover an interval.
func (r *ranges) count(interval int) int { return int(r.counts[interval]) }

// countFrom returns how many files cover an interval, from an index on.
func (r *ranges) countFrom(interval int, index int32) int {
	if index == 0 {
		return r.count(interval)
	}
	if r.count(interval) == len(r.extents) {
		return len(r.extents) - int(index)
	}
	n := 0
	for indexes := range r.covering(interval) {
		older, _ := slices.BinarySearch(indexes, index)
		n += len(indexes) - older
	}
	return n
}

// covering yields the files that cover an interval, as several ascending lists.
func (r *ranges) covering(interval int) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		t := r.tree()
		for n := t.lowest[interval]; n != 0; n = t.nodes[n].up {
			if !yield(t.lists[t.nodes[n].start:t.nodes[n].end]) {
				return
			}
		}
	}
}

func (r *ranges) covers(index int32, interval int) bool {
	e := r.extents[index]
	return int(e.first) <= interval && interval < int(e.end)
}

// intervalsOf returns the intervals of the keys from start up to end, which is above
// start or is nil for none.
func (r *ranges) intervalsOf(start, end []byte) extent {
	last := len(r.bounds.keys)
	if end != nil {
		last = r.bounds.interval(end)
		if last > 0 && bytes.Equal(r.bounds.keys[last-1], end) {
			last-- // end itself begins an interval
		}
	}
	return extent{first: int32(r.bounds.interval(start)), end: int32(last + 1)}
}

// meets reports whether a file covers any of some intervals.
func (r *ranges) meets(index int32, intervals extent) bool {
	e := r.extents[index]
	return e.first < intervals.end && intervals.first < e.end
}

// startingIn returns the files that meet some intervals but do not cover the first.
func (r *ranges) startingIn(intervals extent) []int32 {
	t := r.tree()
	return t.byStart[t.started[intervals.first]:t.started[intervals.end-1]]
}
