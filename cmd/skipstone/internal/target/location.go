package target

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

// Location is an argument of the command, with what it takes to open it.
type Location struct {
	report.Place
	// Bucket connects to the location if it is a bucket, and is otherwise nil.
	Bucket func(ctx context.Context, url string) (store.Storage, error)
	// Client connects to S3 for the files of an index, wherever that is.
	Client func(context.Context) (*awss3.Client, error)
	// Logger takes a store's warnings.
	Logger *slog.Logger
}

// Storage resolves a location that must be a store's. It creates nothing.
func (l Location) Storage(ctx context.Context) (store.Storage, error) {
	if l.Bucket != nil {
		return l.Bucket(ctx, l.Path)
	}
	if l.Path == "" || strings.Contains(l.Path, "://") {
		return nil, fault.Invalid("%q is neither a directory nor s3://bucket/prefix", l.Path)
	}
	info, err := os.Stat(l.Path)
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s: %w: it is a file, and a store is a directory", l.Path, store.ErrNoStore)
	}

	// A load must not put its files among those of a database.
	if contents := foreignContents(ctx, clues{Location: l, isDir: err == nil}); contents != "" {
		return nil, fmt.Errorf("%s: %w: the directory holds %s, which this command does not take", l.Path, store.ErrNoStore, contents)
	}
	return store.Dir(l.Path), nil
}

// foreignContents names what a directory holds if that is known and is no store.
// Otherwise it returns "".
func foreignContents(ctx context.Context, c clues) string {
	found, contents := c.recognise(ctx)
	switch found := found.(type) {
	case Store:
		return ""
	case tables:
		return found.engine + "'s files"
	}
	return contents
}

// OpenStore opens the store there. Without a logger in opts, it uses l's.
func (l Location) OpenStore(ctx context.Context, opts store.Options) (*store.Store, error) {
	storage, err := l.Storage(ctx)
	if err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, l.Logger)
	return store.Open(ctx, storage, opts)
}

// OpenForLookups opens the store for about so many lookups. Unless opts has a
// filter cache, it loads the routing filters only if that costs less than reading
// a page of each for every key.
func (l Location) OpenForLookups(ctx context.Context, opts store.Options, keys int64) (*store.Store, error) {
	const (
		fewKeys, manyKeys = 16, 1 << 20
		readCostBytes     = 64 << 10 // as many as a bulk read moves in the time of one more request
		cacheBytes        = 256 << 20
	)
	if opts.FilterCacheBytes > 0 || keys > manyKeys {
		return l.OpenStore(ctx, opts)
	}

	onDemand := opts
	onDemand.FilterCacheBytes = cacheBytes
	s, err := l.OpenStore(ctx, onDemand)
	if err != nil {
		return nil, err
	}
	if keys <= fewKeys {
		return s, nil
	}
	stats := s.Stats()
	onDemandCostBytes := keys * int64(stats.RoutingFilters) * readCostBytes
	if onDemandCostBytes <= stats.FilterBytes {
		return s, nil
	}

	_ = s.Close()
	return l.OpenStore(ctx, opts)
}

// OpenForUpkeep opens the store for a command that looks nothing up, and
// reports on damaged filters itself.
func (l Location) OpenForUpkeep(ctx context.Context) (*store.Store, error) {
	return l.OpenStore(ctx, store.Options{DisableFilters: true, Logger: slog.New(slog.DiscardHandler)})
}
