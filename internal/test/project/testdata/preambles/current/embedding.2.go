package p

var (
	key     []byte
	reader  *lookup.Reader
	readers []*segment.Reader
)
