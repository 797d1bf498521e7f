package lookup

import (
	"context"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/table"
)

// Outcome is what a lookup did at one segment.
type Outcome uint8

// The outcomes. Only the last four involve reading the segment.
const (
	OutOfRange     Outcome = iota + 1 // its key range excludes the key
	FilterNegative                    // its filter said "no"
	FalsePositive                     // its filter said "maybe", but it lacks the key
	Found                             // it has the value
	Deleted                           // it has a tombstone
	UnfilteredMiss                    // it has no usable filter, and lacks the key
)

var outcomeNames = enum.Names[Outcome]{What: "outcome", ByValue: []string{
	OutOfRange: "out_of_range", FilterNegative: "filter_negative", FalsePositive: "false_positive",
	Found: "found", Deleted: "deleted", UnfilteredMiss: "unfiltered_miss",
}}

// String returns a name such as "filter_negative".
func (o Outcome) String() string { return outcomeNames.String(o) }

// MarshalText returns what String does, or an ErrInvalid for an unknown value.
func (o Outcome) MarshalText() ([]byte, error) { return outcomeNames.Marshal(o) }

// UnmarshalText is the inverse of MarshalText.
func (o *Outcome) UnmarshalText(text []byte) error { return outcomeNames.Unmarshal(o, text) }

// Step is one segment's part in a lookup.
type Step struct {
	Segment string // its name
	Outcome Outcome
}

// Explanation is a lookup's answer and how it was reached.
type Explanation struct {
	Value []byte
	Found bool
	// Steps run from the newest segment to the one that decided the lookup,
	// or to the oldest if none did.
	Steps []Step
}

// Explain is Get that also says what happened at each segment.
func (s *Snapshot) Explain(ctx context.Context, key []byte) (Explanation, error) {
	q := search{explained: true}
	value, err := s.get(ctx, &q, nil, key)
	if err != nil {
		return Explanation{}, err
	}
	steps := make([]Step, 0, q.set.Len()-int(q.last))
	for at := int32(q.set.Len()) - 1; at >= q.last; at-- {
		step, member := Step{Segment: s.table(at).Ref().Name}, q.set.Member(at)
		read := len(q.trail) > 0 && q.trail[0] == at
		if read {
			q.trail = q.trail[1:]
		}
		switch {
		case !member.Covers(key):
			step.Outcome = OutOfRange
		case !read:
			step.Outcome = FilterNegative
		case at == q.last && q.state == table.Present:
			step.Outcome = Found
		case at == q.last && q.state == table.Deleted:
			step.Outcome = Deleted
		case q.set.Unfiltered(at):
			step.Outcome = UnfilteredMiss
		default:
			step.Outcome = FalsePositive
		}
		steps = append(steps, step)
	}
	return Explanation{Value: value, Found: q.state == table.Present, Steps: steps}, nil
}
