package filter

import "math"

// ribbonLayout is a body without its groups.
type ribbonLayout struct {
	spans      []uint64 // of the bumping layers
	codes      []byte
	lastGroups uint64 // starts in the last layer, in groups
	seed       uint8
	columns    uint64
	narrow     uint64
}

func (l *ribbonLayout) buckets() (n uint64) {
	for _, span := range l.spans {
		n += span / bucketUnits
	}
	return n
}

// groups counts one more than there are starts for, which the last ones spill into.
func (l *ribbonLayout) groups() uint64 { return 2*l.buckets() + l.lastGroups + 1 }

func (l *ribbonLayout) groupsAt() uint64 {
	return ribbonHeaderBytes + 4*uint64(len(l.spans)) + ceilDiv(l.buckets(), 4)
}

func (l *ribbonLayout) bodyBytes() uint64 { return l.groupsAt() + 8*(l.groups()*l.columns-l.narrow) }

func (l *ribbonLayout) put(body []byte) {
	le.PutUint32(body[narrowOffset:], uint32(l.narrow))
	le.PutUint32(body[groupsOffset:], uint32(l.groupsAt()))
	le.PutUint16(body[lastLayerOffset:], uint16(l.lastGroups))
	body[layersOffset], body[seedOffset] = uint8(len(l.spans)), l.seed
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
	l.lastGroups, l.seed = uint64(le.Uint16(body[lastLayerOffset:])), body[seedOffset]
	l.columns, l.narrow = uint64(h.Param), uint64(le.Uint32(body[narrowOffset:]))
	if l.lastGroups == 0 || l.narrow > l.groups() || l.bodyBytes() != uint64(len(body)) ||
		l.groupsAt() != uint64(le.Uint32(body[groupsOffset:])) {
		return l, false
	}
	l.codes = body[codesAt:l.groupsAt()]
	return l, true
}

// shares yields, group by group, the chance that an absent key starts there.
func (l *ribbonLayout) shares(yield func(group uint64, share float64) bool) {
	reach, bucket := 1.0, uint64(0)
	for _, span := range l.spans {
		perStart, bumped := reach/float64(span*unitSlots), span%bucketUnits*unitSlots
		for end := bucket + span/bucketUnits; bucket < end; bucket++ {
			cut := cutOf(l.codes[bucket/4] >> (bucket % 4 * 2))
			bumped += cut
			first := min(cut, groupSlots)
			if !yield(2*bucket, mul(perStart, float64(groupSlots-first))) ||
				!yield(2*bucket+1, mul(perStart, float64(groupSlots-(cut-first)))) {
				return
			}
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
