package candidates

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
)

// Span is the keys from Start up to End, or without end if that is nil. All of
// them begin with Prefix and, if SuffixBytes is positive, are that much longer.
type Span struct {
	Start, End  []byte
	Prefix      []byte
	SuffixBytes int
}

// hashUnder returns what all the span's keys put in a filter that was built
// under rule, if there is such a hash.
func (span *Span) hashUnder(rule filter.PrefixRule) (uint64, bool) {
	return rule.ScanHash(span.Prefix, span.SuffixBytes)
}

// Scan yields the members that may hold a key of a span, in the order in which
// a scan needs them. Those that no filter can rule out cost nothing until then.
type Scan struct {
	// Skipped counts the members whose ranges meet the span, but whose filters rule it out.
	Skipped int

	ready []int32
	later []queue
	step  int
}

// queue is members of one tier, in the order of their smallest keys.
type queue struct {
	placedTier
	members []int32
}

// Scan begins a scan, and reads the routing filters' pages for it under ctx. It
// keeps no reference to the span.
func (s *Set) Scan(ctx context.Context, span Span) (scan Scan) {
	if span.End != nil && bytes.Compare(span.Start, span.End) >= 0 {
		return scan
	}
	var room [2]filter.PrefixRule
	routedRules := room[:0]
	for _, t := range s.tiers {
		first, last := t.ranges.intervalsOf(span.Start, span.End)
		later := t.ranges.startingIn(first, last)
		meeting, before := t.ranges.count(first)+len(later), len(scan.ready)
		switch {
		case !t.canRuleOut(&span):
			for members := range t.ranges.covering(first) {
				scan.addMatches(t, members, &span, first, last)
			}
			if len(later) > 0 {
				scan.later = append(scan.later, queue{t, later})
			}
			continue
		case meeting <= t.few:
			for members := range t.ranges.covering(first) {
				scan.addMatches(t, members, &span, first, last)
			}
			scan.addMatches(t, later, &span, first, last)
		default:
			scan.addSlicedMatches(t, &span, first, last)
			scan.addMatches(t, t.unsliced, &span, first, last)
		}
		scan.Skipped += meeting - (len(scan.ready) - before)
		for _, rule := range t.rules {
			if meeting > 0 && t.routed > 0 && !slices.Contains(routedRules, rule) {
				routedRules = append(routedRules, rule)
			}
		}
	}
	for _, rule := range routedRules {
		scan.addRouted(ctx, s, &span, rule)
	}
	return scan
}

// addRouted takes back the skips of the routed members that have a rule's hash.
func (scan *Scan) addRouted(ctx context.Context, s *Set, span *Span, rule filter.PrefixRule) {
	hash, covered := span.hashUnder(rule)
	if !covered {
		return
	}
	s.routes.Match(ctx, hash, s.routes.Probe(hash), func(group []Routed, _ int32) bool {
		for _, routed := range s.reaching(group, span.Start) {
			m := s.Member(routed.Position)
			if span.End != nil && bytes.Compare(m.Smallest, span.End) >= 0 {
				break
			}
			if m.Filter.rule == rule && bytes.Compare(m.Largest, span.Start) >= 0 {
				scan.ready = append(scan.ready, routed.Position)
				scan.Skipped--
			}
		}
		return true
	})
}

func (t *tier) canRuleOut(span *Span) bool {
	return slices.ContainsFunc(t.rules, func(rule filter.PrefixRule) bool {
		_, covered := span.hashUnder(rule)
		return covered
	})
}

// addMatches probes members one by one, each under its own filter's rule.
func (scan *Scan) addMatches(t placedTier, members []int32, span *Span, first, last int) {
	var rule filter.PrefixRule
	var hash uint64
	var covered bool
	for _, member := range members {
		f := &t.members[member].Filter
		if f.rule != rule {
			rule = f.rule
			hash, covered = span.hashUnder(rule)
		}
		if t.ranges.meets(member, first, last) && (!covered || f.mayContain(hash)) {
			scan.ready = append(scan.ready, t.first+member)
		}
	}
}

func (scan *Scan) addSlicedMatches(t placedTier, span *Span, first, last int) {
	for i, rule := range t.rules {
		hash, covered := span.hashUnder(rule)
		if !covered {
			scan.addMatches(t, t.slicedByRule[i], span, first, last)
			continue
		}
		t.slabs.Match(hash, func(member int32) {
			if t.members[member].Filter.rule == rule && t.ranges.meets(member, first, last) {
				scan.ready = append(scan.ready, t.first+member)
			}
		})
	}
}

// Len returns the number of members that are left.
func (scan *Scan) Len() int {
	n := len(scan.ready)
	for _, q := range scan.later {
		n += len(q.members)
	}
	return n
}

// Done reports whether Next would find nothing more.
func (scan *Scan) Done() bool { return scan.Len() == 0 }

// Next returns some more positions, in no order. Unless the scan is then done,
// bound is the smallest key of the members that are left.
func (scan *Scan) Next() (positions []int32, bound []byte) {
	positions, scan.ready, scan.step = scan.ready, nil, 2*scan.step+1
	left := scan.later[:0]
	for _, q := range scan.later {
		n := min(scan.step, len(q.members))
		for _, member := range q.members[:n] {
			positions = append(positions, q.first+member)
		}
		if q.members = q.members[n:]; len(q.members) == 0 {
			continue
		}
		if smallest := q.tier.members[q.members[0]].Smallest; len(left) == 0 || bytes.Compare(smallest, bound) < 0 {
			bound = smallest
		}
		left = append(left, q)
	}
	scan.later = left
	return positions, bound
}
