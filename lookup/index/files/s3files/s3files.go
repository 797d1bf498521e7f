// Package s3files lets an index of package files read paths such as
// s3://bucket/prefix. It is apart so that a program with only local files does
// not link the AWS SDK.
package s3files

import (
	"context"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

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
		return bucket{storage}, nil
	}
}

// bucket is a whole bucket's Storage as a files.Bucket.
type bucket struct{ storage *s3.Storage }

func (b bucket) List(ctx context.Context, prefix string) ([]files.Object, error) {
	listed, err := b.storage.ListObjects(ctx, prefix)
	if err != nil {
		return nil, err
	}
	objects := make([]files.Object, len(listed))
	for i, object := range listed {
		objects[i] = files.Object(object)
	}
	return objects, nil
}

func (b bucket) Stat(ctx context.Context, key string) (files.Object, error) {
	object, err := b.storage.StatObject(ctx, key)
	return files.Object(object), err
}

func (b bucket) ReadAt(ctx context.Context, object files.Object, p []byte, offset int64) error {
	return b.storage.ReadObjectAt(ctx, s3.Object(object), p, offset)
}
