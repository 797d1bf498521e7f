package s3_test

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"runtime"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

const partBytes = 5 << 20

func TestUploadInParts(t *testing.T) {
	complete := []string{"POST", "uploadId="}
	for name, c := range map[string]struct {
		sizeBytes, partRequests int
		fault                   s3test.Rule
	}{
		"one part exactly":  {partBytes, 0, nil},
		"one byte more":     {partBytes + 1, 2, nil},
		"two parts exactly": {2 * partBytes, 2, nil},
		"a throttled part":  {partBytes + 1, 3, s3test.Times(1, s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"), "partNumber=1")},
		"a part's reply":    {partBytes + 1, 3, s3test.Times(1, s3test.LoseReply, "partNumber=2")},
		"the last reply":    {partBytes + 1, 2, s3test.Times(1, s3test.LoseReply, complete...)},
		"completed unseen": {partBytes + 1, 2, s3test.Times(1, func(x *s3test.Exchange) {
			x.Forward()
			s3test.Refuse(http.StatusNotFound, "NoSuchUpload")(x)
		}, complete...)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, data := newSite(t), storagetest.Noise(c.sizeBytes)
			storage := site.connect(t, s3.Options{PartBytes: partBytes})
			site.Set(c.fault)
			must(t, storagetest.WriteFile(t.Context(), storage, "segments/a", data))
			if n := s3test.Matching(site.Take(), "partNumber="); n != c.partRequests {
				t.Errorf("sent %d parts, want %d", n, c.partRequests)
			}
			got, err := storagetest.ReadRange(t.Context(), storage, "segments/a", 0, len(data))
			if err != nil || !bytes.Equal(got, data) {
				t.Errorf("the file came back changed; error %v", err)
			}
		})
	}
}

func TestFailedUploadLeavesNothing(t *testing.T) {
	denied := s3test.Refuse(http.StatusForbidden, "AccessDenied")
	expired := s3test.Refuse(http.StatusNotFound, "NoSuchUpload")
	for name, c := range map[string]struct {
		sizeBytes int
		fault     s3test.Rule // nil cancels the context
		where     []string
		want      error
	}{
		"the start":           {partBytes + 1, denied, []string{"POST", "uploads"}, store.ErrIO},
		"an early part":       {4 * partBytes, denied, []string{"partNumber=1"}, store.ErrIO},
		"the last part":       {partBytes + 1, denied, []string{"partNumber=2"}, store.ErrIO},
		"the end":             {partBytes + 1, denied, []string{"POST", "uploadId="}, store.ErrIO},
		"an expired upload":   {partBytes + 1, expired, []string{"POST", "uploadId="}, store.ErrIO},
		"every reply is lost": {100, s3test.LoseReply, []string{"PUT", "segments/"}, store.ErrIO},
		"cancelled":           {partBytes + 1, nil, []string{"partNumber="}, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := newSite(t)
			storage := site.connect(t, s3.Options{PartBytes: partBytes})
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if c.fault == nil {
				c.fault = func(x *s3test.Exchange) {
					cancel(fs.ErrClosed)
					x.Stall()
				}
			}
			site.Set(s3test.Times(always, c.fault, c.where...))
			wantError(t, "upload", storagetest.WriteFile(ctx, storage, "segments/a", make([]byte, c.sizeBytes)), c.want)

			site.Set(nil)
			_, err := storagetest.ReadRange(t.Context(), storage, "segments/a", 0, 1)
			wantError(t, "the object", err, fs.ErrNotExist)
			requests := site.Take()
			begun := s3test.Matching(requests, "uploadId=") > 0
			aborted := s3test.Matching(requests, "DELETE", "uploadId=") == 1
			if begun != aborted {
				t.Errorf("the parts were not discarded: %q", requests)
			}
		})
	}
}

func TestAbortDiscardsParts(t *testing.T) {
	t.Parallel()
	ctx, endpoint, prefix := t.Context(), server.Endpoint(t), s3test.NewPrefix()
	unfinished := func() int {
		out, err := s3test.Client(endpoint).ListMultipartUploads(ctx, &awss3.ListMultipartUploadsInput{
			Bucket: new(s3test.Bucket), Prefix: &prefix,
		})
		must(t, err)
		return len(out.Uploads)
	}
	u, err := connect(t, endpoint, prefix, s3.Options{PartBytes: partBytes}).Create(ctx, "segments/a")
	must(t, err)
	_, err = u.Write(make([]byte, partBytes+1))
	must(t, err)
	before := unfinished()
	must(t, u.Abort())
	if after := unfinished(); before != 1 || after != 0 {
		t.Errorf("the server held %d unfinished uploads before Abort and %d after, want 1 and 0", before, after)
	}
}

// It is not parallel, as it counts what the whole process allocates.
func TestUploadMemoryIsBounded(t *testing.T) {
	const parts = 16
	storage := connect(t, server.Endpoint(t), s3test.NewPrefix(), s3.Options{PartBytes: partBytes})
	u, err := storage.Create(t.Context(), "segments/a")
	must(t, err)
	piece := storagetest.Noise(64 << 10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range parts * partBytes / len(piece) {
		_, err := u.Write(piece)
		must(t, err)
	}
	must(t, u.Commit(t.Context()))
	runtime.ReadMemStats(&after)
	// Three buffers, the first one's growth, and the SDK's own.
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 6*partBytes {
		t.Errorf("%d parts allocated %d MiB in all", parts, allocated>>20)
	}
	must(t, storage.Delete(t.Context(), "segments/a"))
}
