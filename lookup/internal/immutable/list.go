// Package immutable has a list whose edits make new lists, which share most of
// their memory with the old. It lets a commit cost the same in any size of store.
package immutable

import (
	"iter"
	"slices"
)

const chunkItems = 64

// List is a sequence that never changes. The zero value is empty.
type List[T any] struct {
	chunks [][]T
	ends   []int // of each chunk, as a position
}

// Of returns a list of a copy of items.
func Of[T any](items ...T) List[T] { return List[T]{}.Splice(0, 0, items) }

// Len returns the number of items.
func (l List[T]) Len() int { return l.start(len(l.chunks)) }

// start returns the position of a chunk's first item. Past the last chunk, it is the length.
func (l List[T]) start(chunk int) int {
	if chunk == 0 {
		return 0
	}
	return l.ends[chunk-1]
}

// chunkOf returns the chunk of a position. Past the last item, it is the number of chunks.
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
		at := position
		for chunk := l.chunkOf(position); chunk < len(l.chunks); chunk++ {
			for _, item := range l.chunks[chunk][at-l.start(chunk):] {
				if !yield(at, item) {
					return
				}
				at++
			}
		}
	}
}

// All yields every item with its position.
func (l List[T]) All() iter.Seq2[int, T] { return l.From(0) }

// Slice returns a copy of the items from start up to end.
func (l List[T]) Slice(start, end int) []T { return l.appendTo(make([]T, 0, end-start), start, end) }

// appendTo appends the list's items from start up to end.
func (l List[T]) appendTo(dst []T, start, end int) []T {
	for chunk := l.chunkOf(start); start < end; chunk++ {
		first := l.start(chunk)
		stop := min(end, l.ends[chunk])
		dst = append(dst, l.chunks[chunk][start-first:stop-first]...)
		start = stop
	}
	return dst
}

// Splice returns a list in which insert stands in place of the items from start up to end.
func (l List[T]) Splice(start, end int, insert []T) List[T] {
	if start == end && len(insert) == 0 {
		return l
	}
	// The chunks of the items on either side are rewritten too, so that small chunks do not pile up.
	firstChunk := l.chunkOf(max(start-1, 0))
	endChunk := min(l.chunkOf(end)+1, len(l.chunks))
	from, to := l.start(firstChunk), l.start(endChunk)

	items := make([]T, 0, (start-from)+len(insert)+(to-end))
	items = l.appendTo(items, from, start)
	items = append(items, insert...)
	items = l.appendTo(items, end, to)
	return ofChunks(slices.Concat(l.chunks[:firstChunk], cut(items), l.chunks[endChunk:]))
}

// cut takes over items, and returns them in chunks.
func cut[T any](items []T) (chunks [][]T) {
	for chunk := range slices.Chunk(items, chunkItems) {
		if len(chunk) < len(items) {
			chunk = slices.Clone(chunk) // or one chunk would keep the others' items alive
		}
		chunks = append(chunks, chunk)
	}
	return chunks
}

func ofChunks[T any](chunks [][]T) List[T] {
	l := List[T]{chunks: chunks, ends: make([]int, len(chunks))}
	for i, chunk := range chunks {
		l.ends[i] = l.start(i) + len(chunk)
	}
	return l
}

// Append returns a list that has items at its end.
func (l List[T]) Append(items ...T) List[T] { return l.Splice(l.Len(), l.Len(), items) }
