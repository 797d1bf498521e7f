package s3_test

import (
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

func TestConforms(t *testing.T) {
	storagetest.Conformance(t, func(t *testing.T) func() store.Storage {
		endpoint, prefix := server.Endpoint(t), s3test.NewPrefix()+"/é +%2F"
		t.Parallel()
		return func() store.Storage { return connect(t, endpoint, prefix, s3.Options{}) }
	})
}

func TestParseURL(t *testing.T) {
	for url, want := range map[string][2]string{
		"s3://b":            {"b", ""},
		"s3://b/":           {"b", ""},
		"S3://b/p":          {"b", "p"},
		"s3://b.c/p/q/":     {"b.c", "p/q"},
		"s3://b/a@b:c d%20": {"b", "a@b:c d%20"},
	} {
		if bucket, prefix, err := s3.ParseURL(url); err != nil || [2]string{bucket, prefix} != want {
			t.Errorf("%s: got %q, %q, %v; want %q", url, bucket, prefix, err, want)
		}
	}
	for _, url := range []string{
		"", "s3:", "s3://", "s3:///p", "http://b/p", "s3://b/p//q", "s3://b/../q", "s3://b/.", "s3://b/\xff", "s3://host:9000/b",
		"s3://KEY:SECRET@b/p", "s3://KEY:SEC/RET@b/p", "s3://SECRET@b", "s3://b?secret=SECRET",
	} {
		_, _, err := s3.ParseURL(url)
		wantError(t, url, err, store.ErrInvalid)
		if err != nil && (strings.Contains(err.Error(), "SEC") || strings.Contains(err.Error(), "RET")) {
			t.Errorf("%s: the error repeats the secret: %v", url, err)
		}
	}
}

func TestNewRefusesBadOptions(t *testing.T) {
	client := s3test.Client(fakeSite(t, nil).URL)
	for name, opts := range map[string]s3.Options{
		"negative time-out": {StallTimeout: -time.Second},
		"small parts":       {PartBytes: 5<<20 - 1},
		"negative parts":    {PartBytes: -1},
		"huge parts":        {PartBytes: 1<<30 + 1},
	} {
		_, err := s3.New(client, "b", "", opts)
		wantError(t, name, err, store.ErrInvalid)
	}
	_, err := s3.New(nil, "b", "", s3.Options{})
	wantError(t, "no client", err, store.ErrInvalid)
}

func TestStringIsTheLocation(t *testing.T) {
	for prefix, want := range map[string]string{"": "s3://skipstone", "/p/q/": "s3://skipstone/p/q"} {
		if got := connect(t, fakeSite(t, nil).URL, prefix, s3.Options{}).String(); got != want {
			t.Errorf("prefix %q is named %s, want %s", prefix, got, want)
		}
	}
}
