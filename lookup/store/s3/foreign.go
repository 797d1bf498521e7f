package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
)

// This file reads objects that are no store's, and so may be replaced at any time.

// Object is one version of an object.
type Object struct {
	// Key is the object's key, without the storage's prefix.
	Key string
	// Version is its ETag or, from a server that gives none, its time.
	Version   string
	SizeBytes int64
}

// ListObjects returns every object whose key starts with start, at any depth.
func (s *Storage) ListObjects(ctx context.Context, start string) ([]Object, error) {
	var objects []Object
	err := s.eachObject(ctx, start, nil, func(e listedObject) { objects = append(objects, e.Object) })
	return objects, err
}

// StatObject describes an object as it is now. A missing one is [fs.ErrNotExist],
// and one that the caller may not know about is [fs.ErrPermission].
//
// It asks for a listing, which has the size as stored. A HEAD need not: Google Cloud
// Storage leaves it out where it would decompress the object.
func (s *Storage) StatObject(ctx context.Context, key string) (Object, error) {
	var found Object
	err := s.eachObject(ctx, key, new("/"), func(e listedObject) {
		if e.Key == key {
			found = e.Object
		}
	})
	switch {
	case status(err) == http.StatusForbidden, status(err) == http.StatusBadRequest:
		return s.headObject(ctx, key) // a policy, or a directory bucket, may allow only prefixes that end in a slash
	case err != nil:
		return Object{}, err
	case found.Key == "":
		return Object{}, s.ioError(key, fault.NoOffset, fs.ErrNotExist)
	default:
		return found, nil
	}
}

func (s *Storage) headObject(ctx context.Context, key string) (Object, error) {
	head, err := s.head(ctx, key)
	switch {
	case status(err) == http.StatusNotFound:
		return Object{}, s.ioError(key, fault.NoOffset, fs.ErrNotExist)
	case status(err) == http.StatusForbidden:
		return Object{}, s.ioError(key, fault.NoOffset, fmt.Errorf("%w: %w", fs.ErrPermission, describe(err)))
	case err != nil:
		return Object{}, s.failure(key, fault.NoOffset, err)
	case head.ContentLength == nil:
		return Object{}, s.ioError(key, fault.NoOffset, errors.New("the server does not say how long the object is"))
	default:
		return Object{Key: key, Version: versionOf(head.ETag, head.LastModified), SizeBytes: *head.ContentLength}, nil
	}
}

var errNotAsStored = errors.New("the server does not send the bytes that it stores, as when it decompresses an object " +
	"with Content-Encoding: gzip; remove that header, or add Cache-Control: no-transform")

// ReadObjectAt fills p from an offset in one version of an object, with one ranged
// GET. If the key has another version by now, or none, the error is [fs.ErrNotExist].
func (s *Storage) ReadObjectAt(ctx context.Context, o Object, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	out, err := object{storage: s, name: o.Key}.get(ctx, p, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) || (err == nil && !hasVersion(out, o.Version)) {
		return s.ioError(o.Key, offset, fmt.Errorf("it has been replaced, and so version %s: %w", o.Version, fs.ErrNotExist))
	}
	if err != nil {
		return err
	}

	got, known := rangeOf(out)
	if !known || (got.hasSize && got.size != o.SizeBytes) {
		return s.ioError(o.Key, offset, errNotAsStored)
	}
	return object{storage: s, name: o.Key}.checkRange(out, offset, offset+int64(len(p))-1)
}

// hasVersion reports whether nothing in a reply says that it is of another version.
func hasVersion(out *awss3.GetObjectOutput, version string) bool {
	if out.ETag == nil && !strings.HasPrefix(version, timeVersion) {
		return true
	}
	return version == versionOf(out.ETag, out.LastModified) || version == versionOf(nil, out.LastModified)
}

// timeVersion starts a version that is no ETag.
const timeVersion = "@"

func versionOf(etag *string, modified *time.Time) string {
	if tag := strings.Trim(strings.TrimPrefix(aws.ToString(etag), "W/"), `"`); tag != "" {
		return tag
	}
	return timeVersion + strconv.FormatInt(aws.ToTime(modified).Unix(), 10)
}
