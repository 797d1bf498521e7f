package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Open returns a handle whose every read is one ranged GET. It makes no request
// itself, so a missing object shows at the first read.
func (s *Storage) Open(_ context.Context, name string) (segment.File, error) {
	return object{storage: s, name: name}, nil
}

// object is a file that is read by ranged GETs.
type object struct {
	storage *Storage
	name    string
}

func (object) Close() error { return nil }

func (o object) ReadAt(ctx context.Context, p []byte, off int64) error {
	if len(p) == 0 {
		return nil
	}
	out, err := o.get(ctx, p, off)
	if err != nil {
		return err
	}
	return o.checkRange(out, off, off+int64(len(p))-1)
}

// get asks for a range, and puts whatever the server sends in p, which is not empty.
func (o object) get(ctx context.Context, p []byte, off int64) (*awss3.GetObjectOutput, error) {
	s := o.storage
	last := off + int64(len(p)) - 1
	if off < 0 || last < off {
		return nil, fault.Invalid("%s: no file has %d bytes at offset %d", s.url(o.name), len(p), off)
	}

	out, err := s.client.GetObject(withBuffer(ctx, p), &awss3.GetObjectInput{
		Bucket: &s.bucket,
		Key:    s.key(o.name),
		Range:  new(fmt.Sprintf("bytes=%d-%d", off, last)),
	})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, o.endsBefore(last)
	}
	if err != nil {
		return nil, s.failure(o.name, off, err)
	}
	_ = out.Body.Close() // the transport has put it in p
	return out, nil
}

// checkRange fails unless a reply held the bytes from first to last.
func (o object) checkRange(out *awss3.GetObjectOutput, first, last int64) error {
	got, known := rangeOf(out)
	switch {
	case known && got.hasSize && got.size <= last:
		return o.endsBefore(last)
	case !known || got.first != first || got.last < last:
		return o.storage.ioError(o.name, first, errors.New("the server did not send the range that was asked for"))
	}
	return nil
}

func (o object) endsBefore(last int64) error {
	return fmt.Errorf("%s has no byte at offset %d: %w", o.storage.url(o.name), last, io.ErrUnexpectedEOF)
}

// contentRange says which bytes of an object a reply holds.
type contentRange struct {
	first, last int64
	size        int64 // of the whole object, if hasSize
	hasSize     bool
}

// rangeOf returns which bytes a reply holds, if its headers say.
func rangeOf(out *awss3.GetObjectOutput) (contentRange, bool) {
	if out.ContentRange == nil && out.ContentLength != nil { // the whole object
		size := *out.ContentLength
		return contentRange{last: size - 1, size: size, hasSize: true}, true
	}
	return parseContentRange(aws.ToString(out.ContentRange))
}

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

	r := contentRange{first: int64(first), last: int64(last)}
	if sizeText == "*" {
		return r, true
	}
	size, err := strconv.ParseUint(sizeText, 10, 62)
	if err != nil || size <= last {
		return contentRange{}, false
	}
	r.size = int64(size)
	r.hasSize = true
	return r, true
}

// head returns an object's metadata, or the SDK's error as it is.
func (s *Storage) head(ctx context.Context, name string) (*awss3.HeadObjectOutput, error) {
	return s.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)})
}

// Delete removes an object. One that does not exist is no error.
func (s *Storage) Delete(ctx context.Context, name string) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	return s.remove(ctx, name)
}

// remove deletes an object without probing the server first.
func (s *Storage) remove(ctx context.Context, name string) error {
	_, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	if err != nil && code(err) != "NoSuchKey" {
		return s.failure(name, fault.NoOffset, err)
	}
	return nil
}
