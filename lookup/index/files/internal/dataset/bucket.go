package dataset

import (
	"context"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
)

// Bucket is an object store. It is used from many goroutines at once.
type Bucket interface {
	// List returns every object whose key starts with prefix, or fails.
	List(ctx context.Context, prefix string) ([]Object, error)
	// Stat describes one object as it is now. A missing one is fs.ErrNotExist.
	Stat(ctx context.Context, key string) (Object, error)
	// ReadAt fills p from an offset in an object. If the key no longer has that
	// version, or any, the error is fs.ErrNotExist.
	ReadAt(ctx context.Context, object Object, p []byte, offset int64) error
}

// Object describes a file in a Bucket.
type Object struct {
	Key string
	// Version changes whenever the object's bytes may have, as an ETag does.
	Version   string
	SizeBytes int64
}

// bucket is a connected Bucket.
type bucket struct {
	Bucket
	url string // s3://name/

	holdsIndex  bool
	indexFolder string
}

// bucket returns the bucket of a name, and connects to it the first time.
func (s *Source) bucket(ctx context.Context, name string) (*bucket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buckets[name]; b != nil {
		return b, nil
	}
	if s.Connect == nil {
		return nil, fault.Invalid("a path that starts with %s needs Options.Buckets", scheme)
	}

	connected, err := s.Connect(ctx, name)
	if err != nil {
		return nil, err
	}
	b := &bucket{Bucket: connected, url: scheme + name + "/"}
	if InBucket(s.Index) {
		indexBucket, prefix := splitURL(s.Index)
		b.holdsIndex = indexBucket == name
		b.indexFolder = asFolder(prefix)
	}

	if s.buckets == nil {
		s.buckets = map[string]*bucket{}
	}
	s.buckets[name] = b
	return b, nil
}

func (b *bucket) inIndex(key string) bool {
	return b.holdsIndex && strings.HasPrefix(key, b.indexFolder)
}

// folderName returns the name of the folder whose keys start with a prefix.
func (b *bucket) folderName(prefix string) string { return strings.TrimSuffix(b.url+prefix, "/") }

func (b *bucket) fileOf(object Object) File {
	name := b.url + object.Key
	return File{
		Name:      name,
		Version:   object.Version,
		SizeBytes: object.SizeBytes,
		Content:   Content{Identity: identityOfName(name), sizeBytes: object.SizeBytes, revision: int64(xxhash.Sum64String(object.Version))},
	}
}
