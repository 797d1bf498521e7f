package s3files_test

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/index/files/s3files"
	"github.com/skipstone/skipstone/lookup/store"
)

var must = storagetest.Must

// fake is a bucket that can hold what a file system cannot, and answer as other providers do.
type fake struct {
	*s3test.Proxy
	t *testing.T

	mu      sync.Mutex
	objects map[string]string
	// quirk, if set, may answer a request first.
	quirk s3test.Rule
}

func newFake(t *testing.T, objects map[string]string) *fake {
	f := &fake{Proxy: s3test.NewProxy(t, ""), t: t, objects: objects}
	f.Set(f.answer)
	return f
}

func etag(content string) string { return fmt.Sprintf(`"%x"`, md5.Sum([]byte(content))) }

func (f *fake) answer(x *s3test.Exchange) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.quirk != nil {
		f.quirk(x)
	}
	if x.Answered() {
		return
	}
	if query := x.Request.URL.Query(); query.Has("list-type") {
		x.Send(f.list(query))
		return
	}

	content, ok := f.objects[strings.TrimPrefix(x.Request.URL.Path, "/"+s3test.Bucket+"/")]
	if !ok {
		x.Send(s3test.Refusal(http.StatusNotFound, "NoSuchKey", "no such key"))
		return
	}
	var first, last int
	_, _ = fmt.Sscanf(x.Request.Header.Get("Range"), "bytes=%d-%d", &first, &last)
	last = min(last, len(content)-1)
	header := http.Header{"Etag": {etag(content)}, "Content-Range": {fmt.Sprintf("bytes %d-%d/%d", first, last, len(content))}}
	x.Send(s3test.Reply{Status: http.StatusPartialContent, Header: header, Body: []byte(content[first : last+1])})
}

func (f *fake) list(query url.Values) s3test.Reply {
	body := []byte("<ListBucketResult>")
	for _, key := range slices.Sorted(maps.Keys(f.objects)) {
		rest, ok := strings.CutPrefix(key, query.Get("prefix"))
		if ok && (!query.Has("delimiter") || !strings.Contains(rest, "/")) {
			content := f.objects[key]
			body = fmt.Appendf(body, "<Contents><Key>%s</Key><ETag>%s</ETag><Size>%d</Size></Contents>", key, etag(content), len(content))
		}
	}
	return s3test.Reply{Status: http.StatusOK, Header: http.Header{}, Body: append(body, "</ListBucketResult>"...)}
}

func (f *fake) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
}

func (f *fake) index(keys []string, options ...func(*awss3.Options)) (*files.Index, files.UpdateInfo, error) {
	opts := files.Options{Create: true, WastedReads: 1e-9, Buckets: s3files.Buckets(s3test.Client(f.URL, options...))}
	x, err := files.Open(f.t.Context(), store.Dir(f.t.TempDir()), opts)
	must(f.t, err)
	f.t.Cleanup(func() { must(f.t, x.Close()) })

	settings := files.Settings{Input: files.Input{Format: "csv", Keys: []string{"id"}}}
	for _, key := range keys {
		settings.Paths = append(settings.Paths, "s3://"+s3test.Bucket+"/"+key)
	}
	info, err := x.Update(f.t.Context(), settings, files.UpdateOptions{})
	return x, info, err
}

func filesWith(t *testing.T, view *files.View, key string) string {
	t.Helper()
	var names []string
	_, err := view.Find(t.Context(), [][]byte{[]byte(key)}, files.FindOptions{}, func(m files.Match) error {
		names = append(names, path.Base(m.File))
		return nil
	})
	must(t, err)
	return strings.Join(names, " ")
}

func viewOf(t *testing.T, x *files.Index) *files.View {
	t.Helper()
	view, err := x.View(t.Context(), files.ViewOptions{})
	must(t, err)
	return view
}

func TestTheOnlyRequestForAnObjectIsAGet(t *testing.T) {
	objects := map[string]string{}
	for i := range 30 {
		objects[fmt.Sprint("lake/", i)] = fmt.Sprint("id\n", i)
	}
	for name, keys := range map[string][]string{"a folder": {"lake"}, "a list": slices.Collect(maps.Keys(objects))} {
		f := newFake(t, objects)
		x, _, err := f.index(keys)
		must(t, err)
		requests := f.Take()
		lists := s3test.Matching(requests, "list-type")
		if lists > 5 || len(requests) != lists+len(objects) || s3test.Matching(requests, "HEAD") > 0 {
			t.Errorf("indexing %s took %q", name, requests)
		}

		got := filesWith(t, viewOf(t, x), "7")
		requests = f.Take()
		if got != "7" || len(requests) > 3 || s3test.Matching(requests, "HEAD") > 0 {
			t.Errorf("searching %s found %q by %q", name, got, requests)
		}
	}
}

func TestAnObjectMayAlsoBeAFolder(t *testing.T) {
	f := newFake(t, map[string]string{"lake": "id\n1", "lake/": "", "lake/day": "", "lake/day/a": "id\n1", "lakeside": "id\n1"})
	x, info, err := f.index([]string{"lake"})
	must(t, err)
	if got := filesWith(t, viewOf(t, x), "1"); got != "lake a" || len(info.Failures) > 0 {
		t.Errorf("found it in %q, with %v", got, info.Failures)
	}
}

func TestAPolicyNeedGrantOnlyWhatIsBelowTheFolder(t *testing.T) {
	f := newFake(t, map[string]string{"lake/a": "id\n1"})
	f.quirk = func(x *s3test.Exchange) {
		if !strings.Contains(x.Request.URL.Path+x.Request.URL.Query().Get("prefix"), "lake/") {
			s3test.Refuse(http.StatusForbidden, "AccessDenied")(x)
		}
	}
	if _, info, err := f.index([]string{"lake"}); err != nil || info.Added != 1 {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestObjectsThatAreReplacedAfterTheListingAreFollowed(t *testing.T) {
	f := newFake(t, map[string]string{"lake/a": "id\n1\n2", "lake/b": "id\n1"})
	x, _, err := f.index([]string{"lake"})
	must(t, err)
	view := viewOf(t, x)
	f.change(func() { f.objects = map[string]string{"lake/a": "id\n3\n2", "lake/merged": "id\n1\n1"} })
	if got := filesWith(t, view, "1"); got != "merged merged" {
		t.Errorf("found it in %q", got)
	}
}

// Google Cloud Storage ignores the range of an object that it decompresses.
func TestAnObjectThatIsNotSentAsStoredIsAFailure(t *testing.T) {
	const stored = "compressed bytes"
	for _, sent := range []string{"id\n1\n", strings.Repeat("id\n1\n", 9999)} {
		f := newFake(t, map[string]string{"a.csv": stored})
		f.quirk = func(x *s3test.Exchange) {
			if x.Is("a.csv") && !x.Is("list-type") {
				x.Send(s3test.Reply{Status: http.StatusOK, Header: http.Header{"Etag": {"W/" + etag(stored)}}, Body: []byte(sent)})
			}
		}
		_, info, err := f.index([]string{"a.csv"})
		if err != nil || len(info.Failures) != 1 || !strings.Contains(info.Failures[0].Err.Error(), "Content-Encoding") {
			t.Errorf("got %+v, %v", info, err)
		}
	}
}

func TestErrorsHaveAHintAndNoSecret(t *testing.T) {
	f := newFake(t, nil)
	_, _, err := f.index([]string{"lake"}, func(o *awss3.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, &processcreds.ProviderError{Err: errors.New("output: SECRET")}
		})
	})
	if !errors.Is(err, store.ErrIO) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("with a talkative credential_process: %v", err)
	}

	f.quirk = func(x *s3test.Exchange) {
		reply := s3test.Refusal(http.StatusMovedPermanently, "PermanentRedirect", "use another endpoint")
		reply.Header.Set("X-Amz-Bucket-Region", "eu-west-3")
		x.Send(reply)
	}
	if _, _, err := f.index([]string{"lake"}); err == nil || !strings.Contains(err.Error(), "eu-west-3") {
		t.Errorf("in the wrong region: %v", err)
	}
}
