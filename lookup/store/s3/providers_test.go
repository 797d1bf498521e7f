package s3_test

import (
	"bytes"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// These tests put a provider's reported behaviour in front of SeaweedFS. None
// reaches the provider itself.

// wantCompareAndSwap creates a manifest, replaces it, and is refused a stale swap.
func wantCompareAndSwap(t *testing.T, storage store.Storage) {
	t.Helper()
	ctx := t.Context()
	one, err := storage.SwapManifest(ctx, "", []byte("one"))
	must(t, err)
	two, err := storage.SwapManifest(ctx, one, []byte("two"))
	must(t, err)
	_, err = storage.SwapManifest(ctx, one, []byte("three"))
	wantError(t, "a stale swap", err, store.ErrConflict)
	if data, version, err := storage.ReadManifest(ctx, one); err != nil || string(data) != "two" || version != two {
		t.Errorf("the manifest is %q at %s, want two at %s; error %v", data, version, two, err)
	}
	if files, err := storage.List(ctx, ""); err != nil || len(files) != 1 {
		t.Errorf("the prefix holds %v, want only the manifest; error %v", files, err)
	}
}

// unquotedIfMatch is Ceph's gateway, which compares the header with a bare ETag.
func unquotedIfMatch(x *s3test.Exchange) {
	switch etag := x.Request.Header.Get("If-Match"); {
	case strings.HasPrefix(etag, `"`):
		s3test.Refuse(http.StatusPreconditionFailed, "PreconditionFailed")(x)
	case etag != "":
		x.Request.Header.Set("If-Match", `"`+etag+`"`)
	}
}

func TestIfMatchThatHoldsOnlyUnquoted(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.Set(unquotedIfMatch)
	wantCompareAndSwap(t, site.connect(t, s3.Options{}))

	site.Set(func(x *s3test.Exchange) {
		unquotedIfMatch(x)
		x.Request.Header.Del("If-Match")
	})
	err := site.connect(t, s3.Options{}).Delete(t.Context(), "segments/a")
	wantError(t, "a server that refuses one form and ignores the other", err, errors.ErrUnsupported)
}

// R2's limit. The client's own policy would give up after 15 ms.
func TestOneWritePerSecondToAKey(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	written, refusals := map[string]time.Time{}, 0
	site := newSite(t)
	site.Set(func(x *s3test.Exchange) {
		mu.Lock()
		defer mu.Unlock()
		switch key := x.Request.URL.Path; {
		case !x.Is("PUT ") && !x.Is("DELETE "):
		case time.Since(written[key]) < time.Second:
			refusals++
			s3test.Refuse(http.StatusTooManyRequests, "TooManyRequests")(x)
		default:
			written[key] = time.Now()
		}
	})
	wantCompareAndSwap(t, site.connect(t, s3.Options{}))
	mu.Lock()
	defer mu.Unlock()
	if refusals < 1 || refusals > 6 {
		t.Errorf("%d refusals, want at most one for each of six repeated writes", refusals)
	}
}

// Google Cloud Storage rewrites Accept-Encoding, and has conditions of its own.
func TestGoogleCloudStorageIsRead(t *testing.T) {
	for name, conditions := range map[string]s3test.Rule{
		"ignores conditions": ignoring("If-Match"),
		"rejects conditions": refusing("If-None-Match", http.StatusBadRequest, "NotImplemented"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, site := t.Context(), newSite(t)
			must(t, storagetest.WriteFile(ctx, site.connect(t, s3.Options{}), "segments/a", []byte("data")))
			site.Set(func(x *s3test.Exchange) {
				if got := x.Request.Header.Get("Accept-Encoding"); got != "identity" {
					t.Errorf("Accept-Encoding is %q: a compressed reply has other offsets and another ETag", got)
				}
				if strings.Contains(x.Request.Header.Get("Authorization"), "accept-encoding") {
					s3test.Refuse(http.StatusForbidden, "SignatureDoesNotMatch")(x)
				} else {
					conditions(x)
				}
			})
			storage := site.connect(t, s3.Options{})
			if data, err := storagetest.ReadRange(ctx, storage, "segments/a", 1, 3); err != nil || string(data) != "ata" {
				t.Errorf("read %q, %v", data, err)
			}
			wantError(t, "write", storagetest.WriteFile(ctx, storage, "segments/b", nil), errors.ErrUnsupported)
			if files, err := storage.List(ctx, "segments"); err != nil || len(files) != 1 {
				t.Errorf("listed %v, %v", files, err)
			}
		})
	}
}

// MinIO refuses a chunk of more than 16 MiB.
func TestHTTPSUploadsHaveChecksumsAndNoChunks(t *testing.T) {
	t.Parallel()
	ctx, proxy := t.Context(), s3test.NewTLSProxy(t, server.Endpoint(t))
	proxy.Set(func(x *s3test.Exchange) {
		h := x.Request.Header
		if x.Is("PUT ") && (h.Get("X-Amz-Checksum-Crc32") == "" || h.Get("X-Amz-Trailer") != "" || h.Get("Content-Encoding") != "") {
			t.Errorf("%s has the headers %v", x.Request.URL, h)
		}
	})
	const partBytes = 17 << 20
	storage, err := s3.New(s3test.Client(proxy.URL, proxy.Trust), s3test.Bucket, s3test.NewPrefix(), s3.Options{PartBytes: partBytes})
	must(t, err)
	wantCompareAndSwap(t, storage)
	data := storagetest.Noise(partBytes + 100)
	must(t, storagetest.WriteFile(ctx, storage, "segments/a", data))
	if got, err := storagetest.ReadRange(ctx, storage, "segments/a", 0, len(data)); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the file came back different; error %v", err)
	}
}

func TestListOfKeysThatXMLCannotHold(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"encoded": {
			"<EncodingType>url</EncodingType><Contents><Key>p%2B/segments/a%01+b%2B</Key><Size>1</Size></Contents>",
			"segments/a\x01 b+",
		},
		"encoding is ignored": {"<Contents><Key>p+/segments/a%01+b</Key><Size>1</Size></Contents>", "segments/a%01+b"},
	} {
		site := fakeSite(t, func(x *s3test.Exchange) {
			if !x.Is("encoding-type=url") {
				c.reply = "<Contents><Key>p+/segments/a&#x1;</Key></Contents>" // as AWS sends it
			}
			x.Send(s3test.Reply{Status: http.StatusOK, Body: []byte("<ListBucketResult>" + c.reply + "</ListBucketResult>")})
		})
		files, err := connect(t, site.URL, "p+", s3.Options{}).List(t.Context(), "segments")
		if err != nil || len(files) != 1 || files[0].Name != c.want {
			t.Errorf("%s: listed %v, want %q; error %v", name, files, c.want, err)
		}
	}
}

func TestADirectoryBucketsProbesAreSwept(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), newSite(t)
	site.Set(s3test.Times(1, s3test.Refuse(http.StatusForbidden, "AccessDenied"), "DELETE", "PROBE-"))
	// The name has the length of a probe's, and the file has its size.
	other := strings.Repeat("x", 32)
	must(t, storagetest.WriteFile(ctx, site.connect(t, s3.Options{}), other, []byte(other)))

	year := regexp.MustCompile(`<LastModified>\d+`)
	site.Set(func(x *s3test.Exchange) {
		if prefix := x.Request.URL.Query().Get("prefix"); prefix != "" && !strings.HasSuffix(prefix, "/") {
			s3test.Refuse(http.StatusBadRequest, "InvalidRequest")(x)
			return
		}
		reply := x.Forward()
		reply.Body = year.ReplaceAll(reply.Body, []byte("<LastModified>2001"))
		x.Send(reply)
	})
	storage := site.connect(t, s3.Options{})
	before, err := storage.List(ctx, "")
	must(t, errors.Join(err, storage.Delete(ctx, "segments/a")))
	if after, err := storage.List(ctx, ""); err != nil || len(before) != 2 || len(after) != 1 || after[0].Name != other {
		t.Errorf("the prefix went from %v to %v, want the dead probe gone; error %v", before, after, err)
	}
}
