package s3_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

var server s3test.Server

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	if _, err := exec.LookPath("weed"); err != nil {
		fmt.Fprintln(os.Stderr, "weed (SeaweedFS) is not on the PATH, so the tests that need an S3 server are skipped")
	}
	defer server.Stop()
	m.Run()
}

var (
	must      = storagetest.Must
	wantError = storagetest.WantError
)

// site is an unused prefix behind a proxy of its own.
type site struct {
	*s3test.Proxy
	prefix string
}

// newSite is on the real server.
func newSite(t testing.TB) site {
	return site{s3test.NewProxy(t, server.Endpoint(t)), s3test.NewPrefix()}
}

// fakeSite has no server behind it: rule answers every request.
func fakeSite(t testing.TB, rule s3test.Rule) site {
	s := site{s3test.NewProxy(t, ""), s3test.NewPrefix()}
	s.Set(rule)
	return s
}

func (s site) connect(t testing.TB, opts s3.Options) *s3.Storage {
	return connect(t, s.URL, s.prefix, opts)
}

func connect(t testing.TB, endpoint, prefix string, opts s3.Options) *s3.Storage {
	t.Helper()
	storage, err := s3.New(s3test.Client(endpoint), s3test.Bucket, prefix, opts)
	must(t, err)
	return storage
}

func wantRequests(t testing.TB, what string, requests []string, want int) {
	t.Helper()
	if len(requests) != want {
		t.Errorf("%s took %d requests, want %d: %q", what, len(requests), want, requests[:min(len(requests), 40)])
	}
}
