package lookup

import (
	"iter"
	"slices"
)

// ranges finds the segments whose key range holds a key.
//
// The ends of all the ranges cut the key space into cells, inside each of which
// the answer is the same. A binary tree stands over the cells, and each segment
// is listed at the O(log S) nodes that exactly make up its range, so the lists
// on the path from a cell to the root name each covering segment once.
type ranges struct {
	bounds    bounds
	spans     []span // by position
	cells     []cellInfo
	nodes     []rangeNode // 1 is the root; cell c is len(cells)+c
	positions []int32
	deepest   int // the most segments that cover one cell
}

// span is the cells from first up to end.
type span struct{ first, end int32 }

type cellInfo struct {
	count int32 // of covering segments
	node  int32 // the lowest on its path that has a list, or 0
}

type rangeNode struct {
	start, end int32 // its list in positions, ascending
	up         int32 // the next node above that has a list, or 0
}

func newRanges(sources []*source) ranges {
	r := ranges{spans: make([]span, len(sources))}
	ends := make([][]byte, len(sources))
	keys := make([][]byte, 0, 2*len(sources))
	for i, src := range sources {
		if !src.empty {
			ends[i] = append(slices.Clip(src.largest), 0) // the very next key
			keys = append(keys, src.smallest, ends[i])
		}
	}
	r.bounds = newBounds(keys)
	for i, src := range sources {
		if !src.empty {
			r.spans[i] = span{int32(r.bounds.cell(src.smallest)), int32(r.bounds.cell(ends[i]))}
		}
	}
	r.cells = make([]cellInfo, len(r.bounds.keys)+1)
	r.buildTree()
	return r
}

func (r *ranges) buildTree() {
	r.nodes = make([]rangeNode, 2*len(r.cells))
	for _, s := range r.spans {
		for node := range r.nodesOf(s) {
			node.end++
		}
	}
	var total int32
	counts := make([]int32, len(r.nodes)) // of segments listed at or above each node
	for i := int32(1); int(i) < len(r.nodes); i++ {
		node, length := &r.nodes[i], r.nodes[i].end
		counts[i] = counts[i/2] + length
		node.up = r.nodes[i/2].up
		if counts[i/2] > counts[i/4] {
			node.up = i / 2
		}
		if cell := int(i) - len(r.cells); cell >= 0 {
			r.cells[cell] = cellInfo{counts[i], node.up}
			r.deepest = max(r.deepest, int(counts[i]))
			if length > 0 {
				r.cells[cell].node = i
			}
		}
		node.start, node.end = total, total
		total += length
	}
	r.positions = make([]int32, total)
	for at, s := range r.spans {
		for node := range r.nodesOf(s) {
			r.positions[node.end] = int32(at)
			node.end++
		}
	}
}

// nodesOf yields the fewest nodes whose cells are exactly the span.
func (r *ranges) nodesOf(s span) iter.Seq[*rangeNode] {
	return func(yield func(*rangeNode) bool) {
		left, right := len(r.cells)+int(s.first), len(r.cells)+int(s.end)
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

func (r *ranges) count(cell int) int { return int(r.cells[cell].count) }

func (r *ranges) covers(position int32, cell int) bool {
	s := r.spans[position]
	return int(s.first) <= cell && cell < int(s.end)
}

// covering yields the positions of the segments that cover the cell, as
// several ascending lists.
func (r *ranges) covering(cell int) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for i := r.cells[cell].node; i != 0; i = r.nodes[i].up {
			if !yield(r.positions[r.nodes[i].start:r.nodes[i].end]) {
				return
			}
		}
	}
}

// countFrom counts the covering segments from a position on.
func (r *ranges) countFrom(cell int, position int32) (n int) {
	if position == 0 {
		return r.count(cell)
	}
	if r.count(cell) == len(r.spans) {
		return len(r.spans) - int(position)
	}
	for positions := range r.covering(cell) {
		older, _ := slices.BinarySearch(positions, position)
		n += len(positions) - older
	}
	return n
}
