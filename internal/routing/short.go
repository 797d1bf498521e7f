package routing

// The rest of a hash is most of an entry, and serves only to keep merges exact. A filter
// of short hashes takes the low bits of every salted hash for zeros, and does not store them.
const (
	// shortVersion is the version of such a filter's shape. Its file is laid out as any other.
	shortVersion = 2
	// shortDroppedBits leaves 40 bits.
	shortDroppedBits = 24
	maxDroppedBits   = 32
)

// droppedBitsFor returns how many bits a new filter drops.
func droppedBitsFor(spec Spec, inputs []Input) (dropped uint64) {
	if spec.ShortHashes {
		dropped = shortDroppedBits
	}
	for _, in := range inputs {
		if in.Builder == nil {
			dropped = max(dropped, in.Stored.Shape.droppedBits)
		}
	}
	return dropped
}

// shortened clears the dropped bits of each entry, which leaves them in order.
func shortened(next nextBatch, droppedBits uint64) nextBatch {
	if droppedBits == 0 {
		return next
	}
	return func() ([]entry, error) {
		batch, err := next()
		for i := range batch {
			batch[i].hash &^= lowBits(droppedBits)
		}
		return batch, err
	}
}

// zeroRestBits is how many low bits of each rest are zeros, and are not stored.
func (s *Shape) zeroRestBits() uint64 { return min(s.droppedBits, s.restBits()) }

// shortenRests takes those bits out of each field.
func shortenRests(fields []field, zeroBits uint64) {
	if zeroBits == 0 {
		return
	}
	for i, f := range fields {
		width := f.rest>>loadBits - zeroBits
		fields[i].rest = width<<loadBits | f.rest&loadMask>>zeroBits
	}
}
