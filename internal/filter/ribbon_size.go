package filter

import "math"

// How many slots a ribbon takes is known only once it is built. So it is sized
// for a bound that chance does not reach, and the builder treats that size as
// a cap: keys crafted to overrun it cost columns, never bytes.

// ribbonBound gives the most groups, and bytes before them, that keys take.
func ribbonBound(keys uint64) (groups, groupsAt uint64) {
	groups = ceilDiv(keys+keys/128, groupSlots) + 2
	layers := uint64(0)
	for left := keys; left > lastLayerKeys; left /= 4 {
		layers++
	}
	return groups, ribbonHeaderBytes + 4*layers + ceilDiv(groups, 8)
}

// columnsFor gives the width that reaches a rate, and the share of probes that
// may then land in narrow groups.
func columnsFor(rate float64) (columns uint64, narrowShare float64) {
	fraction, exponent := math.Frexp(max(rate, math.Ldexp(1, -maxParam)))
	return uint64(1 - exponent), mul(2, fraction) - 1
}

// rateOfWidth is the rate of a mean width, fractional or not.
func rateOfWidth(width float64) float64 {
	width = min(width, maxParam)
	columns := math.Ceil(width)
	return math.Ldexp(1+(columns-width), -int(columns))
}

// ribbonRate turns a request into the rate that the body must reach.
func ribbonRate(keys uint64, opts Options) float64 {
	if opts.BitsPerKey == 0 {
		return opts.bodyRate(keys)
	}
	const cutBits, slotsPerKey = 2.0 / bucketSlots, 1.005
	return rateOfWidth(opts.BitsPerKey/slotsPerKey - cutBits)
}

// spareWords allows for groups that take unequal shares of the probes, so that
// fewer of them can be narrow than their mean share suggests.
func spareWords(groups uint64) uint64 { return groups/64 + 2 }

func (ribbonDesign) minBody() uint64 { return ribbonHeaderBytes }

func (ribbonDesign) floorBody(n uint64) uint64 { return n }

func (d ribbonDesign) size(keys uint64, opts Options, maxBody uint64) dimensions {
	rate := ribbonRate(keys, opts)
	columns, narrowShare := columnsFor(rate)
	if keys == 0 {
		return dimensions{bodyBytes: ribbonHeaderBytes, param: int(columns)}
	}
	groups, groupsAt := ribbonBound(keys)
	narrow := uint64(mul(float64(groups), narrowShare))
	size := groupsAt + 8*(groups*columns-narrow+spareWords(groups))
	if size > maxBody {
		size = maxBody
		rate = max(rate, d.rateAt(keys, maxBody))
		columns, _ = columnsFor(rate)
	}
	return dimensions{bodyBytes: size, param: max(int(columns), 1), rate: max(rate, rateOfWidth(maxParam))}
}

func (ribbonDesign) rateAt(keys, bodyBytes uint64) float64 {
	if keys == 0 {
		return 0
	}
	groups, groupsAt := ribbonBound(keys)
	overhead := groupsAt + 8*spareWords(groups)
	if bodyBytes <= overhead {
		return 1
	}
	return rateOfWidth(float64((bodyBytes-overhead)/8) / float64(groups))
}

// chooseWidths narrows as many groups as the rate allows, and then as many more
// as maxBody demands. It fails if not even the cuts fit.
func (l *ribbonLayout) chooseWidths(rate float64, maxBody uint64) bool {
	columns, shareLeft := columnsFor(rate)
	l.columns = columns
	l.narrow = 0
	for group, share := range l.shares {
		shareLeft -= share
		if shareLeft < 0 {
			break
		}
		l.narrow = group + 1
	}
	if l.bodyBytes() <= maxBody {
		return true
	}

	if l.groupsAt() > maxBody {
		return false
	}
	words := (maxBody - l.groupsAt()) / 8
	l.columns = max(1, ceilDiv(words, l.groups()))
	l.narrow = l.columns*l.groups() - words
	return true
}
