package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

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
	in := &awss3.ListObjectsV2Input{
		Bucket:       &s.bucket,
		Prefix:       s.key(start),
		Delimiter:    new("/"),
		EncodingType: types.EncodingTypeUrl, // a key may hold characters that XML cannot
	}
	var files []storage.FileInfo
	for {
		page, err := s.client.ListObjectsV2(ctx, in)
		if err != nil {
			return nil, s.failure(start, fault.NoOffset, err)
		}
		files, err = s.appendFiles(files, page)
		if err != nil {
			return nil, s.ioError(start, fault.NoOffset, err)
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

// appendFiles appends the files in one page of a listing.
func (s *Storage) appendFiles(files []storage.FileInfo, page *awss3.ListObjectsV2Output) ([]storage.FileInfo, error) {
	for _, entry := range page.Contents {
		key := aws.ToString(entry.Key)
		if page.EncodingType == types.EncodingTypeUrl {
			decoded, err := url.QueryUnescape(key)
			if err != nil {
				return nil, fmt.Errorf("the server listed a key that it had not encoded: %w", err)
			}
			key = decoded
		}

		name, inside := strings.CutPrefix(key, s.prefix)
		// Consoles and sync tools mark a folder with an object of its name.
		isFolder := name == "" || strings.HasSuffix(name, "/")
		if !inside || isFolder {
			continue
		}
		files = append(files, storage.FileInfo{
			Name:      name,
			SizeBytes: aws.ToInt64(entry.Size),
			ModTime:   aws.ToTime(entry.LastModified),
		})
	}
	return files, nil
}
