package dataset

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Bucket is an object store. It is used from many goroutines at once.
type Bucket interface {
	// List returns every object whose key starts with prefix, or fails.
	List(ctx context.Context, prefix string) ([]Object, error)
	// Stat describes one object as it is now. A missing one is fs.ErrNotExist.
	Stat(ctx context.Context, key string) (Object, error)
	// Open prepares ranged reads of an object, and need not make a request.
	Open(ctx context.Context, key string) (segment.File, error)
}

// Object describes a file in a Bucket.
type Object struct {
	Key string
	// Version changes whenever the object's bytes may have, as an ETag does.
	Version   string
	SizeBytes int64
}

const scheme = "s3://"

// InBucket reports whether a path or a file's name starts with s3://.
func InBucket(path string) bool {
	return len(path) >= len(scheme) && strings.EqualFold(path[:len(scheme)], scheme)
}

// splitURL splits s3://bucket/key, and takes the key as it is written.
func splitURL(url string) (bucketName, key string) {
	bucketName, key, _ = strings.Cut(url[len(scheme):], "/")
	return bucketName, key
}

// asFolder returns the prefix that all keys below a folder have.
func asFolder(key string) string {
	key = strings.TrimSuffix(key, "/")
	if key == "" || key == "." {
		return ""
	}
	return key + "/"
}

// bucket is a connected Bucket.
type bucket struct {
	Bucket
	name string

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
	b := &bucket{Bucket: connected, name: name}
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

func (b *bucket) fileOf(object Object) File {
	return File{Name: scheme + b.name + "/" + object.Key, Version: object.Version, SizeBytes: object.SizeBytes}
}

// listBucket takes a path as a pattern, as a folder, and as one object, until
// one of these leads somewhere. A key may hold the characters of a pattern too.
func (s *Source) listBucket(ctx context.Context, url string) ([]File, error) {
	name, key := splitURL(url)
	b, err := s.bucket(ctx, name)
	if err != nil {
		return nil, err
	}
	if b.inIndex(asFolder(key)) {
		return nil, errInIndex(url)
	}

	if folder, p, isPattern := splitPattern(key); isPattern {
		files, err := b.listFolder(ctx, asFolder(folder), p)
		if err != nil || len(files) > 0 {
			return files, err
		}
	}

	files, err := b.listFolder(ctx, asFolder(key), everything)
	if err != nil || len(files) > 0 || key == "" {
		return files, err
	}

	object, err := b.Stat(ctx, key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNothing
	case err != nil:
		return nil, err
	case strings.HasSuffix(key, "/"): // it only marks a folder
		return nil, errNothing
	default:
		return []File{b.fileOf(object)}, nil
	}
}

func (b *bucket) listFolder(ctx context.Context, folder string, p pattern) ([]File, error) {
	objects, err := b.List(ctx, folder)
	if err != nil {
		return nil, err
	}

	var files []File
	for _, object := range objects {
		below, inFolder := strings.CutPrefix(object.Key, folder)
		if inFolder && p.admitsKey(below) && !b.inIndex(object.Key) {
			files = append(files, b.fileOf(object))
		}
	}
	return files, nil
}
