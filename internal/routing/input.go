package routing

import (
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
)

// Dropped stands in Input.Members for a member that is left out.
const Dropped = -1

// Input is one of the things that Write merges: a Builder or, if that is nil, a
// stored filter.
type Input struct {
	Builder *Builder
	Stored  Stored
	// Members gives the new member, or Dropped, for each of the input's. Several
	// may become one. If it is nil, each stays what it is.
	Members []int
}

// InputError is the failure of one of Write's inputs.
type InputError struct {
	Input int // its position
	Err   error
}

// Error names the input by its position, and gives its failure.
func (e *InputError) Error() string {
	return fmt.Sprintf("routing filter input %d: %v", e.Input, e.Err)
}

// Unwrap returns the input's own error.
func (e *InputError) Unwrap() error { return e.Err }

// checkInputs returns each input's renaming. It refuses a member that no input
// gives, since the filter would deny all of its keys.
func checkInputs(shape *Shape, inputs []Input) ([]renaming, error) {
	renamings := make([]renaming, len(inputs))
	given := make([]bool, shape.Members())
	seen := map[*Builder]bool{}
	for i, in := range inputs {
		if in.Builder != nil && seen[in.Builder] {
			return nil, &InputError{Input: i, Err: fault.Invalid("its builder is an earlier input too")}
		}
		seen[in.Builder] = true

		renamed, err := in.renaming(shape)
		if err != nil {
			return nil, &InputError{Input: i, Err: err}
		}
		renamings[i] = renamed
		for _, member := range renamed {
			if member != droppedMember {
				given[member] = true
			}
		}
	}

	if member := slices.Index(given, false); member >= 0 {
		return nil, fault.Invalid("no input has member %d of the routing filter", member)
	}
	return renamings, nil
}

// renaming checks that the input fits the new filter, and says what becomes of
// each of its members.
func (in Input) renaming(shape *Shape) (renaming, error) {
	salt, members, err := in.describe(shape)
	if err != nil {
		return nil, err
	}
	if salt != shape.salt {
		return nil, fault.Invalid("its salt is %#x, not %#x", salt, shape.salt)
	}
	if in.Members != nil && len(in.Members) != members {
		return nil, fault.Invalid("it has %d members, but %d are mapped", members, len(in.Members))
	}

	renamed := make(renaming, members)
	for old := range renamed {
		member := old
		if in.Members != nil {
			member = in.Members[old]
		}
		switch {
		case member == Dropped:
			renamed[old] = droppedMember
		case member >= 0 && member < shape.Members():
			renamed[old] = uint32(member)
		default:
			return nil, fault.Invalid("its member %d becomes member %d of %d", old, member, shape.Members())
		}
	}
	return renamed, nil
}

// describe returns the input's salt, and how many members it has. A builder never
// hears of a member that has no keys, so it has at least as many as it is asked for.
func (in Input) describe(shape *Shape) (salt uint64, members int, err error) {
	if b := in.Builder; b != nil {
		asked := shape.Members()
		if in.Members != nil {
			asked = len(in.Members)
		}
		return b.salt, max(b.members, asked), b.err
	}
	if stored := in.Stored.Shape; stored != nil {
		return stored.salt, stored.Members(), nil
	}
	return 0, 0, fault.Invalid("it has neither a builder nor a shape")
}

// sources returns the input's sorted runs. They fail with an InputError for its
// position, and stop when ctx ends.
func (in Input) sources(ctx context.Context, position int, renamed renaming) []source {
	var sources []source
	if in.Builder != nil {
		sources = in.Builder.sources(renamed)
	} else {
		d := newDecoder(ctx, in.Stored, renamed)
		sources = []source{{next: d.next, entries: renamed.kept(in.Stored.Shape.counts)}}
	}

	for i, s := range sources {
		sources[i].next = func() ([]entry, error) {
			batch, err := s.next()
			if ctx.Err() != nil {
				return nil, ctx.Err() // which is no fault of the input
			}
			if err != nil {
				return nil, &InputError{Input: position, Err: err}
			}
			return batch, nil
		}
	}
	return sources
}
