package p

var (
	active  map[string]bool
	filter  *dynamic.Counting
	kettle  []byte
	name    string
	catalog priceList

	g         *guard.Guard[uint64]
	file      *os.File
	sizeBytes int64
)

type priceList interface {
	get(ctx context.Context, key []byte) (uint64, bool, error)
	keys(ctx context.Context, add func(key []byte)) error
	version(ctx context.Context) (uint64, error)
	position(ctx context.Context) ([]byte, error)
	keysSince(ctx context.Context, position []byte, add func(key []byte)) error
	put(key []byte, price uint64) (before, after uint64, err error)
}

func must(error) {}
