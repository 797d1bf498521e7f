//go:build !amd64 || purego

package slab

func (s *wideSlab) and(matches *row, x uint64) bool { return s.andGo(matches, x) }

// prefetchRows does nothing: Go has no load that does not wait.
func prefetchRows(*slab, uint64, int) {}

func transpose(t *tile) { transposeGo(t) }
