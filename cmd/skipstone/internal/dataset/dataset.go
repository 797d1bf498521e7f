// Package dataset lists and opens a user's own files, on local disks and on S3,
// each with a version that changes whenever its bytes may have.
package dataset

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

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

// Source reaches files. It is safe for concurrent use.
type Source struct {
	// Client connects to S3. It is called at most once, and only if need be.
	Client func(context.Context) (*awss3.Client, error)
	// Index is a folder or prefix that listings pass over.
	Index string

	mu      sync.Mutex
	client  *awss3.Client
	buckets map[string]*bucket
}

// IsBucket reports whether a location is on S3.
func IsBucket(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && strings.EqualFold(scheme, "s3")
}

// List returns the files of some paths, each once, in the order of their names,
// and the paths that lead to nothing. A path is a file, a folder with all below
// it, or a pattern; a relative one starts from dir.
func (s *Source) List(ctx context.Context, dir string, paths []string) (files []File, missing []string, err error) {
	for _, p := range paths {
		var listed []File
		switch {
		case IsBucket(p):
			listed, err = s.listBucket(ctx, p)
		case p == "" || strings.Contains(p, "://"):
			err = fault.Invalid("%q is neither a local path nor s3://bucket/prefix", p)
		default:
			listed, err = s.listLocal(ctx, dir, p)
		}
		if errors.Is(err, errNothing) {
			missing = append(missing, p)
		} else if err != nil {
			return nil, nil, err
		}
		files = append(files, listed...)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Name == b.Name }), missing, nil
}

var errNothing = errors.New("nothing is there")

func errInIndex(name string) error {
	return fault.Invalid("%s is the index itself, or is in it; give the index a folder of its own", name)
}

// Relative shortens a file's name if it lies below dir.
func Relative(name, dir string) string {
	if below, ok := strings.CutPrefix(name, dir+string(filepath.Separator)); ok && dir != "" {
		return below
	}
	return name
}
