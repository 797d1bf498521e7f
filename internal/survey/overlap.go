package survey

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"unicode/utf8"
)

// Spread models where a set of files keeps its keys, taking those of each file
// to lie evenly over its range.
type Spread struct {
	points []point
	below  []float64 // the weight before each point, and then of all
}

type point struct {
	key    []byte
	weight float64
}

// NewSpread lets a few evenly spaced keys stand for those of each range.
func NewSpread(ranges []Range) Spread {
	const pointsInAll, fewestPerRange, mostPerRange = 8192, 4, 256
	perRange := pointsInAll / max(len(ranges), 1)
	perRange = min(max(perRange, fewestPerRange), mostPerRange)

	var points []point
	for _, r := range ranges {
		if r.Keys == 0 {
			continue
		}
		for i := range perRange {
			fraction := (float64(i) + 0.5) / float64(perRange)
			points = append(points, point{key: r.interpolate(fraction), weight: float64(r.Keys)})
		}
	}
	slices.SortFunc(points, func(a, b point) int { return bytes.Compare(a.key, b.key) })

	below := make([]float64, len(points)+1)
	for i, p := range points {
		below[i+1] = below[i] + p.weight
	}
	return Spread{points: points, below: below}
}

// Place returns the shares of all keys that lie before r, and up to its end.
func (s Spread) Place(r Range) (from, to float64) {
	first := sort.Search(len(s.points), func(i int) bool { return bytes.Compare(s.points[i].key, r.Smallest) >= 0 })
	end := sort.Search(len(s.points), func(i int) bool { return bytes.Compare(s.points[i].key, r.Largest) > 0 })
	total := max(s.below[len(s.points)], 1)
	return s.below[first] / total, s.below[end] / total
}

// exposure estimates the share of misses that fall in each range, if misses
// are spread like the stored keys. The shares add up to the number of filters
// that a miss probes.
func (s Spread) exposure(ranges []Range) []float64 {
	shares := make([]float64, len(ranges))
	for i, r := range ranges {
		if r.hasRoom() {
			from, to := s.Place(r)
			shares[i] = to - from
		}
	}
	return shares
}

// interpolate returns the key a fraction of the way through the range, reading
// the bytes after the ends' common prefix as a number.
func (r Range) interpolate(fraction float64) []byte {
	shared := commonPrefix(r.Smallest, r.Largest)
	number := func(key []byte) uint64 {
		var word [8]byte
		copy(word[:], key[shared:])
		return binary.BigEndian.Uint64(word[:])
	}
	low := number(r.Smallest)
	high := number(r.Largest)

	// In text, a few accented words would stretch the range over the hundred
	// byte values that lie between them and the many plain ones.
	const firstByteShift = 56
	startsPlain := low>>firstByteShift < 'z'
	endsAccented := high>>firstByteShift >= 0xc0
	if startsPlain && endsAccented && utf8.Valid(r.Smallest) && utf8.Valid(r.Largest) {
		high = ('z' + 1) << firstByteShift
	}

	prefix := slices.Clone(r.Smallest[:shared])
	key := binary.BigEndian.AppendUint64(prefix, low+uint64(fraction*float64(high-low)))
	if !r.Contains(key) {
		return r.Smallest
	}
	return key
}

// Peak returns the greatest sum of weights, one for each range, over the ranges
// that one absent key can fall in. It assumes nothing about where misses fall.
func Peak(ranges []Range, weight func(i int) float64) float64 {
	type edge struct {
		key    []byte
		change float64
	}
	var edges []edge
	for i, r := range ranges {
		if r.hasRoom() {
			edges = append(edges, edge{r.Smallest, weight(i)}, edge{r.Largest, -weight(i)})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return bytes.Compare(a.key, b.key) })

	var sum, peak float64
	for i, e := range edges {
		sum += e.change
		// An end of a range is a stored key, so only the gaps between ends count.
		if i+1 < len(edges) && !bytes.Equal(e.key, edges[i+1].key) {
			peak = max(peak, sum)
		}
	}
	return peak
}

// maxOverlap returns the most ranges that one absent key can fall in.
func maxOverlap(ranges []Range) int { return int(Peak(ranges, func(int) float64 { return 1 })) }
