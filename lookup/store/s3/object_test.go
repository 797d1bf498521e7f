package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// rangeReply is bytes 100 to 199 of a file of 1,000.
func rangeReply() s3test.Reply {
	header := http.Header{"Content-Range": {"bytes 100-199/1000"}, "Etag": {`"1"`}}
	return s3test.Reply{Status: http.StatusPartialContent, Header: header, Body: storagetest.Noise(100)}
}

func TestReadsOutlastPassingFaults(t *testing.T) {
	for name, fault := range map[string]s3test.Rule{
		"throttled":         s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"),
		"too many requests": s3test.Refuse(http.StatusTooManyRequests, "TooManyRequests"),
		"internal error":    s3test.Refuse(http.StatusInternalServerError, "InternalError"),
		"dropped":           (*s3test.Exchange).Drop,
		"silent":            (*s3test.Exchange).Stall,
		"no body": func(x *s3test.Exchange) {
			x.SendPart(rangeReply(), 0)
			x.Drop()
		},
		"cut body": func(x *s3test.Exchange) {
			x.SendPart(rangeReply(), 60)
			x.Drop()
		},
		"stalled body": func(x *s3test.Exchange) {
			x.SendPart(rangeReply(), 60)
			x.Stall()
		},
	} {
		for call, read := range map[string]func(context.Context, store.Storage) ([]byte, error){
			"range": func(ctx context.Context, s store.Storage) ([]byte, error) {
				return storagetest.ReadRange(ctx, s, "segments/a", 100, 100)
			},
			"manifest": func(ctx context.Context, s store.Storage) ([]byte, error) {
				data, _, err := s.ReadManifest(ctx, "")
				return data, err
			},
		} {
			t.Run(name+"/"+call, func(t *testing.T) {
				t.Parallel()
				passing := s3test.Times(1, fault)
				site := fakeSite(t, func(x *s3test.Exchange) {
					passing(x)
					if !x.Answered() {
						x.Send(rangeReply())
					}
				})
				storage := site.connect(t, s3.Options{StallTimeout: 100 * time.Millisecond})
				if got, err := read(t.Context(), storage); err != nil || !bytes.Equal(got, rangeReply().Body) {
					t.Errorf("after one fault: wrong bytes; error %v", err)
				}

				site.Set(fault)
				before, _ := storage.Traffic()
				_, err := read(t.Context(), storage)
				wantError(t, "a lasting fault", err, store.ErrIO)
				if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
					t.Errorf("a fault of the network passes for a short file: %v", err)
				}
				if after, _ := storage.Traffic(); after-before != s3test.Attempts {
					t.Errorf("made %d attempts, want the client's %d", after-before, s3test.Attempts)
				}
			})
		}
	}
}

func TestSlowReplyIsNoStall(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	site := fakeSite(t, func(x *s3test.Exchange) {
		reply := rangeReply()
		x.SendPart(reply, 0)
		for i := range reply.Body {
			time.Sleep(timeout * 3 / 2 / 100)
			x.SendMore(reply.Body[i : i+1])
		}
	})
	_, err := storagetest.ReadRange(t.Context(), site.connect(t, s3.Options{StallTimeout: timeout}), "segments/a", 100, 100)
	must(t, err)
}

func TestContextEndsARead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	site := fakeSite(t, func(x *s3test.Exchange) {
		x.SendPart(rangeReply(), 10)
		cancel()
		x.Stall()
	})
	storage := site.connect(t, s3.Options{})
	_, err := storagetest.ReadRange(ctx, storage, "segments/a", 100, 100)
	if !errors.Is(err, context.Canceled) || errors.Is(err, store.ErrIO) {
		t.Errorf("got %v, want a bare cancellation", err)
	}
	wantRequests(t, "a cancelled read", site.Take(), 1)

	ctx, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	_, err = storagetest.ReadRange(ctx, storage, "segments/a", 100, 100)
	wantError(t, "past the deadline", err, context.DeadlineExceeded)

	_, err = storagetest.ReadRange(t.Context(), site.connect(t, s3.Options{StallTimeout: 20 * time.Millisecond}), "segments/a", 100, 100)
	wantError(t, "stalled", err, os.ErrDeadlineExceeded)
}

func TestOnlyTheRangeAskedForIsAccepted(t *testing.T) {
	for _, c := range []struct {
		contentRange string
		bodyBytes    int
		want         error
	}{
		{"bytes 100-199/1000", 100, nil},
		{"bytes 100-199/*", 100, nil},
		{"bytes 100-999/1000", 900, nil},
		{"bytes 100-149/150", 50, io.ErrUnexpectedEOF},
		{"", 150, io.ErrUnexpectedEOF},
		{"", 1000, store.ErrIO},
		{"bytes 0-99/1000", 100, store.ErrIO},
		{"bytes 100-149/1000", 50, store.ErrIO},
		{"bytes 100-199/1000", 50, store.ErrIO},
		{"bytes 100-199/150", 100, store.ErrIO},
		{"lines 100-199/1000", 100, store.ErrIO},
	} {
		reply := s3test.Reply{Status: http.StatusOK, Body: make([]byte, c.bodyBytes)}
		if c.contentRange != "" {
			reply.Status, reply.Header = http.StatusPartialContent, http.Header{"Content-Range": {c.contentRange}}
		}
		site := fakeSite(t, func(x *s3test.Exchange) { x.Send(reply) })
		_, err := storagetest.ReadRange(t.Context(), site.connect(t, s3.Options{}), "segments/a", 100, 100)
		wantError(t, fmt.Sprint(c), err, c.want)
	}
}

func TestOpenIsFreeAndAReadIsOneRequest(t *testing.T) {
	site := fakeSite(t, func(x *s3test.Exchange) { x.Send(rangeReply()) })
	storage := site.connect(t, s3.Options{})
	f, err := storage.Open(t.Context(), "segments/a")
	must(t, err)
	wantRequests(t, "opening", site.Take(), 0)
	must(t, f.ReadAt(t.Context(), make([]byte, 100), 100))
	wantRequests(t, "reading", site.Take(), 1)
	if requests, received := storage.Traffic(); requests != 1 || received != 100 {
		t.Errorf("Traffic is %d requests and %d bytes, want 1 and 100", requests, received)
	}
}

func TestListFollowsPages(t *testing.T) {
	t.Parallel()
	const files, pageSize = 23, 5
	site := newSite(t)
	storage := site.connect(t, s3.Options{})
	for i := range files {
		must(t, storagetest.WriteFile(t.Context(), storage, fmt.Sprint("segments/", i), []byte{1}))
	}
	_, err := s3test.Client(site.URL).PutObject(t.Context(), &awss3.PutObjectInput{
		Bucket: new(s3test.Bucket), Key: new(site.prefix + "/segments/"),
	})
	must(t, err)
	throttle := s3test.Times(1, s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"), "continuation-token")
	site.Set(func(x *s3test.Exchange) {
		x.Request.URL.RawQuery += fmt.Sprint("&max-keys=", pageSize)
		throttle(x)
	})
	site.Take()
	listed, err := storage.List(t.Context(), "segments")
	must(t, err)
	names := map[string]bool{}
	for _, f := range listed {
		names[f.Name] = true
	}
	if len(listed) != files || len(names) != files {
		t.Errorf("listed %d files, %d of them distinct; want %d", len(listed), len(names), files)
	}
	wantRequests(t, "five pages, one of them throttled,", site.Take(), 6)
}

func TestListWithNoWayToContinueFails(t *testing.T) {
	for _, token := range []string{"", "<NextContinuationToken>same</NextContinuationToken>"} {
		page := "<ListBucketResult><IsTruncated>true</IsTruncated>" + token + "</ListBucketResult>"
		site := fakeSite(t, func(x *s3test.Exchange) { x.Send(s3test.Reply{Status: http.StatusOK, Body: []byte(page)}) })
		_, err := site.connect(t, s3.Options{}).List(t.Context(), "segments")
		wantError(t, page, err, store.ErrIO)
	}
}
