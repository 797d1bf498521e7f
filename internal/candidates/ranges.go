package candidates

import (
	"bytes"
	"iter"
	"slices"
)

// ranges finds the files of a tier whose key range holds a key.
//
// The ends of all the ranges cut the key space into intervals, inside each of which
// the answer is the same. A binary tree stands over the intervals, and each file
// is listed at the O(log n) nodes that exactly make up its range, so the lists
// on the path from an interval to the root name each covering file once.
type ranges struct {
	bounds    bounds
	extents   []extent // by index
	intervals []intervalInfo
	nodes     []rangeNode // 1 is the root, and interval i is len(intervals)+i
	lists     []int32     // the nodes' indexes, end to end
	byStart   []int32     // the files that have keys, by their smallest
	deepest   int         // the most files that cover one interval
}

// extent is the intervals from first up to end. That of an empty file is zero.
type extent struct{ first, end int32 }

type intervalInfo struct {
	count   int32 // of the files that cover it
	node    int32 // the lowest on its path that has a list, or 0
	started int32 // how many files start in it or before it
}

type rangeNode struct {
	start, end int32 // of its list, which ascends, in lists
	up         int32 // the next node above that has a list, or 0
}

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
	r.intervals = make([]intervalInfo, len(r.bounds.keys)+1)
	r.buildTree()
	r.sortByStart()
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

// buildTree measures each node's list, places the lists, and then fills them.
func (r *ranges) buildTree() {
	leaves := len(r.intervals)
	lengths := make([]int32, 2*leaves)
	for _, e := range r.extents {
		for n := range nodesOf(e, leaves) {
			lengths[n]++
		}
	}

	r.nodes = make([]rangeNode, 2*leaves)
	onPath := make([]int32, 2*leaves) // how many files are listed at or above each node
	var listed int32
	for n := 1; n < len(r.nodes); n++ {
		parent := n / 2
		onPath[n] = onPath[parent] + lengths[n]
		r.nodes[n] = rangeNode{start: listed, end: listed, up: r.nearestList(parent, lengths)}
		listed += lengths[n]
	}
	for i := range r.intervals {
		n := leaves + i
		r.intervals[i] = intervalInfo{count: onPath[n], node: r.nearestList(n, lengths)}
		r.deepest = max(r.deepest, int(onPath[n]))
	}

	r.lists = make([]int32, listed)
	for index, e := range r.extents {
		for n := range nodesOf(e, leaves) {
			node := &r.nodes[n]
			r.lists[node.end] = int32(index)
			node.end++
		}
	}
}

// nearestList returns the lowest node that has a list, among n and those above it, or 0.
func (r *ranges) nearestList(n int, lengths []int32) int32 {
	if lengths[n] > 0 {
		return int32(n)
	}
	return r.nodes[n].up
}

// nodesOf yields the fewest nodes whose intervals are exactly an extent.
func nodesOf(e extent, leaves int) iter.Seq[int] {
	return func(yield func(int) bool) {
		left, right := leaves+int(e.first), leaves+int(e.end)
		for left < right {
			if left%2 == 1 && !yield(left) {
				return
			}
			if right%2 == 1 && !yield(right-1) {
				return
			}
			left = (left + 1) / 2
			right /= 2
		}
	}
}

// sortByStart is a counting sort, whose counts stay as each interval's started.
func (r *ranges) sortByStart() {
	for _, e := range r.extents {
		if e.first < e.end {
			r.intervals[e.first].started++
		}
	}
	var earlier int32
	for i := range r.intervals {
		here := r.intervals[i].started
		r.intervals[i].started = earlier
		earlier += here
	}

	r.byStart = make([]int32, earlier)
	for index, e := range r.extents {
		if e.first < e.end {
			interval := &r.intervals[e.first]
			r.byStart[interval.started] = int32(index)
			interval.started++
		}
	}
}

// count returns how many files cover an interval.
func (r *ranges) count(interval int) int { return int(r.intervals[interval].count) }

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
		for n := r.intervals[interval].node; n != 0; n = r.nodes[n].up {
			if !yield(r.lists[r.nodes[n].start:r.nodes[n].end]) {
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
	return r.byStart[r.intervals[intervals.first].started:r.intervals[intervals.end-1].started]
}
