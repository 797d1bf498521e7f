// Package s3 keeps a store in a bucket on Amazon S3, or on any server that
// speaks its protocol and honours conditional writes.
//
// The objects under the prefix are the files of a store in a directory, under
// the same names, so a sync tool can copy a store from one to the other. Any
// number of processes may read and write at once: a commit replaces the
// manifest with a PUT that is conditional on the one it was built from.
//
// The caller's client supplies the credentials, the endpoint and the retry
// policy; [NewClient] makes one that suits a store. This package adds four
// things to what that policy retries: a request that stalls, a reply that is cut
// short, a conditional PUT that met another in flight, and HTTP 429.
package s3

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

const (
	scheme = "s3://"

	defaultStallTimeout = 30 * time.Second
	defaultPartBytes    = 8 << 20
	minPartBytes        = 5 << 20 // the least that S3 accepts
	maxPartBytes        = 1 << 30
)

// ErrNoBucket means that the bucket itself does not exist. A bucket that holds
// no store under the prefix gives package store's ErrNoStore instead.
var ErrNoBucket = errors.New("no such bucket")

// Options tunes a [Storage]. The zero value suits most uses.
type Options struct {
	// StallTimeout is how long a request may go without sending or receiving a
	// byte before it is given up and retried. The default is 30 seconds. To bound
	// a whole call, give its context a deadline.
	StallTimeout time.Duration

	// PartBytes is the size of the parts in which a larger file is uploaded, from
	// 5 MiB to 1 GiB. An upload holds at most three parts in memory, and a file
	// has at most 10,000. The default is 8 MiB.
	PartBytes int
}

// Storage is a [storage.Storage] under one prefix of a bucket. It is safe for
// concurrent use.
//
// Before its first write it checks that the server enforces the conditions on
// which commits rely. If the server does not, every write fails with an error
// that matches [errors.ErrUnsupported], and reads still work.
type Storage struct {
	client         *awss3.Client
	bucket         string
	prefix         string // empty, or ends in a slash
	stallTimeout   time.Duration
	partBytes      int
	sendsChecksums bool

	conditions    conditionCheck
	requests      atomic.Uint64
	receivedBytes atomic.Uint64
}

var _ storage.Storage = (*Storage)(nil)

// New returns the storage under prefix, which may be empty, in a bucket that
// already exists. It makes no request. See [NewClient] for the client.
func New(client *awss3.Client, bucket, prefix string, opts Options) (*Storage, error) {
	if client == nil {
		return nil, fault.Invalid("the S3 client is nil")
	}
	prefix, err := checkLocation(bucket, prefix)
	if err != nil {
		return nil, err
	}
	if opts.StallTimeout < 0 {
		return nil, fault.Invalid("StallTimeout is %v, and must not be negative", opts.StallTimeout)
	}
	partBytes := cmp.Or(opts.PartBytes, defaultPartBytes)
	if partBytes < minPartBytes || partBytes > maxPartBytes {
		return nil, fault.Invalid("PartBytes is %d, and must be from 5 MiB to 1 GiB", partBytes)
	}

	if prefix != "" {
		prefix += "/"
	}
	s := &Storage{
		bucket:         bucket,
		prefix:         prefix,
		stallTimeout:   cmp.Or(opts.StallTimeout, defaultStallTimeout),
		partBytes:      partBytes,
		sendsChecksums: client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported,
		conditions:     conditionCheck{turn: make(chan struct{}, 1)},
	}
	s.client = s.adapt(client)
	return s, nil
}

// ParseURL splits s3://bucket/prefix. The prefix may be absent, and is taken as
// written: percent signs are not decoded.
func ParseURL(url string) (bucket, prefix string, err error) {
	if len(url) < len(scheme) || !strings.EqualFold(url[:len(scheme)], scheme) {
		return "", "", fault.Invalid("the location of a bucket begins with %s", scheme)
	}
	bucket, prefix, _ = strings.Cut(url[len(scheme):], "/")
	// Only a URL refuses a colon: New takes the ARN of an access point too.
	if strings.Contains(bucket, ":") {
		return "", "", fault.Invalid("write the location as %sbucket/prefix, without credentials or a port", scheme)
	}
	prefix, err = checkLocation(bucket, prefix)
	if err != nil {
		return "", "", err
	}
	return bucket, prefix, nil
}

// checkLocation returns prefix without its outer slashes. It never quotes the
// bucket, in which a user may have put a credential.
func checkLocation(bucket, prefix string) (string, error) {
	if bucket == "" {
		return "", fault.Invalid("the bucket's name is empty")
	}
	if strings.ContainsAny(bucket, "@?# ") {
		return "", fault.Invalid("a bucket's name cannot hold credentials, a query or spaces")
	}
	prefix = strings.Trim(prefix, "/")
	if prefix == "." || (prefix != "" && !fs.ValidPath(prefix)) {
		return "", fault.Invalid(`the prefix %q must be UTF-8, with no empty, "." or ".." part`, prefix)
	}
	return prefix, nil
}

// String returns the location as s3://bucket/prefix.
func (s *Storage) String() string { return strings.TrimSuffix(s.url(""), "/") }

// Remote reports true, so that a store overlaps its reads by default.
func (*Storage) Remote() bool { return true }

// Traffic returns how many HTTP requests the storage has made, retries
// included, and how many bytes their replies' bodies held.
func (s *Storage) Traffic() (requests, bytes uint64) {
	return s.requests.Load(), s.receivedBytes.Load()
}

// key returns the key in the bucket of a store's file.
func (s *Storage) key(name string) *string { return new(s.prefix + name) }

// url returns what errors call a store's file.
func (s *Storage) url(name string) string { return scheme + s.bucket + "/" + s.prefix + name }
