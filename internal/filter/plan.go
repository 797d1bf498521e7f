package filter

import (
	"container/heap"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
)

// A miss wastes the sum of the filters' rates in reads. For a given memory the
// sum is least where a further byte buys the same in every filter, which for
// ideal Bloom filters puts each rate in proportion to its key count (Monkey:
// Dayan, Athanassoulis and Idreos, 2017). Real filters have frames, floors and
// size classes, so the planner works on real sizes instead: it keeps growing
// whichever filter gains most for a byte. It does so in coarse strides, takes
// each filter's last stride back, and repeats with finer ones.

// strides are in bits per key.
var strides = [...]float64{4, 1, 1.0 / 4, 1.0 / 32}

// maxPlannedRate stands in for a rate of 1, which cannot be requested.
const maxPlannedRate = 0.999

// sized is a body size and the rate that it reaches.
type sized struct {
	body uint64
	rate float64
}

type allotment struct {
	keys              uint64
	before, now, next sized
	gain              float64 // of going from now to next, for a byte
	fixed             bool    // whether it may not grow
}

type planner struct {
	kind       Kind
	design     design
	lowestRate float64
	spare      uint64 // bytes not yet allotted
	target     float64
	filters    []allotment
	latest     *allotment // the one that grew last
}

// Plan gives each of a set of filters its request: those that waste the fewest
// reads in memoryBytes, or else the smallest that waste at most wastedReads.
func Plan(keyCounts []uint64, kind Kind, memoryBytes uint64, wastedReads float64) ([]Spec, error) {
	p, err := newPlanner(keyCounts, kind, memoryBytes, wastedReads)
	if err != nil {
		return nil, err
	}
	p.refine()
	if least := p.wasted(); wastedReads != 0 && least > wastedReads {
		return nil, fault.Invalid("filters of this kind cannot waste fewer than %.3g reads per miss on %d segments, and %g was asked for",
			least, len(keyCounts), wastedReads)
	}
	if wastedReads != 0 {
		p.cheapenFinish()
	}
	specs := make([]Spec, len(keyCounts))
	for i, a := range p.filters {
		specs[i] = Spec{Kind: p.kind, Rate: min(max(a.now.rate, p.lowestRate), maxPlannedRate)}
		if memoryBytes != 0 {
			specs[i].MaxBytes = a.now.body + FrameBytes
		}
	}
	return specs, nil
}

func newPlanner(keyCounts []uint64, kind Kind, memoryBytes uint64, wastedReads float64) (*planner, error) {
	s := Spec{Kind: kind}.withDefaults()
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if !(wastedReads >= 0) || math.IsInf(wastedReads, 0) {
		return nil, fault.Invalid("wasted reads per miss must be a number above 0, not %g", wastedReads)
	}
	if (memoryBytes == 0) == (wastedReads == 0) {
		return nil, fault.Invalid("a budget is either memory or wasted reads per miss: give one of them, above 0")
	}
	p := &planner{kind: s.Kind, design: designOf(s.Kind), lowestRate: MinRate, spare: 1 << 62, target: wastedReads}
	if s.Kind == Blocked {
		p.lowestRate = MinBlockedRate
	}
	if memoryBytes != 0 {
		least := uint64(len(keyCounts)) * (FrameBytes + p.design.minBody())
		if memoryBytes < least {
			return nil, fault.Invalid("a budget of %d bytes is below the %d that the smallest filters would take", memoryBytes, least)
		}
		p.spare = min(p.spare, memoryBytes-least)
	}
	p.filters = make([]allotment, len(keyCounts))
	for i, keys := range keyCounts {
		if err := checkKeys(keys); err != nil {
			return nil, err
		}
		smallest := p.at(keys, p.design.minBody())
		p.filters[i] = allotment{keys: keys, before: smallest, now: smallest}
	}
	return p, nil
}

func (p *planner) at(keys, body uint64) sized {
	if keys == 0 {
		return sized{body, 0}
	}
	// The margin keeps rounding from pushing a request into the next size.
	rate := mul(max(p.design.rateAt(keys, body), collisionRate(keys))+collisionRate(keys), 1+1e-9)
	return sized{body, min(max(rate, p.lowestRate), 1)}
}

func (p *planner) wasted() (sum float64) {
	for i := range p.filters {
		sum += p.filters[i].now.rate
	}
	return sum
}

func (p *planner) refine() {
	for _, stride := range strides {
		p.stepBack()
		p.grow(stride)
	}
}

func (p *planner) stepBack() {
	for i := range p.filters {
		p.resize(&p.filters[i], p.filters[i].before)
	}
}

// resize sets a size that stepBack will not take back.
func (p *planner) resize(a *allotment, to sized) {
	p.spare = p.spare + a.now.body - to.body
	a.before, a.now = to, to
}

func (p *planner) grow(stride float64) {
	var queue byGain
	for i := range p.filters {
		if a := &p.filters[i]; p.propose(a, stride) {
			queue = append(queue, a)
		}
	}
	heap.Init(&queue)
	wasted := p.wasted()
	exact := wasted
	for len(queue) > 0 {
		// A running sum keeps the rounding errors of its larger past.
		if wasted <= p.target || wasted < exact/1024 {
			if exact = p.wasted(); exact <= p.target {
				return
			}
			wasted = exact
		}
		a := queue[0]
		if cost := a.next.body - a.now.body; cost <= p.spare {
			p.spare -= cost
			wasted -= a.now.rate - a.next.rate
			a.before, a.now, p.latest = a.now, a.next, a
		}
		if p.propose(a, stride) {
			heap.Fix(&queue, 0)
		} else {
			heap.Pop(&queue)
		}
	}
}

// cheapenFinish mends a last step that went well past the target, as a large
// filter's whole size class can. Either the others grow and that step is
// undone, or it stands and they shrink.
func (p *planner) cheapenFinish() {
	if p.latest == nil || p.wasted() > 0.99*p.target {
		return
	}
	best, bestSpare := slices.Clone(p.filters), p.spare
	keepIfBetter := func() {
		if p.spare > bestSpare && p.wasted() <= p.target {
			best, bestSpare = slices.Clone(p.filters), p.spare
		}
	}
	a, step := p.latest, *p.latest
	a.fixed = true

	p.resize(a, step.before)
	p.grow(strides[len(strides)-1])
	keepIfBetter()

	for i := range p.filters {
		other := &p.filters[i]
		p.resize(other, p.at(other.keys, p.design.minBody()))
	}
	p.resize(a, step.now)
	p.refine()
	keepIfBetter()
	p.filters = best
}

// propose finds a filter's next size, if the budget has room for a better one.
// A swamped filter gains little from its first bits and more from later ones,
// so the stride doubles for as long as that pays.
func (p *planner) propose(a *allotment, stride float64) bool {
	a.gain = 0
	if a.fixed || a.now.rate <= p.lowestRate {
		return false
	}
	limit := min(p.spare, 16*a.keys+1024) // past any useful size
	for extra := max(8, ceil(mul(float64(a.keys), stride)/8)); ; extra *= 2 {
		if body := p.design.floorBody(a.now.body + min(extra, limit)); body > a.now.body {
			next := p.at(a.keys, body)
			gain := (a.now.rate - next.rate) / float64(body-a.now.body)
			if gain > a.gain {
				a.next, a.gain = next, gain
			}
			if a.gain > 0 && next.rate < 0.4 {
				return true
			}
		}
		if extra >= limit {
			return a.gain > 0
		}
	}
}

// byGain is a heap with the best buy on top.
type byGain []*allotment

func (q byGain) Len() int           { return len(q) }
func (q byGain) Less(i, j int) bool { return q[i].gain > q[j].gain }
func (q byGain) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *byGain) Push(a any)        { *q = append(*q, a.(*allotment)) }

func (q *byGain) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
