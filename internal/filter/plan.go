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

// swampedRate is the rate above which a filter's next bits may gain more than
// its last ones did.
const swampedRate = 0.4

// Budget is a limit on a whole set of filters, with exactly one field set. Users
// know the type as bloomblock.Budget, whose comment must list every field.
type Budget struct {
	// MemoryBytes caps the sum of the blocks' sizes.
	MemoryBytes uint64
	// WastedReads caps the sum of the filters' rates.
	WastedReads float64
}

func (b Budget) validate() error {
	if b.WastedReads < 0 || math.IsNaN(b.WastedReads) || math.IsInf(b.WastedReads, 0) {
		return fault.Invalid("wasted reads per miss must be a number above 0, not %g", b.WastedReads)
	}
	if (b.MemoryBytes == 0) == (b.WastedReads == 0) {
		return fault.Invalid("a budget is either memory or wasted reads per miss: give one of them, above 0")
	}
	return nil
}

// sized is a body size and the rate that it reaches.
type sized struct {
	body uint64
	rate float64
}

// An allotment is one filter's share of the budget.
type allotment struct {
	keys   uint64
	before sized // what stepBack returns to
	now    sized
	next   sized   // what propose found
	gain   float64 // the fall in rate from now to next, for each byte
	fixed  bool    // whether it may not grow
}

type planner struct {
	kind       Kind
	design     design
	lowestRate float64 // that the kind can be asked for
	spare      uint64  // bytes not yet allotted
	target     float64 // wasted reads at which to stop; zero under a memory budget
	filters    []allotment
	latest     *allotment // the one that grew last
}

// Plan returns options for each of a set of filters: those that waste the fewest
// reads in the budget's memory, or the smallest that keep to its wasted reads.
func Plan(keyCounts []uint64, kind Kind, budget Budget) ([]Options, error) {
	p, err := newPlanner(keyCounts, kind, budget)
	if err != nil {
		return nil, err
	}

	p.refine()
	if budget.WastedReads != 0 {
		if least := p.wasted(); least > budget.WastedReads {
			return nil, fault.Invalid(
				"filters of this kind cannot waste fewer than %.3g reads per miss on %d segments, and %g was asked for",
				least, len(keyCounts), budget.WastedReads)
		}
		p.cheapenFinish()
	}

	plan := make([]Options, len(keyCounts))
	for i, a := range p.filters {
		rate := min(max(a.now.rate, p.lowestRate), maxPlannedRate)
		plan[i] = Options{Kind: p.kind, FalsePositiveRate: rate}
		if budget.MemoryBytes != 0 {
			plan[i].MaxBytes = a.now.body + FrameBytes
		}
	}
	return plan, nil
}

// newPlanner starts every filter at its smallest size.
func newPlanner(keyCounts []uint64, kind Kind, budget Budget) (*planner, error) {
	opts := Options{Kind: kind}.withDefaults()
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if err := budget.validate(); err != nil {
		return nil, err
	}

	const unlimited = 1 << 62
	p := &planner{kind: opts.Kind, design: designOf(opts.Kind), lowestRate: MinRate, spare: unlimited, target: budget.WastedReads}
	if opts.Kind == Blocked {
		p.lowestRate = MinBlockedRate
	}
	if budget.MemoryBytes != 0 {
		least := uint64(len(keyCounts)) * (FrameBytes + p.design.minBody())
		if budget.MemoryBytes < least {
			return nil, fault.Invalid("a budget of %d bytes is below the %d that the smallest filters would take",
				budget.MemoryBytes, least)
		}
		p.spare = min(p.spare, budget.MemoryBytes-least)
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

// at returns a body size with the rate that can be requested of it.
func (p *planner) at(keys, body uint64) sized {
	if keys == 0 {
		return sized{body, 0}
	}
	// The margin keeps rounding from pushing a request into the next size.
	rate := mul(max(p.design.rateAt(keys, body), collisionRate(keys))+collisionRate(keys), 1+1e-9)
	return sized{body, min(max(rate, p.lowestRate), 1)}
}

// wasted is the sum of the filters' present rates.
func (p *planner) wasted() (sum float64) {
	for i := range p.filters {
		sum += p.filters[i].now.rate
	}
	return sum
}

// refine grows the filters by each stride in turn, from coarse to fine.
func (p *planner) refine() {
	for _, stride := range strides {
		p.stepBack()
		p.grow(stride)
	}
}

// stepBack undoes each filter's last step.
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

// grow takes the step with the best gain, again and again, until the target is
// met or no filter can grow.
func (p *planner) grow(stride float64) {
	var queue byGain
	for i := range p.filters {
		a := &p.filters[i]
		if p.propose(a, stride) {
			queue = append(queue, a)
		}
	}
	heap.Init(&queue)

	exact := p.wasted()
	running := exact
	for len(queue) > 0 {
		// A running sum keeps the rounding errors of its larger past.
		if running <= p.target || running < exact/1024 {
			exact = p.wasted()
			if exact <= p.target {
				return
			}
			running = exact
		}

		a := queue[0]
		if cost := a.next.body - a.now.body; cost <= p.spare {
			p.spare -= cost
			running -= a.now.rate - a.next.rate
			a.before = a.now
			a.now = a.next
			p.latest = a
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
	best := slices.Clone(p.filters)
	bestSpare := p.spare
	keepIfBetter := func() {
		if p.spare > bestSpare && p.wasted() <= p.target {
			best = slices.Clone(p.filters)
			bestSpare = p.spare
		}
	}
	overshot := p.latest
	without, with := overshot.before, overshot.now
	overshot.fixed = true

	// Undo the step, and let the others make up for it.
	p.resize(overshot, without)
	p.grow(strides[len(strides)-1])
	keepIfBetter()

	// Keep the step, and plan the others afresh.
	for i := range p.filters {
		a := &p.filters[i]
		p.resize(a, p.at(a.keys, p.design.minBody()))
	}
	p.resize(overshot, with)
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
	extra := max(8, ceil(mul(float64(a.keys), stride)/8))
	for {
		body := p.design.floorBody(a.now.body + min(extra, limit))
		if body > a.now.body {
			next := p.at(a.keys, body)
			gain := (a.now.rate - next.rate) / float64(body-a.now.body)
			if gain > a.gain {
				a.next = next
				a.gain = gain
			}
			if a.gain > 0 && next.rate < swampedRate {
				return true
			}
		}
		if extra >= limit {
			return a.gain > 0
		}
		extra *= 2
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
