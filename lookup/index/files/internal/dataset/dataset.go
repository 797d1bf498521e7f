// Package dataset lists and opens a user's own files, on local disks and in
// buckets, each with a version that changes whenever its bytes may have.
package dataset

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
)

// File is one file, as it was at some moment.
type File struct {
	Name      string // an absolute path, or s3://bucket/key
	Version   string
	SizeBytes int64

	// stableAt is when a further write is sure to give the file another version.
	stableAt time.Time
}

// Source lists and opens files. It is safe for concurrent use.
type Source struct {
	// Connect returns the bucket of a name. It is called only when a path needs
	// that bucket, and its result is kept. If it is nil, such paths are refused.
	Connect func(ctx context.Context, name string) (Bucket, error)
	// Index is the folder or s3://bucket/prefix of the index, which listings pass over.
	Index string

	mu      sync.Mutex
	buckets map[string]*bucket
}

// Listing is what some paths lead to.
type Listing struct {
	// Files has each file once, in the order of their names.
	Files []File
	// Missing are the paths that lead to nothing.
	Missing []string
}

// errNothing is how the listing of one path says that the path is missing.
var errNothing = errors.New("nothing is there")

// List lists some paths. A path is a file, a folder with all below it, or a
// pattern. A relative one starts from dir.
func (s *Source) List(ctx context.Context, dir string, paths []string) (Listing, error) {
	var listing Listing
	for _, path := range paths {
		files, err := s.listPath(ctx, dir, path)
		switch {
		case errors.Is(err, errNothing):
			listing.Missing = append(listing.Missing, path)
		case err != nil:
			return Listing{}, err
		default:
			listing.Files = append(listing.Files, files...)
		}
	}

	SortByName(listing.Files)
	listing.Files = slices.CompactFunc(listing.Files, func(a, b File) bool { return a.Name == b.Name })
	return listing, nil
}

func (s *Source) listPath(ctx context.Context, dir, path string) ([]File, error) {
	switch {
	case InBucket(path):
		return s.listBucket(ctx, path)
	case path == "" || strings.Contains(path, "://"):
		return nil, fault.Invalid("%q is neither a local path nor s3://bucket/prefix", path)
	default:
		return s.listLocal(ctx, dir, path)
	}
}

// SortByName puts files in the order of a Listing.
func SortByName(files []File) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
}

func errInIndex(path string) error {
	return fault.Invalid("%s is the index itself, or is in it; give the index a folder of its own", path)
}
