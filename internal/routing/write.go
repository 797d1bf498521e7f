package routing

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

// Spec describes a filter to write.
type Spec struct {
	// ID goes into every checksum. No two files may share one, even two attempts
	// at the same filter.
	ID [16]byte
	// Salt must be that of every input.
	Salt uint64
	// Groups says how many consecutive members have each number.
	Groups []int
	// Rate is the wanted Shape.Rate. It is kept between 1e-12 and 0.5.
	Rate float64
}

// Dropped stands in Input.Members for a member that is left out.
const Dropped = -1

const droppedMember = math.MaxUint32

// Input is a Builder or, if that is nil, a stored filter.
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

func (e *InputError) Error() string {
	return fmt.Sprintf("routing filter input %d: %v", e.Input, e.Err)
}
func (e *InputError) Unwrap() error { return e.Err }

// sampleEntries is how many are merged before the geometry is chosen.
const sampleEntries = 32 << 10

// Write merges the inputs into a new filter, in one pass. It holds a stripe of
// the output and one of each stored input, each of about 7 MiB at most, and reads
// such a stripe at once. It checks all that it reads. After an error, which may
// come after the last byte, what was written must be discarded.
func Write(ctx context.Context, w io.Writer, spec Spec, inputs []Input) (*Shape, error) {
	shape, err := newShape(spec)
	if err != nil {
		return nil, err
	}
	renamings, err := checkInputs(shape, inputs)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sources := make([][]sized, len(inputs))
	err = parallel.OnCores(ctx, len(inputs), func(i int) error {
		sources[i] = inputs[i].sources(ctx, i, renamings[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	all := mergeAll(slices.Concat(sources...))
	if all.entries > maxEntries {
		return nil, fault.Invalid("%d entries are too many for a routing filter", all.entries)
	}
	sample, err := gather(batchBuffers.get(), all.next, sampleEntries)
	defer batchBuffers.put(sample)
	if err != nil {
		return nil, err
	}
	if len(sample) >= sampleEntries {
		var wait func()
		all.next, wait = readAhead(ctx, all.next)
		defer wait()
		defer cancel()
	}
	// Only the merge finds the entries that several sources share. Hashes are
	// uniform, so the lowest tell how many of all are distinct.
	distinct := all.entries - all.entries*countRepeats(sample)/uint64(max(len(sample), 1))
	shape.geometry = chooseGeometry(distinct, uint64(shape.Numbers()), shape.maxGroupBits(), spec.Rate)
	if err := encode(ctx, w, shape, sample, all.next); err != nil {
		return nil, err
	}
	return shape, nil
}

func newShape(spec Spec) (*Shape, error) {
	if !(spec.Rate > 0) {
		return nil, fault.Invalid("a routing filter's rate must be above 0, not %v", spec.Rate)
	}
	s := &Shape{id: spec.ID, salt: spec.Salt, firsts: make([]uint32, 1, len(spec.Groups)+1)}
	members := 0
	for number, size := range spec.Groups {
		if size < 1 || size > maxMembers-members {
			return nil, fault.Invalid("group %d has %d members; it needs one, and a routing filter holds at most %d", number, size, maxMembers)
		}
		members += size
		s.firsts = append(s.firsts, uint32(members))
	}
	s.counts = make([]uint64, members)
	return s, nil
}

// checkInputs returns each input's new members. It refuses a member that no
// input gives, since the filter would deny all of its keys.
func checkInputs(shape *Shape, inputs []Input) ([][]uint32, error) {
	renamings, given := make([][]uint32, len(inputs)), make([]bool, shape.Members())
	builders := map[*Builder]bool{}
	for i, in := range inputs {
		renamed, err := in.renaming(shape)
		if in.Builder != nil && builders[in.Builder] {
			err = fault.Invalid("its builder is an earlier input too")
		}
		if err != nil {
			return nil, &InputError{i, err}
		}
		for _, member := range renamed {
			if member != droppedMember {
				given[member] = true
			}
		}
		renamings[i], builders[in.Builder] = renamed, true
	}
	if member := slices.Index(given, false); member >= 0 {
		return nil, fault.Invalid("no input has member %d of the routing filter", member)
	}
	return renamings, nil
}

func (in Input) renaming(shape *Shape) ([]uint32, error) {
	var salt uint64
	var needed int
	members := len(in.Members)
	switch b, stored := in.Builder, in.Stored.Shape; {
	case b != nil && b.err != nil:
		return nil, b.err
	case b != nil:
		if in.Members == nil {
			members = shape.Members()
		}
		salt, needed = b.salt, max(b.members, members)
	case stored != nil:
		if in.Members == nil {
			members = stored.Members()
		}
		salt, needed = stored.salt, stored.Members()
	default:
		return nil, fault.Invalid("it has neither a builder nor a shape")
	}
	if salt != shape.salt {
		return nil, fault.Invalid("its salt is %#x, not %#x", salt, shape.salt)
	}
	if members != needed {
		return nil, fault.Invalid("it has %d members, but %d are mapped", needed, members)
	}
	renamed := make([]uint32, members)
	for i := range renamed {
		member := i
		if in.Members != nil {
			member = in.Members[i]
		}
		if member < Dropped || member >= shape.Members() {
			return nil, fault.Invalid("its member %d becomes member %d of %d", i, member, shape.Members())
		}
		renamed[i] = uint32(member)
	}
	return renamed, nil
}

func (in Input) sources(ctx context.Context, position int, renamed []uint32) []sized {
	var sources []sized
	if in.Builder != nil {
		sources = in.Builder.sources(renamed)
	} else {
		sources = []sized{newDecoder(ctx, in.Stored, renamed).source()}
	}
	for i, s := range sources {
		sources[i].next = func() ([]entry, error) {
			batch, err := s.next()
			if ctx.Err() != nil {
				return nil, ctx.Err() // which is no fault of the input
			} else if err != nil {
				return nil, &InputError{position, err}
			}
			return batch, nil
		}
	}
	return sources
}

// countRepeats counts the entries that equal an earlier one.
func countRepeats(sample []entry) (repeats uint64) {
	for i := 1; i < len(sample); i++ {
		if sample[i].hash != sample[i-1].hash {
			continue
		}
		first := i - 1
		for i < len(sample) && sample[i].hash == sample[first].hash {
			i++
		}
		slices.SortFunc(sample[first:i], byMember)
		for j := first + 1; j < i; j++ {
			if sample[j] == sample[j-1] {
				repeats++
			}
		}
	}
	return repeats
}
