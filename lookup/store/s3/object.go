package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// Open returns a handle whose every read is one ranged GET. It makes no request
// itself, so a missing object shows at the first read.
func (s *Storage) Open(_ context.Context, name string) (segment.File, error) {
	return object{s, name}, nil
}

type object struct {
	storage *Storage
	name    string
}

func (object) Close() error { return nil }

func (o object) ReadAt(ctx context.Context, p []byte, off int64) error {
	s := o.storage
	last := off + int64(len(p)) - 1
	switch {
	case len(p) == 0:
		return nil
	case off < 0 || last < off:
		return fault.Invalid("%s: no file has %d bytes at offset %d", s.url(o.name), len(p), off)
	}
	out, err := s.client.GetObject(withBuffer(ctx, p), &awss3.GetObjectInput{
		Bucket: &s.bucket,
		Key:    s.key(o.name),
		Range:  new(fmt.Sprintf("bytes=%d-%d", off, last)),
	})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		return o.endsBefore(last)
	}
	if err != nil {
		return s.failure(o.name, off, err)
	}
	_ = out.Body.Close() // the transport has put it in p

	got, known := parseContentRange(aws.ToString(out.ContentRange))
	if out.ContentRange == nil && out.ContentLength != nil { // the whole object
		got, known = contentRange{0, *out.ContentLength - 1, *out.ContentLength}, true
	}
	switch {
	case known && got.size >= 0 && got.size <= last:
		return o.endsBefore(last)
	case !known || got.first != off || got.last < last:
		return s.ioError(o.name, off, errors.New("the server did not send the range that was asked for"))
	}
	return nil
}

func (o object) endsBefore(last int64) error {
	return fmt.Errorf("%s has no byte at offset %d: %w", o.storage.url(o.name), last, io.ErrUnexpectedEOF)
}

// contentRange says which bytes of an object a reply holds. An unknown size is -1.
type contentRange struct{ first, last, size int64 }

// parseContentRange reads a header such as "bytes 0-99/4096".
func parseContentRange(header string) (contentRange, bool) {
	span, isBytes := strings.CutPrefix(header, "bytes ")
	span, sizeText, _ := strings.Cut(span, "/")
	firstText, lastText, _ := strings.Cut(span, "-")
	first, firstErr := strconv.ParseUint(firstText, 10, 62)
	last, lastErr := strconv.ParseUint(lastText, 10, 62)
	if !isBytes || firstErr != nil || lastErr != nil || last < first {
		return contentRange{}, false
	}
	if sizeText == "*" {
		return contentRange{int64(first), int64(last), -1}, true
	}
	size, err := strconv.ParseUint(sizeText, 10, 62)
	if err != nil || size <= last {
		return contentRange{}, false
	}
	return contentRange{int64(first), int64(last), int64(size)}, true
}

// List returns the objects directly under dir, a page at a time.
func (s *Storage) List(ctx context.Context, dir string) ([]store.FileInfo, error) {
	if dir == "" || dir == "." {
		return s.listStartingWith(ctx, "")
	}
	return s.listStartingWith(ctx, strings.TrimSuffix(dir, "/")+"/")
}

func (s *Storage) listStartingWith(ctx context.Context, start string) ([]store.FileInfo, error) {
	// A key may hold characters that XML cannot, so the server is asked to encode them.
	in := &awss3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.key(start), Delimiter: new("/"), EncodingType: types.EncodingTypeUrl}
	var files []store.FileInfo
	for {
		page, err := s.client.ListObjectsV2(ctx, in)
		if err != nil {
			return nil, s.failure(start, fault.NoOffset, err)
		}
		for _, entry := range page.Contents {
			key := aws.ToString(entry.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, s.ioError(start, fault.NoOffset, fmt.Errorf("the server listed a key that it had not encoded: %w", err))
				}
			}
			name, inside := strings.CutPrefix(key, s.prefix)
			// Consoles and sync tools mark a folder with an object of its name.
			if !inside || name == "" || strings.HasSuffix(name, "/") {
				continue
			}
			files = append(files, store.FileInfo{
				Name:      name,
				SizeBytes: aws.ToInt64(entry.Size),
				ModTime:   aws.ToTime(entry.LastModified),
			})
		}
		if !aws.ToBool(page.IsTruncated) {
			return files, nil
		}
		// The SDK's paginator would pass this off as the end of the list.
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(in.ContinuationToken) {
			return nil, s.ioError(start, fault.NoOffset, errors.New("the server cut a listing short and gave no way to continue it"))
		}
		in.ContinuationToken = &next
	}
}

// Delete removes an object. One that does not exist is no error.
func (s *Storage) Delete(ctx context.Context, name string) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	return s.remove(ctx, name)
}

func (s *Storage) remove(ctx context.Context, name string) error {
	_, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	if err != nil && code(err) != "NoSuchKey" {
		return s.failure(name, fault.NoOffset, err)
	}
	return nil
}
