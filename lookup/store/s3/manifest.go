package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

// A manifest's version is its ETag. Equal bodies share one, which is harmless:
// each manifest holds its own generation number, so no body ever comes back.
const manifestName = "MANIFEST"

var errNoETag = errors.New("the server sent no ETag")

// ReadManifest fetches the manifest in one request, which carries no body if
// known is still its version.
func (s *Storage) ReadManifest(ctx context.Context, known storage.Version) ([]byte, storage.Version, error) {
	in := &awss3.GetObjectInput{Bucket: &s.bucket, Key: s.key(manifestName)}
	if known != "" {
		in.IfNoneMatch = new(string(known))
	}
	out, err := s.client.GetObject(ctx, in)
	if status(err) == http.StatusNotModified {
		return nil, known, storage.ErrUnchanged
	}
	if err != nil {
		return nil, "", s.failure(manifestName, fault.NoOffset, err)
	}
	defer func() { _ = out.Body.Close() }()

	version := storage.Version(aws.ToString(out.ETag))
	switch version {
	case "":
		return nil, "", s.failure(manifestName, fault.NoOffset, errNoETag)
	case known: // the server ignored the condition
		return nil, known, storage.ErrUnchanged
	}
	data, err := io.ReadAll(out.Body)
	if err != nil {
		return nil, "", s.failure(manifestName, fault.NoOffset, err)
	}
	return data, version, nil
}

// SwapManifest replaces the manifest with a conditional PUT. Even
// [storage.ErrConflict] can follow a swap that took effect: when a reply is lost,
// the retry conflicts with the first attempt.
func (s *Storage) SwapManifest(ctx context.Context, old storage.Version, data []byte) (storage.Version, error) {
	if err := s.checkWritable(ctx); err != nil {
		return "", fault.NotBegun(err)
	}
	version, err := s.putIf(ctx, manifestName, old, data)
	if conditionFailed(err) {
		return "", fmt.Errorf("%s: %w", s.url(manifestName), storage.ErrConflict)
	}
	if err != nil {
		return "", s.failure(manifestName, fault.NoOffset, err)
	}
	return version, nil
}

// putIf writes an object if its version is old, or if old is empty and there is
// no such object. It returns the SDK's error as it is.
func (s *Storage) putIf(ctx context.Context, name string, old storage.Version, data []byte) (storage.Version, error) {
	in := s.putInput(name, data)
	switch {
	case old == "":
		in.IfNoneMatch = new("*")
	case s.conditions.unquoted:
		in.IfMatch = new(unquote(string(old)))
	default:
		in.IfMatch = new(string(old))
	}
	return s.put(ctx, in)
}

func (s *Storage) putInput(name string, data []byte) *awss3.PutObjectInput {
	return &awss3.PutObjectInput{
		Bucket:        &s.bucket,
		Key:           s.key(name),
		Body:          bytes.NewReader(data),
		ChecksumCRC32: s.checksum(data),
	}
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }

// put returns the version of the object that it wrote, or the SDK's error as it is.
func (s *Storage) put(ctx context.Context, in *awss3.PutObjectInput) (storage.Version, error) {
	out, err := s.client.PutObject(ctx, in)
	if err != nil {
		return "", err
	}
	if aws.ToString(out.ETag) == "" {
		return "", errNoETag
	}
	return storage.Version(*out.ETag), nil
}
