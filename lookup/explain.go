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
	_ [0]func()

	Segment string // its name
	Outcome Outcome
}

// Explanation is a lookup's answer and how it was reached.
type Explanation struct {
	_ [0]func()

	Value []byte
	Found bool
	// Steps run from the newest segment to the one that decided the lookup,
	// or to the oldest if none did.
	Steps []Step
}

// Explain is Get that also says what happened at each segment.
func (s *Snapshot) Explain(ctx context.Context, key []byte) (Explanation, error) {
	if err := s.usable(ctx); err != nil {
		return Explanation{}, err
	}
	q := s.begin(nil, key)
	value, v, err := s.settle(ctx, q, nil, key)
	if err != nil {
		return Explanation{}, err
	}
	read, oldest := q.passed(v)
	steps := make([]Step, 0, len(s.sources)-int(oldest))
	for at := int32(len(s.sources)) - 1; at >= oldest; at-- {
		step := Step{Segment: s.sources[at].ref.Name}
		switch {
		case !s.ranges.covers(at, q.cell):
			step.Outcome = OutOfRange
		case len(read) == 0 || read[0] != at:
			step.Outcome = FilterNegative
		default:
			read = read[1:]
			step.Outcome = q.readOutcome(at, len(read) == 0, v)
		}
		steps = append(steps, step)
	}
	return Explanation{Value: value, Found: v.state == table.Present, Steps: steps}, nil
}

func (q search) readOutcome(at int32, last bool, v verdict) Outcome {
	switch {
	case last && v.state == table.Present:
		return Found
	case last && v.state == table.Deleted:
		return Deleted
	case q.filters.each[at].bypassed():
		return UnfilteredMiss
	default:
		return FalsePositive
	}
}
