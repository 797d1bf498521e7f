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
// under rule. If there is no such hash, the rule does not cover the span.
func (span *Span) hashUnder(rule filter.PrefixRule) (hash uint64, covered bool) {
	return rule.ScanHash(span.Prefix, span.SuffixBytes)
}

// endsBy reports whether all the span's keys are below key.
func (span *Span) endsBy(key []byte) bool {
	return span.End != nil && bytes.Compare(key, span.End) >= 0
}

// Scan yields the files that may hold a key of a span, in the order in which
// a scan needs them. Those that no filter can rule out cost nothing until then.
type Scan struct {
	// Skipped counts the files whose ranges meet the span, but whose filters rule it out.
	Skipped int

	ready []int32 // positions for the first Next
	later []queue
	step  int // how many files the last Next took from each queue
}

// queue is files of one tier, in the order of their smallest keys.
type queue struct {
	tier    placedTier
	indexes []int32
}

// Scan begins a scan. It keeps no reference to the span.
func (s *Set) Scan(ctx context.Context, access Access, span Span) Scan {
	var scan Scan
	if span.endsBy(span.Start) {
		return scan
	}

	var room [2]filter.PrefixRule
	routedRules := room[:0] // those to ask the routers under
	for _, t := range s.tiers {
		met := t.ranges.intervalsOf(span.Start, span.End)
		if !t.canRuleOut(&span) {
			scan.addAll(t, met)
			continue
		}
		meeting := scan.addAdmitted(t, &span, met)
		if meeting > 0 && t.routed > 0 {
			routedRules = t.appendNewRules(routedRules)
		}
	}
	for _, rule := range routedRules {
		scan.addRouted(ctx, access, s, &span, rule)
	}
	return scan
}

// canRuleOut reports whether the rule of any of the tier's filters covers a span.
func (t *tier) canRuleOut(span *Span) bool {
	for _, under := range t.rules {
		if _, covered := span.hashUnder(under.rule); covered {
			return true
		}
	}
	return false
}

// appendNewRules appends the tier's rules that are not in rules yet.
func (t *tier) appendNewRules(rules []filter.PrefixRule) []filter.PrefixRule {
	for _, under := range t.rules {
		if !slices.Contains(rules, under.rule) {
			rules = append(rules, under.rule)
		}
	}
	return rules
}

// addAll takes every file of a tier that meets the span's intervals.
func (scan *Scan) addAll(t placedTier, met extent) {
	for indexes := range t.ranges.covering(int(met.first)) {
		for _, index := range indexes {
			scan.ready = append(scan.ready, t.first+index)
		}
	}
	if later := t.ranges.startingIn(met); len(later) > 0 {
		scan.later = append(scan.later, queue{tier: t, indexes: later})
	}
}

// addAdmitted takes the files of a tier that meet the span's intervals, and whose
// filters admit it. It counts the others as skipped, the routed ones too. It returns
// how many files meet the intervals.
func (scan *Scan) addAdmitted(t placedTier, span *Span, met extent) (meeting int) {
	later := t.ranges.startingIn(met)
	meeting = t.ranges.count(int(met.first)) + len(later)
	before := len(scan.ready)
	if meeting <= t.few {
		for indexes := range t.ranges.covering(int(met.first)) {
			scan.probeEach(t, indexes, span, met)
		}
		scan.probeEach(t, later, span, met)
	} else {
		scan.probeSlabs(t, span, met)
		scan.probeEach(t, t.alone, span, met)
	}
	scan.Skipped += meeting - (len(scan.ready) - before)
	return meeting
}

// probeEach probes files one by one, each under its own filter's rule.
func (scan *Scan) probeEach(t placedTier, indexes []int32, span *Span, met extent) {
	var rule filter.PrefixRule // the last file's, which is usually the next one's too
	var hash uint64
	var covered bool
	for _, index := range indexes {
		f := &t.files[index].Filter
		if f.rule != rule {
			rule = f.rule
			hash, covered = span.hashUnder(rule)
		}
		if t.ranges.meets(index, met) && (!covered || f.admits(hash)) {
			scan.ready = append(scan.ready, t.first+index)
		}
	}
}

// probeSlabs probes the files that are not among the tier's alone, once for each rule.
func (scan *Scan) probeSlabs(t placedTier, span *Span, met extent) {
	for _, under := range t.rules {
		hash, covered := span.hashUnder(under.rule)
		if !covered {
			scan.probeEach(t, under.indexes, span, met)
			continue
		}
		t.slabs.Match(hash, func(index int32) {
			if t.files[index].Filter.rule == under.rule && t.ranges.meets(index, met) {
				scan.ready = append(scan.ready, t.first+index)
			}
		})
	}
}

// addRouted takes the routed files under a rule whose routers admit the span. They
// have been counted as skipped.
func (scan *Scan) addRouted(ctx context.Context, access Access, s *Set, span *Span, rule filter.PrefixRule) {
	hash, covered := span.hashUnder(rule)
	if !covered {
		return
	}
	s.routes.Match(ctx, access, hash, s.routes.Probe(hash), func(positions []int32, _ int32) bool {
		for _, position := range s.skipBelow(positions, span.Start) {
			f := s.File(position)
			if span.endsBy(f.Smallest) {
				break
			}
			if f.Filter.rule == rule && !f.Empty && bytes.Compare(f.Largest, span.Start) >= 0 {
				scan.ready = append(scan.ready, position)
				scan.Skipped--
			}
		}
		return true
	})
}

// Len returns the number of files that Next has yet to give.
func (scan *Scan) Len() int {
	n := len(scan.ready)
	for _, q := range scan.later {
		n += len(q.indexes)
	}
	return n
}

// Done reports whether Next would find nothing more.
func (scan *Scan) Done() bool { return scan.Len() == 0 }

// Next returns some more positions, in no order, and about twice as many each time.
// Unless the scan is then done, bound is the smallest key of the files that are left.
func (scan *Scan) Next() (positions []int32, bound []byte) {
	positions = scan.ready
	scan.ready = nil
	scan.step = 2*scan.step + 1

	left := scan.later[:0]
	for _, q := range scan.later {
		n := min(scan.step, len(q.indexes))
		for _, index := range q.indexes[:n] {
			positions = append(positions, q.tier.first+index)
		}
		q.indexes = q.indexes[n:]
		if len(q.indexes) == 0 {
			continue
		}
		smallest := q.tier.files[q.indexes[0]].Smallest
		if len(left) == 0 || bytes.Compare(smallest, bound) < 0 {
			bound = smallest
		}
		left = append(left, q)
	}
	scan.later = left
	return positions, bound
}
