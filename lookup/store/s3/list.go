package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

// List returns the objects directly under dir, a page at a time.
func (s *Storage) List(ctx context.Context, dir string) ([]storage.FileInfo, error) {
	if dir == "" || dir == "." {
		return s.listStartingWith(ctx, "")
	}
	return s.listStartingWith(ctx, strings.TrimSuffix(dir, "/")+"/")
}

// listStartingWith returns the files whose names begin with start, and have no slash after it.
func (s *Storage) listStartingWith(ctx context.Context, start string) ([]storage.FileInfo, error) {
	var files []storage.FileInfo
	err := s.eachObject(ctx, start, new("/"), func(e listedObject) {
		// Consoles and sync tools mark a folder with an object of its name.
		if e.Key != "" && !strings.HasSuffix(e.Key, "/") {
			files = append(files, storage.FileInfo{Name: e.Key, SizeBytes: e.SizeBytes, ModTime: e.modified})
		}
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

// listedObject is an entry of a listing.
type listedObject struct {
	Object
	modified time.Time
}

// eachObject visits the objects whose names begin with start. With a delimiter, it
// leaves out those that have one after that.
func (s *Storage) eachObject(ctx context.Context, start string, delimiter *string, visit func(listedObject)) error {
	in := &awss3.ListObjectsV2Input{
		Bucket:       &s.bucket,
		Prefix:       s.key(start),
		Delimiter:    delimiter,
		EncodingType: types.EncodingTypeUrl, // a key may hold characters that XML cannot
	}
	for {
		page, err := s.client.ListObjectsV2(ctx, in)
		if err != nil {
			return s.failure(start, fault.NoOffset, err)
		}
		if err := s.visitPage(page, visit); err != nil {
			return s.ioError(start, fault.NoOffset, err)
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}

		// The SDK's paginator would pass this off as the end of the list.
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(in.ContinuationToken) {
			return s.ioError(start, fault.NoOffset, errors.New("the server cut a listing short and gave no way to continue it"))
		}
		in.ContinuationToken = &next
	}
}

func (s *Storage) visitPage(page *awss3.ListObjectsV2Output, visit func(listedObject)) error {
	for _, entry := range page.Contents {
		key := aws.ToString(entry.Key)
		if page.EncodingType == types.EncodingTypeUrl {
			decoded, err := url.QueryUnescape(key)
			if err != nil {
				return fmt.Errorf("the server listed a key that it had not encoded: %w", err)
			}
			key = decoded
		}
		if entry.Size == nil {
			return fmt.Errorf("the server listed %q without its size", key)
		}

		if name, inside := strings.CutPrefix(key, s.prefix); inside {
			o := Object{Key: name, Version: versionOf(entry.ETag, entry.LastModified), SizeBytes: *entry.Size}
			visit(listedObject{Object: o, modified: aws.ToTime(entry.LastModified)})
		}
	}
	return nil
}
