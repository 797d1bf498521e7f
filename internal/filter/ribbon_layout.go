package filter

import "math"

// ribbonLayout is a body without its groups.
type ribbonLayout struct {
	spans      []uint64 // of the bumping layers, in units
	codes      []byte   // of the buckets' cuts, four to a byte
	lastGroups uint64   // starts in the last layer, in groups
	seed       uint8    // of the last layer
	columns    uint64
	narrow     uint64 // how many of the first groups are a column short
}

func (l *ribbonLayout) buckets() (n uint64) {
	for _, span := range l.spans {
		n += span / bucketUnits
	}
	return n
}

// groups counts one more than there are starts for, which the last ones spill into.
func (l *ribbonLayout) groups() uint64 { return 2*l.buckets() + l.lastGroups + 1 }

// groupsAt is the offset of the groups in the body.
func (l *ribbonLayout) groupsAt() uint64 {
	return ribbonHeaderBytes + 4*uint64(len(l.spans)) + ceilDiv(l.buckets(), 4)
}

func (l *ribbonLayout) bodyBytes() uint64 { return l.groupsAt() + 8*(l.groups()*l.columns-l.narrow) }

// put writes all of the body that comes before the groups.
func (l *ribbonLayout) put(body []byte) {
	le.PutUint32(body[narrowOffset:], uint32(l.narrow))
	le.PutUint32(body[groupsOffset:], uint32(l.groupsAt()))
	le.PutUint16(body[lastLayerOffset:], uint16(l.lastGroups))
	body[layersOffset] = uint8(len(l.spans))
	body[seedOffset] = l.seed
	for i, span := range l.spans {
		le.PutUint32(body[ribbonHeaderBytes+4*i:], uint32(span))
	}
	copy(body[ribbonHeaderBytes+4*len(l.spans):], l.codes)
}

// parseRibbon reads the body of a filter that has keys.
func parseRibbon(h Header, body []byte) (l ribbonLayout, ok bool) {
	if len(body) < ribbonHeaderBytes {
		return l, false
	}
	codesAt := ribbonHeaderBytes + 4*int(body[layersOffset])
	if len(body) < codesAt {
		return l, false
	}
	for at := ribbonHeaderBytes; at < codesAt; at += 4 {
		span := uint64(le.Uint32(body[at:]))
		if span < bucketUnits {
			return l, false
		}
		l.spans = append(l.spans, span)
	}

	l.lastGroups = uint64(le.Uint16(body[lastLayerOffset:]))
	l.seed = body[seedOffset]
	l.columns = uint64(h.Param)
	l.narrow = uint64(le.Uint32(body[narrowOffset:]))
	if l.lastGroups == 0 || l.narrow > l.groups() {
		return l, false
	}
	if l.bodyBytes() != uint64(len(body)) || l.groupsAt() != uint64(le.Uint32(body[groupsOffset:])) {
		return l, false
	}
	l.codes = body[codesAt:l.groupsAt()]
	return l, true
}

// shares yields, group by group, the chance that an absent key starts there.
func (l *ribbonLayout) shares(yield func(group uint64, share float64) bool) {
	reach := 1.0 // the chance that a key comes as far as this layer
	var bucket uint64
	for _, span := range l.spans {
		perStart := reach / float64(span*unitSlots)
		bumped := span % bucketUnits * unitSlots // the starts beyond the last bucket
		for range span / bucketUnits {
			cut := cutOf(l.codes[bucket/4] >> (bucket % 4 * 2))
			bumped += cut

			// A bucket is two groups, and the cut may reach into the second.
			cutOfFirst := min(cut, groupSlots)
			cutOfSecond := cut - cutOfFirst
			if !yield(2*bucket, mul(perStart, float64(groupSlots-cutOfFirst))) {
				return
			}
			if !yield(2*bucket+1, mul(perStart, float64(groupSlots-cutOfSecond))) {
				return
			}
			bucket++
		}
		reach = mul(perStart, float64(bumped))
	}

	for i := range l.lastGroups {
		if !yield(2*bucket+i, reach/float64(l.lastGroups)) {
			return
		}
	}
}

type ribbonDesign struct{}

func (ribbonDesign) wellFormed(h Header, body []byte) bool {
	if h.Param < 1 || h.Param > maxParam {
		return false
	}
	if h.Keys == 0 {
		return string(body) == emptyRibbon
	}
	_, ok := parseRibbon(h, body)
	return ok
}

func (ribbonDesign) occupancy(h Header, body []byte) float64 {
	l, ok := parseRibbon(h, body)
	if !ok {
		return 0
	}
	return min(1, float64(h.Keys)/float64(l.groups()*groupSlots))
}

// predictedRate is 2^−columns, and twice that for keys that start in a narrow group.
func (ribbonDesign) predictedRate(h Header, body []byte) float64 {
	l, ok := parseRibbon(h, body)
	if !ok {
		return 0
	}
	narrowShare := 0.0
	for group, share := range l.shares {
		if group >= l.narrow {
			break
		}
		narrowShare += share
	}
	return math.Ldexp(1+narrowShare, -int(l.columns))
}
