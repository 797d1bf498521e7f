package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

func connectAs(t *testing.T, endpoint string, provider aws.CredentialsProvider) *s3.Storage {
	client := s3test.Client(endpoint, func(o *awss3.Options) { o.Credentials = provider })
	storage, err := s3.New(client, s3test.Bucket, "p", s3.Options{})
	must(t, err)
	return storage
}

// everyCall returns the error of each kind of call, by the start of the key that it uses.
func everyCall(ctx context.Context, s store.Storage) map[string]error {
	errs := map[string]error{}
	_, errs["segments/a"] = storagetest.ReadRange(ctx, s, "segments/a", 7, 1)
	_, _, errs["MANIFEST"] = s.ReadManifest(ctx, "")
	_, errs["filters/"] = s.List(ctx, "filters")
	errs["PROBE-"] = storagetest.WriteFile(ctx, s, "segments/b", nil)
	return errs
}

func TestErrorsNameTheObjectAndNoCredential(t *testing.T) {
	const access, secret, token = "SECRET-ACCESS-KEY-ID", "SECRET-KEY-ITSELF", "SECRET-SESSION-TOKEN"
	keys := credentials.NewStaticCredentialsProvider(access, secret, token)
	echo := func(t *testing.T) string {
		return fakeSite(t, func(x *s3test.Exchange) {
			h := x.Request.Header
			x.Send(s3test.Refusal(http.StatusForbidden, "AccessDenied", h.Get("Authorization")+h.Get("X-Amz-Security-Token")))
		}).URL
	}
	for name, c := range map[string]struct {
		endpoint func(*testing.T) string
		provider aws.CredentialsProviderFunc
	}{
		"the real server":         {func(t *testing.T) string { return server.Endpoint(t) }, keys.Retrieve},
		"a server that quotes us": {echo, keys.Retrieve},
		"a garbled credential_process": {echo, func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, &processcreds.ProviderError{Err: errors.New("output: " + secret)}
		}},
		"a missing token file": {echo, func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, fmt.Errorf("reading the token: %w", fs.ErrNotExist)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for key, err := range everyCall(t.Context(), connectAs(t, c.endpoint(t), c.provider)) {
				if !errors.Is(err, store.ErrIO) || errors.Is(err, fs.ErrNotExist) {
					t.Fatalf("%s: got %v, want an I/O error that is not about a missing file", key, err)
				}
				if text := err.Error(); !strings.Contains(text, "s3://skipstone/p/"+key) || strings.Contains(text, "SECRET") {
					t.Errorf("%s: the message is %q", key, text)
				}
			}
		})
	}
}

func TestWrongRegionNamesTheRightOne(t *testing.T) {
	site := fakeSite(t, func(x *s3test.Exchange) {
		reply := s3test.Refusal(http.StatusMovedPermanently, "PermanentRedirect", "use another endpoint")
		reply.Header.Set("X-Amz-Bucket-Region", "eu-west-3")
		x.Send(reply)
	})
	_, _, err := site.connect(t, s3.Options{}).ReadManifest(t.Context(), "")
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok || api.ErrorCode() != "PermanentRedirect" || !strings.Contains(err.Error(), "eu-west-3") {
		t.Errorf("got %v, want the SDK's error and the region", err)
	}
}

func TestMissingBucketIsNotAMissingFile(t *testing.T) {
	// SeaweedFS makes a bucket at the first write to it, where AWS refuses.
	aws := fakeSite(t, s3test.Refuse(http.StatusNotFound, "NoSuchBucket"))
	for key, err := range everyCall(t.Context(), aws.connect(t, s3.Options{})) {
		if !errors.Is(err, s3.ErrNoBucket) || !errors.Is(err, store.ErrIO) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want ErrNoBucket", key, err)
		}
	}
}
