package p

var (
	active  map[string]bool
	filter  *dynamic.Counting
	kettle  []byte
	name    string
	catalog priceList
)

type priceList interface {
	get(ctx context.Context, key []byte) (uint64, bool, error)
	keys(ctx context.Context, add func(key []byte)) error
	version(ctx context.Context) (uint64, error)
	put(key []byte, price uint64) (before, after uint64, err error)
}

func must(error) {}
