package live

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

var outcomeNames = enum.Names[Outcome]{
	What: "outcome",
	ByValue: []string{
		OutOfRange:     "out_of_range",
		FilterNegative: "filter_negative",
		FalsePositive:  "false_positive",
		Found:          "found",
		Deleted:        "deleted",
		UnfilteredMiss: "unfiltered_miss",
	},
}

// String returns a name such as "filter_negative".
func (o Outcome) String() string { return outcomeNames.String(o) }

// MarshalText returns the outcome's name, or an ErrInvalid for an unknown value.
func (o Outcome) MarshalText() ([]byte, error) { return outcomeNames.Marshal(o) }

// UnmarshalText reads a name such as "filter_negative".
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

// Explain looks a key up, and says what happened at each segment.
func (s *Snapshot) Explain(ctx context.Context, key []byte) (Explanation, error) {
	q := search{set: s.set.Load(), keepsTrail: true}
	value, err := s.get(ctx, &q, nil, key)
	if err != nil {
		return Explanation{}, err
	}

	steps := make([]Step, 0, q.set.Len()-int(q.decisive))
	trail := q.trail // newest first, like the steps
	for position := int32(q.set.Len()) - 1; position >= q.decisive; position-- {
		step := Step{Segment: s.name(position)}
		switch {
		case len(trail) > 0 && trail[0] == position:
			step.Outcome = q.outcomeOfRead(position)
			trail = trail[1:]
		case q.set.File(position).Covers(key):
			step.Outcome = FilterNegative
		default:
			step.Outcome = OutOfRange
		}
		steps = append(steps, step)
	}
	return Explanation{Value: value, Found: q.state == table.Present, Steps: steps}, nil
}

// outcomeOfRead is for a position on the trail of a finished search.
func (q *search) outcomeOfRead(position int32) Outcome {
	switch {
	case position == q.decisive && q.state == table.Present:
		return Found
	case position == q.decisive && q.state == table.Deleted:
		return Deleted
	case q.set.Unfiltered(position):
		return UnfilteredMiss
	}
	return FalsePositive
}
