package routing

import (
	"context"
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
	// Salt is what hashes are remixed with. Every input must have the same.
	Salt uint64
	// Groups says how many consecutive members have each number.
	Groups []int
	// Rate is how many entries an absent key should match on average. It is kept
	// between 1e-12 and 0.5.
	Rate float64
	// ShortHashes keeps 40 bits of each hash, which saves three bytes an entry. An absent key
	// then matches one more entry for each 2^40 that there are. A filter that is merged from
	// such a one has them too, since the other bits are gone.
	ShortHashes bool
}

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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	merged, err := mergeInputs(ctx, shape, inputs)
	if err != nil {
		return nil, err
	}
	shape.droppedBits = droppedBitsFor(spec, inputs)
	merged.next = shortened(merged.next, shape.droppedBits)

	sample, err := gather(batchBuffers.get(), merged.next, sampleEntries)
	defer batchBuffers.put(sample)
	if err != nil {
		return nil, err
	}
	next := merged.next
	if len(sample) >= sampleEntries { // so there is enough to be worth a second core
		ahead := startReadAhead(ctx, cancel, next)
		defer ahead.stop()
		next = ahead.next
	}

	// Only the merge finds the entries that several sources share. Hashes are
	// uniform, so the lowest tell how many of all are repeats.
	repeats := merged.entries * countRepeats(sample) / uint64(max(len(sample), 1))
	shape.geometry = chooseGeometry(merged.entries-repeats, uint64(shape.Numbers()), shape.maxGroupBits(), spec.Rate)

	if err := encode(ctx, w, shape, sample, next); err != nil {
		return nil, err
	}
	return shape, nil
}

// mergeInputs checks the inputs, and returns one source of all their entries.
func mergeInputs(ctx context.Context, shape *Shape, inputs []Input) (source, error) {
	renamings, err := checkInputs(shape, inputs)
	if err != nil {
		return source{}, err
	}

	// This is where builders sort their buffers.
	sources := make([][]source, len(inputs))
	err = parallel.OnCores(ctx, len(inputs), func(i int) error {
		sources[i] = inputs[i].sources(ctx, i, renamings[i])
		return nil
	})
	if err != nil {
		return source{}, err
	}

	merged := mergeAll(slices.Concat(sources...))
	if merged.entries > maxEntries {
		return source{}, fault.Invalid("%d entries are too many for a routing filter", merged.entries)
	}
	return merged, nil
}

// newShape returns a shape that has its groups, and as yet no geometry or entries.
func newShape(spec Spec) (*Shape, error) {
	if spec.Rate <= 0 || math.IsNaN(spec.Rate) {
		return nil, fault.Invalid("a routing filter's rate must be above 0, not %v", spec.Rate)
	}
	s := &Shape{id: spec.ID, salt: spec.Salt, firsts: make([]uint32, 1, len(spec.Groups)+1)}
	members := 0
	for number, size := range spec.Groups {
		if size < 1 || size > maxMembers-members {
			return nil, fault.Invalid("group %d has %d members; it needs one, and a routing filter holds at most %d",
				number, size, maxMembers)
		}
		members += size
		s.firsts = append(s.firsts, uint32(members))
	}
	s.counts = make([]uint64, members)
	return s, nil
}

// countRepeats counts the entries that equal an earlier one. It may reorder those
// of one hash.
func countRepeats(sample []entry) uint64 {
	var repeats uint64
	for i := 1; i < len(sample); i++ {
		if sample[i].hash != sample[i-1].hash {
			continue
		}

		first := i - 1
		for i < len(sample) && sample[i].hash == sample[first].hash {
			i++
		}
		sameHash := sample[first:i]
		slices.SortFunc(sameHash, byMember)
		for j := 1; j < len(sameHash); j++ {
			if sameHash[j] == sameHash[j-1] {
				repeats++
			}
		}
	}
	return repeats
}
