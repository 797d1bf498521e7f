package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// s3Flags is what AWS's usual configuration leaves to the command line.
type s3Flags struct {
	endpoint  string
	pathStyle bool
}

func (f *s3Flags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.endpoint, "s3-endpoint", "", "the `URL` of an S3 server other than AWS (default $AWS_ENDPOINT_URL)")
	flags.BoolVar(&f.pathStyle, "s3-path-style", false, "put the bucket in the path of S3 requests, not in the host name")
}

// storage connects to s3://bucket/prefix. It makes no request.
func (f *s3Flags) storage(ctx context.Context, location string) (store.Storage, error) {
	bucket, prefix, err := s3.ParseURL(location)
	if err != nil {
		return nil, err
	}
	client, err := f.client(ctx)
	if err != nil {
		return nil, err
	}
	return s3.New(client, bucket, prefix, s3.Options{})
}

func (f *s3Flags) client(ctx context.Context) (*awss3.Client, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.Invalid("AWS configuration: %w", err)
	}
	client := s3.NewClient(cfg, func(o *awss3.Options) {
		if f.endpoint != "" {
			o.BaseEndpoint = &f.endpoint
		}
		o.UsePathStyle = f.pathStyle
	})
	return client, checkEndpoint(client.Options().BaseEndpoint)
}

// checkEndpoint never quotes the endpoint, which may hold a password.
func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	parsed := err == nil

	hasQuery := parsed && u.RawQuery != ""
	if hasQuery || strings.Contains(*endpoint, "@") {
		return fault.Invalid("the S3 endpoint cannot hold credentials or a query: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if !parsed || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fault.Invalid("the S3 endpoint (--s3-endpoint or AWS_ENDPOINT_URL) must be a URL that starts with https:// or http://")
	}
	return nil
}
