package candidates

import (
	"bytes"
	"iter"
	"slices"
)

// ranges finds the members whose key range holds a key.
//
// The ends of all the ranges cut the key space into intervals, inside each of which
// the answer is the same. A binary tree stands over the intervals, and each member
// is listed at the O(log S) nodes that exactly make up its range, so the lists
// on the path from an interval to the root name each covering member once.
type ranges struct {
	bounds    bounds
	extents   []extent // by position
	intervals []intervalInfo
	nodes     []rangeNode // 1 is the root; interval c is len(intervals)+c
	positions []int32
	byStart   []int32 // the members that have keys, by their smallest
	deepest   int     // the most members that cover one interval
}

// extent is the intervals from first up to end.
type extent struct{ first, end int32 }

type intervalInfo struct {
	count   int32 // of covering members
	node    int32 // the lowest on its path that has a list, or 0
	started int32 // members that start in it or before it
}

type rangeNode struct {
	start, end int32 // its list in positions, ascending
	up         int32 // the next node above that has a list, or 0
}

func newRanges(members []Member) *ranges {
	r := &ranges{extents: make([]extent, len(members))}
	keys, endBytes := make([][]byte, 0, 2*len(members)), 0
	for i := range members {
		endBytes += len(members[i].Largest) + 1
	}
	room := make([]byte, 0, endBytes)
	for i := range members {
		if m := &members[i]; !m.Empty {
			end := append(append(room, m.Largest...), 0) // the very next key
			keys, room = append(keys, m.Smallest, end), end[len(end):]
		}
	}
	var intervals []int32
	r.bounds, intervals = newBounds(keys)
	for i := range members {
		if !members[i].Empty {
			r.extents[i], intervals = extent{intervals[0], intervals[1]}, intervals[2:]
		}
	}
	r.intervals = make([]intervalInfo, len(r.bounds.keys)+1)
	r.buildTree()
	r.sortByStart()
	return r
}

func (r *ranges) buildTree() {
	r.nodes = make([]rangeNode, 2*len(r.intervals))
	for _, s := range r.extents {
		for node := range r.nodesOf(s) {
			node.end++
		}
	}
	var total int32
	counts := make([]int32, len(r.nodes)) // of members listed at or above each node
	for i := int32(1); int(i) < len(r.nodes); i++ {
		node, length := &r.nodes[i], r.nodes[i].end
		counts[i] = counts[i/2] + length
		node.up = r.nodes[i/2].up
		if counts[i/2] > counts[i/4] {
			node.up = i / 2
		}
		if interval := int(i) - len(r.intervals); interval >= 0 {
			r.intervals[interval] = intervalInfo{count: counts[i], node: node.up}
			r.deepest = max(r.deepest, int(counts[i]))
			if length > 0 {
				r.intervals[interval].node = i
			}
		}
		node.start, node.end = total, total
		total += length
	}
	r.positions = make([]int32, total)
	for at, s := range r.extents {
		for node := range r.nodesOf(s) {
			r.positions[node.end] = int32(at)
			node.end++
		}
	}
}

func (r *ranges) sortByStart() {
	for _, e := range r.extents {
		if e.first < e.end {
			r.intervals[e.first].started++
		}
	}
	var total int32
	for i := range r.intervals {
		r.intervals[i].started, total = total, total+r.intervals[i].started
	}
	r.byStart = make([]int32, total)
	for member, e := range r.extents {
		if e.first < e.end {
			r.byStart[r.intervals[e.first].started] = int32(member)
			r.intervals[e.first].started++
		}
	}
}

// nodesOf yields the fewest nodes whose intervals are exactly the extent.
func (r *ranges) nodesOf(s extent) iter.Seq[*rangeNode] {
	return func(yield func(*rangeNode) bool) {
		left, right := len(r.intervals)+int(s.first), len(r.intervals)+int(s.end)
		for ; left < right; left, right = (left+1)/2, right/2 {
			if left%2 == 1 && !yield(&r.nodes[left]) {
				return
			}
			if right%2 == 1 && !yield(&r.nodes[right-1]) {
				return
			}
		}
	}
}

func (r *ranges) count(interval int) int { return int(r.intervals[interval].count) }

func (r *ranges) covers(position int32, interval int) bool {
	return r.meets(position, interval, interval)
}

// intervalsOf returns the first and the last interval of the keys from start up
// to end, which is above start or is nil for none.
func (r *ranges) intervalsOf(start, end []byte) (first, last int) {
	if last = len(r.bounds.keys); end != nil {
		if last = r.bounds.interval(end); last > 0 && bytes.Equal(r.bounds.keys[last-1], end) {
			last--
		}
	}
	return r.bounds.interval(start), last
}

// meets reports whether a member covers any of the intervals from first to last.
func (r *ranges) meets(position int32, first, last int) bool {
	e := r.extents[position]
	return int(e.first) <= last && first < int(e.end)
}

// startingIn returns the members that meet those intervals but do not cover the first.
func (r *ranges) startingIn(first, last int) []int32 {
	return r.byStart[r.intervals[first].started:r.intervals[last].started]
}

// covering yields the positions of the members that cover the interval, as
// several ascending lists.
func (r *ranges) covering(interval int) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for i := r.intervals[interval].node; i != 0; i = r.nodes[i].up {
			if !yield(r.positions[r.nodes[i].start:r.nodes[i].end]) {
				return
			}
		}
	}
}

// countFrom counts the covering members from a position on.
func (r *ranges) countFrom(interval int, position int32) (n int) {
	if position == 0 {
		return r.count(interval)
	}
	if r.count(interval) == len(r.extents) {
		return len(r.extents) - int(position)
	}
	for positions := range r.covering(interval) {
		older, _ := slices.BinarySearch(positions, position)
		n += len(positions) - older
	}
	return n
}
