// Package immutable has a list whose edits make new lists, which share most of
// their memory with the old. It lets a commit cost the same in any size of store.
package immutable

import (
	"iter"
	"slices"
)

const chunkItems = 128

// List is a sequence that never changes. The zero value is empty.
type List[T any] struct {
	chunks [][]T
	ends   []int // of each chunk, as a position
}

// Of returns a list of a copy of items.
func Of[T any](items ...T) List[T] { return List[T]{}.Splice(0, 0, items) }

// Len returns the number of items.
func (l List[T]) Len() int { return l.start(len(l.chunks)) }

func (l List[T]) start(chunk int) int {
	if chunk == 0 {
		return 0
	}
	return l.ends[chunk-1]
}

func (l List[T]) chunkOf(position int) int {
	chunk, _ := slices.BinarySearch(l.ends, position+1)
	return chunk
}

// At returns the item at a position.
func (l List[T]) At(position int) T {
	chunk := l.chunkOf(position)
	return l.chunks[chunk][position-l.start(chunk)]
}

// From yields the items from a position on, each with its position.
func (l List[T]) From(position int) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for at, chunk := position, l.chunkOf(position); chunk < len(l.chunks); chunk++ {
			for _, item := range l.chunks[chunk][at-l.start(chunk):] {
				if !yield(at, item) {
					return
				}
				at++
			}
		}
	}
}

// All is From(0).
func (l List[T]) All() iter.Seq2[int, T] { return l.From(0) }

// Slice returns a copy of the items from start up to end.
func (l List[T]) Slice(start, end int) []T { return l.appendTo(make([]T, 0, end-start), start, end) }

func (l List[T]) appendTo(items []T, start, end int) []T {
	for chunk := l.chunkOf(start); start < end; start, chunk = l.ends[chunk], chunk+1 {
		first := l.start(chunk)
		items = append(items, l.chunks[chunk][start-first:min(end, l.ends[chunk])-first]...)
	}
	return items
}

// Splice returns a list in which insert stands in place of the items from start up to end.
func (l List[T]) Splice(start, end int, insert []T) List[T] {
	if start == end && len(insert) == 0 {
		return l
	}
	// The chunk before is rewritten too, so that small chunks do not pile up.
	first, last := l.chunkOf(max(start-1, 0)), min(l.chunkOf(end)+1, len(l.chunks))
	items := make([]T, 0, l.start(last)-l.start(first)-(end-start)+len(insert))
	items = l.appendTo(append(l.appendTo(items, l.start(first), start), insert...), end, l.start(last))
	next := List[T]{chunks: slices.Clip(l.chunks[:first])}
	for chunk := range slices.Chunk(items, chunkItems) {
		if len(chunk) < len(items) {
			chunk = slices.Clone(chunk) // or one chunk would keep the others' items alive
		}
		next.chunks = append(next.chunks, chunk)
	}
	next.chunks = append(next.chunks, l.chunks[last:]...)
	next.ends = make([]int, len(next.chunks))
	for i, chunk := range next.chunks {
		next.ends[i] = next.start(i) + len(chunk)
	}
	return next
}

// Append returns a list that has items at its end.
func (l List[T]) Append(items ...T) List[T] { return l.Splice(l.Len(), l.Len(), items) }
