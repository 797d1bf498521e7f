package filter

// design is what differs between the kinds, apart from probing, which is
// dispatched by hand for speed.
type design interface {
	// size chooses a body of at most maxBody bytes, which is at least minBody.
	size(keys uint64, opts Options, maxBody uint64) dimensions
	// minBody is the size of the smallest body.
	minBody() uint64
	// floorBody is the largest possible body of at most n ≥ minBody bytes.
	floorBody(n uint64) uint64
	// rateAt is the lowest rate that can be requested of a body of that size.
	rateAt(keys, bodyBytes uint64) float64
	// appendBlock appends a header and a body. It may overwrite the hashes.
	appendBlock(dst []byte, hashes *hashList, opts Options, dims dimensions) []byte
	// wellFormed reports whether a writer could have made such a body.
	wellFormed(h Header, body []byte) bool
	// occupancy is the fraction of the body that is in use.
	occupancy(h Header, body []byte) float64
	// predictedRate is the rate of this very body, hash collisions aside.
	predictedRate(h Header, body []byte) float64
}

// dimensions are the size and strength of a body that is yet to be built.
type dimensions struct {
	bodyBytes uint64
	param     int     // for Header.Param
	rate      float64 // hash collisions aside
}

// designOf returns nil for an unknown kind.
func designOf(kind Kind) design {
	switch kind {
	case Bloom:
		return bloomDesign{}
	case Blocked:
		return blockedDesign{}
	case Ribbon:
		return ribbonDesign{}
	}
	return nil
}
