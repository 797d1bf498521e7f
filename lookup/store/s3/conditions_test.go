package s3_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"net/http"
	"regexp"
	"sync"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

const always = math.MaxInt

func ignoring(header string) s3test.Rule {
	return func(x *s3test.Exchange) { x.Request.Header.Del(header) }
}

func refusing(header string, status int, code string) s3test.Rule {
	return func(x *s3test.Exchange) {
		if x.Is("PUT") && x.Request.Header.Get(header) != "" {
			s3test.Refuse(status, code)(x)
		}
	}
}

func TestServerThatMishandlesConditionsIsOnlyRead(t *testing.T) {
	for name, flaw := range map[string]s3test.Rule{
		"ignores If-Match":        ignoring("If-Match"),
		"ignores If-None-Match":   ignoring("If-None-Match"),
		"lacks If-Match":          refusing("If-Match", http.StatusNotImplemented, "NotImplemented"),
		"always refuses If-Match": refusing("If-Match", http.StatusPreconditionFailed, "PreconditionFailed"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, site := t.Context(), newSite(t)
			version, err := site.connect(t, s3.Options{}).SwapManifest(ctx, "", []byte("one"))
			must(t, err)
			site.Set(flaw)
			storage := site.connect(t, s3.Options{})

			_, err = storage.SwapManifest(ctx, version, []byte("two"))
			wantError(t, "swap", err, errors.ErrUnsupported)
			site.Take()
			wantError(t, "write", storagetest.WriteFile(ctx, storage, "segments/a", nil), errors.ErrUnsupported)
			wantError(t, "delete", storage.Delete(ctx, "MANIFEST"), errors.ErrUnsupported)
			wantRequests(t, "being refused again", site.Take(), 0)

			_, _, err = storage.ReadManifest(ctx, version)
			wantError(t, "read", err, store.ErrUnchanged)
			if files, err := storage.List(ctx, ""); err != nil || len(files) != 1 {
				t.Errorf("the prefix holds %v, want only the manifest; error %v", files, err)
			}
		})
	}
}

func TestConditionsAreTriedOnce(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), newSite(t)
	storage := site.connect(t, s3.Options{})
	_, _, err := storage.ReadManifest(ctx, "")
	wantError(t, "reading", err, fs.ErrNotExist)
	wantRequests(t, "reading", site.Take(), 1)

	site.Set(s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"))
	if _, err := storage.Create(ctx, "segments/a"); !errors.Is(err, store.ErrIO) || errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("during an outage: got %v, want an I/O error and no verdict", err)
	}
	site.Set(nil)
	site.Take()
	var writers sync.WaitGroup
	for _, name := range "abcdefgh" { // SeaweedFS takes seconds over each contended write
		writers.Go(func() { wantError(t, "afterwards", storage.Delete(ctx, "segments/"+string(name)), nil) })
	}
	writers.Wait()
	if n := s3test.Matching(site.Take(), "PROBE-"); n != 6 {
		t.Errorf("eight writers made %d requests about probes, want 6 in all", n)
	}
}

func TestLostRepliesDoNotChangeTheVerdict(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.Set(func(x *s3test.Exchange) {
		if firstAttempt.MatchString(x.Request.Header.Get("Amz-Sdk-Request")) {
			s3test.LoseReply(x)
		}
	})
	must(t, storagetest.WriteFile(t.Context(), site.connect(t, s3.Options{}), "segments/a", nil))
	if n := s3test.Matching(site.Take(), "PUT", "PROBE-"); n != 8 {
		t.Errorf("%d PUTs of the probe, want each of four twice", n)
	}
}

var firstAttempt = regexp.MustCompile(`attempt=1\b`)

func TestAbandonedProbesAreSwept(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), newSite(t)
	_, err := s3test.Client(site.URL).PutObject(ctx, &awss3.PutObjectInput{
		Bucket: new(s3test.Bucket), Key: new(site.prefix + "/PROBE-notes.txt"), Body: bytes.NewReader([]byte("not ours")),
	})
	must(t, err)
	firstWriteLeaves := func(want int) {
		t.Helper()
		storage := site.connect(t, s3.Options{})
		must(t, storage.Delete(ctx, "segments/a"))
		if files, err := storage.List(ctx, ""); err != nil || len(files) != want {
			t.Errorf("the prefix holds %v, want %d files; error %v", files, want, err)
		}
	}
	site.Set(s3test.Times(1, s3test.Refuse(http.StatusForbidden, "AccessDenied"), "DELETE", "PROBE-"))
	firstWriteLeaves(2)
	firstWriteLeaves(2) // its writer may still be at work

	year := regexp.MustCompile(`<LastModified>\d+`)
	site.Set(func(x *s3test.Exchange) {
		reply := x.Forward()
		reply.Body = year.ReplaceAll(reply.Body, []byte("<LastModified>2001"))
		x.Send(reply)
	})
	firstWriteLeaves(1)
}

func TestSwapUnderFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault   s3test.Rule
		times   int
		want    error
		applied bool
	}{
		"a race":             {s3test.Refuse(http.StatusConflict, "ConditionalRequestConflict"), 2, nil, true},
		"endless races":      {s3test.Refuse(http.StatusConflict, "ConditionalRequestConflict"), always, store.ErrIO, false},
		"throttled":          {s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"), 2, nil, true},
		"a lost request":     {(*s3test.Exchange).Drop, 1, nil, true},
		"a lost reply":       {s3test.LoseReply, 1, store.ErrConflict, true},
		"a manifest is gone": {s3test.Refuse(http.StatusNotFound, "NoSuchKey"), 1, store.ErrConflict, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, site := t.Context(), newSite(t)
			storage := site.connect(t, s3.Options{})
			version, err := storage.SwapManifest(ctx, "", []byte("one"))
			must(t, err)
			site.Set(s3test.Times(c.times, c.fault, "PUT"))
			_, err = storage.SwapManifest(ctx, version, []byte("two"))
			wantError(t, "swap", err, c.want)
			if data, _, err := storage.ReadManifest(ctx, ""); err != nil || (string(data) == "two") != c.applied {
				t.Errorf("the manifest is %q; error %v", data, err)
			}
		})
	}
}
