//go:build !purego

package slab

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2

func (s *wideSlab) and(matches *row, x uint64) bool {
	strideBytes := s.strideBits / 8
	switch {
	case !hasAVX2:
		return s.andGo(matches, x)
	case strideBytes < 32:
		return andShortRowsAVX2(&s.rows[0], s.bits, strideBytes, x, s.eagerRows, s.hashes, &s.live[0], &matches[0])
	default:
		return andLongRowsAVX2(&s.rows[0], s.bits, strideBytes, x, s.eagerRows, s.hashes, &s.live[0], &matches[0])
	}
}

func prefetchRows(s *slab, x uint64, n int) {
	prefetchRowsAMD64(&s.rows[0], s.bits, s.strideBits, x, n)
}

func transpose(t *tile) {
	if hasAVX2 {
		transposeAVX2(&t[0][0])
	} else {
		transposeGo(t)
	}
}
