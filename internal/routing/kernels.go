package routing

// kernels are the loops that a merge runs for every entry, in Go or in assembly.
// The variable kernel holds the best set for this processor.
type kernels struct {
	unpackSlots func(entries []entry, unary []byte, slot uint64)
	join        func(j *joiner, entries []entry, values []byte) (kept int)
	interleave  func(dst, a, b []entry) (i, j int)
	split       func(s *splitter, dst []field, entries []entry) int
	packValues  func(dst []byte, fields []field, width uint64)
	packRests   func(dst []byte, bit uint64, fields []field) uint64
	packSlots   func(zeros []byte, fields []field, ends *bucketEnds)
}

var goKernels = kernels{
	unpackSlots: unpackSlotsGo,
	join:        joinGo,
	interleave:  interleaveGo,
	split:       splitGo,
	packValues:  packValuesGo,
	packRests:   packRestsGo,
	packSlots:   packSlotsGo,
}
