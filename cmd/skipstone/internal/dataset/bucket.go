package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store/s3"
	"github.com/skipstone/skipstone/segment"
)

// bucket reads through a store's Storage, for its retries and its checks of
// ranges. That knows no ETags, so listings and versions come from the client.
type bucket struct {
	name    string
	client  *awss3.Client
	storage *s3.Storage
}

// answerTimeout bounds one request for a listing or a version, with its retries.
const answerTimeout = 2 * time.Minute

// bucketOf splits s3://bucket/key, and takes the key as it is written.
func (s *Source) bucketOf(ctx context.Context, url string) (b *bucket, key string, err error) {
	name, key, _ := strings.Cut(url[len("s3://"):], "/")
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buckets[name]; b != nil {
		return b, key, nil
	}
	if _, _, err := s3.ParseURL("s3://" + name); err != nil {
		return nil, "", err
	}
	if s.client == nil {
		client, err := s.Client(ctx)
		if err != nil {
			return nil, "", err
		}
		s.client, s.buckets = client, map[string]*bucket{}
	}
	storage, err := s3.New(s.client, name, "", s3.Options{})
	if err != nil {
		return nil, "", err
	}
	s.buckets[name] = &bucket{name, s.client, storage}
	return s.buckets[name], key, nil
}

func (b *bucket) url(key string) string { return "s3://" + b.name + "/" + key }

func asFolder(key string) string {
	if key = strings.TrimSuffix(key, "/"); key == "" || key == "." {
		return ""
	}
	return key + "/"
}

func (s *Source) listBucket(ctx context.Context, url string) ([]File, error) {
	b, key, err := s.bucketOf(ctx, url)
	if err != nil {
		return nil, err
	}
	inIndex := func(string) bool { return false }
	if name, prefix, err := s3.ParseURL(s.Index); err == nil && name == b.name {
		inIndex = func(key string) bool { return strings.HasPrefix(key, asFolder(prefix)) }
	}
	if inIndex(asFolder(key)) {
		return nil, errInIndex(url)
	}
	var files []File
	if folder, p, isPattern := splitPattern(key); isPattern {
		files, err = b.list(ctx, asFolder(folder), p, inIndex)
	}
	if len(files) == 0 && err == nil { // a key may hold such characters too
		files, err = b.list(ctx, asFolder(key), everything, inIndex)
	}
	if len(files) > 0 || err != nil || key == "" {
		return files, err
	}
	file, err := b.head(ctx, key)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.HasSuffix(key, "/") {
		return nil, errNothing
	}
	return []File{file}, err
}

func (b *bucket) list(ctx context.Context, folder string, p pattern, inIndex func(key string) bool) (files []File, _ error) {
	// A key may hold characters that XML cannot, so the server is asked to encode them.
	in := &awss3.ListObjectsV2Input{Bucket: &b.name, Prefix: &folder, EncodingType: types.EncodingTypeUrl}
	pages := awss3.NewListObjectsV2Paginator(b.client, in, func(o *awss3.ListObjectsV2PaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		bounded, cancel := context.WithTimeout(ctx, answerTimeout)
		page, err := pages.NextPage(bounded)
		cancel()
		if err == nil && aws.ToBool(page.IsTruncated) && !pages.HasMorePages() {
			err = errors.New("the server cut a listing short and gave no way to continue it")
		}
		if err != nil {
			return nil, fault.IO(b.url(folder), fault.NoOffset, err)
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, fault.IO(b.url(folder), fault.NoOffset, err)
				}
			}
			if below, ok := strings.CutPrefix(key, folder); ok && p.admitsKey(below) && !inIndex(key) {
				files = append(files, b.describe(key, object.ETag, object.Size, object.LastModified))
			}
		}
	}
	return files, nil
}

// admitsKey is admits for every step of a path. A key that ends in a slash marks a folder.
func (p pattern) admitsKey(below string) bool {
	for i := 1; i < len(below); i++ {
		if below[i] == '/' && !p.admits(below[:i], true) {
			return false
		}
	}
	return below != "" && !strings.HasSuffix(below, "/") && p.admits(below, false)
}

func (b *bucket) head(ctx context.Context, key string) (File, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	out, err := b.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if errors.As(err, new(*types.NotFound)) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return File{}, fault.IO(b.url(key), fault.NoOffset, err)
	}
	return b.describe(key, out.ETag, out.ContentLength, out.LastModified), nil
}

func (b *bucket) describe(key string, etag *string, sizeBytes *int64, modified *time.Time) File {
	tag := cmp.Or(strings.Trim(aws.ToString(etag), `"`), fmt.Sprint(aws.ToTime(modified).Unix()))
	return File{Name: b.url(key), Version: tag, SizeBytes: aws.ToInt64(sizeBytes)}
}

// object reads ahead, since each read is a request. The window grows while
// reads follow one another.
type object struct {
	segment.File
	bucket    *bucket
	key       string
	sizeBytes int64

	window []byte
	start  int64
}

const (
	firstWindowBytes = 512 << 10
	maxWindowBytes   = 8 << 20
)

func (s *Source) openObject(ctx context.Context, url string) (content, error) {
	b, key, err := s.bucketOf(ctx, url)
	if err != nil {
		return nil, err
	}
	file, err := b.storage.Open(ctx, key)
	return &object{File: file, bucket: b, key: key}, err
}

func (o *object) describe(ctx context.Context) (File, error) {
	file, err := o.bucket.head(ctx, o.key)
	o.sizeBytes = file.SizeBytes
	return file, err
}

func (o *object) readAt(ctx context.Context, p []byte, offset int64) (fetched int64, err error) {
	end := o.start + int64(len(o.window))
	if o.start <= offset && offset < end {
		n := copy(p, o.window[offset-o.start:])
		p, offset = p[n:], offset+int64(n)
	}
	if len(p) == 0 {
		return 0, nil
	}
	size := int64(firstWindowBytes)
	if offset == end {
		size = max(size, min(2*int64(len(o.window)), maxWindowBytes))
	}
	size = max(min(size, o.sizeBytes-offset), int64(len(p)))
	// A read near the end takes in what comes before it, as a footer needs.
	start := offset
	if offset != end && size < firstWindowBytes {
		start = max(0, offset+size-firstWindowBytes)
		size += offset - start
	}
	if int64(cap(o.window)) < size {
		o.window = make([]byte, size)
	}
	o.window, o.start = o.window[:size], start
	if err := o.ReadAt(ctx, o.window, start); err != nil {
		o.window = o.window[:0]
		return 0, err
	}
	copy(p, o.window[offset-start:])
	return size, nil
}
