package candidates

import "iter"

// rangeTree lists the files that cover each interval, and those that start in it.
//
// A binary tree stands over the intervals, and each file is listed at the O(log n)
// nodes that exactly make up its range. So the lists on the path from an interval to
// the root name each covering file once.
type rangeTree struct {
	nodes  []rangeNode // 1 is the root, and the intervals are the second half
	lists  []int32     // the nodes' indexes, end to end
	lowest []int32     // by interval: the lowest node on its path that has a list, or 0

	byStart []int32 // the files that have keys, by their smallest
	started []int32 // by interval: how many files start in it or before it
}

type rangeNode struct {
	start, end int32 // of its list, which ascends, in lists
	up         int32 // the next node above that has a list, or 0
}

// build measures each node's list, places the lists, and then fills them.
func (t *rangeTree) build(extents []extent, intervals int) {
	lengths := make([]int32, 2*intervals)
	for _, e := range extents {
		for n := range nodesOf(e, intervals) {
			lengths[n]++
		}
	}

	t.nodes = make([]rangeNode, 2*intervals)
	var listed int32
	for n := 1; n < len(t.nodes); n++ {
		t.nodes[n] = rangeNode{start: listed, end: listed, up: t.nearestList(n/2, lengths)}
		listed += lengths[n]
	}
	t.lowest = make([]int32, intervals)
	for i := range t.lowest {
		t.lowest[i] = t.nearestList(intervals+i, lengths)
	}

	t.lists = make([]int32, listed)
	for index, e := range extents {
		for n := range nodesOf(e, intervals) {
			node := &t.nodes[n]
			t.lists[node.end] = int32(index)
			node.end++
		}
	}
	t.sortByStart(extents, intervals)
}

// nearestList returns the lowest node that has a list, among n and those above it, or 0.
func (t *rangeTree) nearestList(n int, lengths []int32) int32 {
	if lengths[n] > 0 {
		return int32(n)
	}
	return t.nodes[n].up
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

// sortByStart is a counting sort, whose counts stay as started.
func (t *rangeTree) sortByStart(extents []extent, intervals int) {
	t.started = make([]int32, intervals)
	for _, e := range extents {
		if e.first < e.end {
			t.started[e.first]++
		}
	}
	var earlier int32
	for i, here := range t.started {
		t.started[i] = earlier
		earlier += here
	}

	t.byStart = make([]int32, earlier)
	for index, e := range extents {
		if e.first < e.end {
			t.byStart[t.started[e.first]] = int32(index)
			t.started[e.first]++
		}
	}
}
