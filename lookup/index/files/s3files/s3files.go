// Package s3files lets an index of package files read paths such as
// s3://bucket/prefix. It is apart so that a program with only local files does
// not link the AWS SDK.
package s3files

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store/s3"
	"github.com/skipstone/skipstone/segment"
)

// answerTimeout bounds one request for a listing or a version, with its retries.
const answerTimeout = 2 * time.Minute

// Buckets returns the value for [files.Options.Buckets] that reaches every bucket
// through one client, such as [s3.NewClient] makes. Files' versions are their ETags.
func Buckets(client *awss3.Client) func(ctx context.Context, name string) (files.Bucket, error) {
	return func(_ context.Context, name string) (files.Bucket, error) {
		if _, _, err := s3.ParseURL("s3://" + name); err != nil {
			return nil, err
		}
		storage, err := s3.New(client, name, "", s3.Options{})
		if err != nil {
			return nil, err
		}
		return &bucket{name: name, client: client, storage: storage}, nil
	}
}

// bucket reads through a store's Storage, for its retries and its checks of
// ranges. That knows no ETags, so listings and versions come from the client.
type bucket struct {
	name    string
	client  *awss3.Client
	storage *s3.Storage
}

func (b *bucket) Open(ctx context.Context, key string) (segment.File, error) {
	return b.storage.Open(ctx, key)
}

func (b *bucket) Stat(ctx context.Context, key string) (files.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	head, err := b.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if errors.As(err, new(*types.NotFound)) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return files.Object{}, b.failure(key, err)
	}
	return files.Object{Key: key, Version: versionOf(head.ETag, head.LastModified), SizeBytes: aws.ToInt64(head.ContentLength)}, nil
}

func (b *bucket) List(ctx context.Context, prefix string) ([]files.Object, error) {
	// A key may hold characters that XML cannot, so the server is asked to encode them.
	request := &awss3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	pages := awss3.NewListObjectsV2Paginator(b.client, request, func(o *awss3.ListObjectsV2PaginatorOptions) {
		o.StopOnDuplicateToken = true
	})

	var objects []files.Object
	for pages.HasMorePages() {
		page, err := nextPage(ctx, pages)
		if err != nil {
			return nil, b.failure(prefix, err)
		}
		objects = append(objects, page...)
	}
	return objects, nil
}

func nextPage(ctx context.Context, pages *awss3.ListObjectsV2Paginator) ([]files.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	page, err := pages.NextPage(ctx)
	if err != nil {
		return nil, err
	}
	if aws.ToBool(page.IsTruncated) && !pages.HasMorePages() {
		return nil, errors.New("the server cut a listing short and gave no way to continue it")
	}

	objects := make([]files.Object, len(page.Contents))
	for i, listed := range page.Contents {
		key := aws.ToString(listed.Key)
		if page.EncodingType == types.EncodingTypeUrl {
			key, err = url.QueryUnescape(key)
			if err != nil {
				return nil, err
			}
		}
		objects[i] = files.Object{Key: key, Version: versionOf(listed.ETag, listed.LastModified), SizeBytes: aws.ToInt64(listed.Size)}
	}
	return objects, nil
}

// versionOf returns an object's ETag or, from a server that gives none, its time.
func versionOf(etag *string, modified *time.Time) string {
	if tag := strings.Trim(aws.ToString(etag), `"`); tag != "" {
		return tag
	}
	return strconv.FormatInt(aws.ToTime(modified).Unix(), 10)
}

func (b *bucket) failure(key string, err error) error {
	return fault.IO("s3://"+b.name+"/"+key, fault.NoOffset, err)
}
