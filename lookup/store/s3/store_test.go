package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

func openOn(t testing.TB, storage store.Storage, opts store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), storage, opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s site) open(t testing.TB, opts store.Options) *store.Store {
	t.Helper()
	return openOn(t, s.connect(t, s3.Options{}), opts)
}

// set commits alternating keys and values.
func set(ctx context.Context, s *store.Store, pairs ...string) error {
	batch := s.NewBatch(ctx)
	for i := 0; i < len(pairs); i += 2 {
		if err := batch.Set([]byte(pairs[i]), []byte(pairs[i+1])); err != nil {
			return err
		}
	}
	_, err := batch.Commit(ctx)
	return err
}

// wantValue takes the empty string for an absent key.
func wantValue(t testing.TB, s *store.Store, key, want string) {
	t.Helper()
	if got, found, err := s.Get(t.Context(), []byte(key)); err != nil || found != (want != "") || string(got) != want {
		t.Errorf("%s is %q (found: %v, error: %v), want %q", key, got, found, err, want)
	}
}

func TestMissingBucketAndMissingStoreDiffer(t *testing.T) {
	endpoint := server.Endpoint(t)
	_, err := store.Open(t.Context(), connect(t, endpoint, s3test.NewPrefix(), s3.Options{}), store.Options{})
	wantError(t, "an empty prefix", err, store.ErrNoStore)

	storage, err := s3.New(s3test.Client(endpoint), "never-made", "p", s3.Options{})
	must(t, err)
	for _, create := range []bool{false, true} {
		_, err := store.Open(t.Context(), storage, store.Options{Create: create})
		if !errors.Is(err, s3.ErrNoBucket) || errors.Is(err, store.ErrNoStore) {
			t.Errorf("with Create %v: got %v, want ErrNoBucket", create, err)
		}
	}
}

func TestCommitHappensOnceOrSaysItCannotTell(t *testing.T) {
	swap := []string{"PUT", "/MANIFEST"}
	unavailable := s3test.Refuse(http.StatusServiceUnavailable, "SlowDown")
	for name, c := range map[string]struct {
		// fault is given another writer's commit, to make when it likes.
		fault   func(rival func()) s3test.Rule
		want    error
		applied bool
	}{
		"races": {func(func()) s3test.Rule {
			return s3test.Times(s3test.Attempts+1, s3test.Refuse(http.StatusConflict, "ConditionalRequestConflict"), swap...)
		}, nil, true},
		"throttling":   {func(func()) s3test.Rule { return s3test.Times(s3test.Attempts+1, unavailable, swap...) }, nil, true},
		"a lost reply": {func(func()) s3test.Rule { return s3test.Times(1, s3test.LoseReply, swap...) }, nil, true},
		"a lost reply, and a rival on top": {func(rival func()) s3test.Rule {
			return s3test.Times(1, func(x *s3test.Exchange) {
				x.Forward()
				rival()
				x.Drop()
			}, swap...)
		}, nil, true},
		"a rival first, and a lost refusal": {func(rival func()) s3test.Rule {
			return s3test.Times(1, func(x *s3test.Exchange) {
				rival()
				s3test.LoseReply(x)
			}, swap...)
		}, nil, true},
		"a request that lands after the read-back": {func(func()) s3test.Rule {
			var delayed atomic.Pointer[s3test.Exchange]
			hold := s3test.Times(s3test.Attempts, func(x *s3test.Exchange) {
				delayed.Store(x)
				x.Drop()
			}, swap...)
			return func(x *s3test.Exchange) {
				hold(x)
				if x.Is("GET", "/MANIFEST") && delayed.Load() != nil {
					reply := x.Forward()
					delayed.Swap(nil).Forward()
					x.Send(reply)
				}
			}
		}, nil, true},
		"a lost reply, then an outage": {func(func()) s3test.Rule {
			var down atomic.Bool
			return func(x *s3test.Exchange) {
				if down.Load() {
					unavailable(x)
				} else if x.Is(swap...) {
					down.Store(true)
					s3test.LoseReply(x)
				}
			}
		}, store.ErrCommitUnknown, true},
		"no swap gets through": {func(func()) s3test.Rule {
			return s3test.Times(always, unavailable, swap...)
		}, store.ErrCommitUnknown, false},
		"no filter gets through": {func(func()) s3test.Rule {
			return s3test.Times(always, unavailable, "PUT", "/filters/")
		}, store.ErrIO, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, site := t.Context(), newSite(t)
			direct := func() *store.Store {
				return openOn(t, connect(t, server.Endpoint(t), site.prefix, s3.Options{}), store.Options{Create: true})
			}
			rival := direct()
			must(t, set(ctx, rival, "first", "1"))
			writer := site.open(t, store.Options{})
			site.Set(c.fault(func() { wantError(t, "the rival", set(ctx, rival, "rival", "1"), nil) }))
			wantError(t, "the commit", set(ctx, writer, "ours", "1"), c.want)

			after, commits, value := direct(), 1, ""
			if c.applied {
				commits, value = 2, "1"
			}
			if _, found, _ := rival.Get(ctx, []byte("rival")); found {
				commits++
				wantValue(t, after, "rival", "1")
			}
			wantValue(t, after, "ours", value)
			if after.Generation() != uint64(commits) || len(after.Segments()) != commits {
				t.Errorf("%d commits made generation %d, with %d segments", commits, after.Generation(), len(after.Segments()))
			}
		})
	}
}

func TestRefusedWriterKnowsThatNothingChanged(t *testing.T) {
	for want, rule := range map[error]s3test.Rule{
		errors.ErrUnsupported: ignoring("If-Match"),
		store.ErrIO:           s3test.Times(always, s3test.Refuse(http.StatusForbidden, "AccessDenied"), "PUT"),
	} {
		site := newSite(t)
		must(t, set(t.Context(), site.open(t, store.Options{Create: true}), "k", "old"))
		site.Set(rule)
		s := site.open(t, store.Options{Strict: true})
		wantError(t, "a batch", set(t.Context(), s, "k", "new"), want)
		_, err := s.DropOldest(t.Context(), 1)
		wantError(t, "a commit of no files", err, want)
		wantValue(t, s, "k", "old")
	}
}

func TestFreshness(t *testing.T) {
	t.Parallel()
	const bound = 50 * time.Millisecond
	ctx, site := t.Context(), newSite(t)
	writer := site.open(t, store.Options{Create: true})
	must(t, set(ctx, writer, "old", "1"))
	plain, strict := site.open(t, store.Options{}), site.open(t, store.Options{Strict: true})
	bounded, lax := site.open(t, store.Options{MaxStaleness: bound}), site.open(t, store.Options{MaxStaleness: time.Hour})

	must(t, set(ctx, writer, "new", "1"))
	site.Take()
	wantValue(t, plain, "new", "")
	wantValue(t, lax, "new", "")
	wantRequests(t, "misses in the known generation", site.Take(), 0)
	must(t, plain.Refresh(ctx))
	wantRequests(t, "refreshing past one commit", site.Take(), 2)
	if plain.Generation() != 2 || lax.Generation() != 1 {
		t.Errorf("the generations are %d and %d, want 2 and 1", plain.Generation(), lax.Generation())
	}
	wantValue(t, plain, "new", "1")
	wantValue(t, strict, "new", "1")
	time.Sleep(bound)
	wantValue(t, bounded, "new", "1")

	site.Set(s3test.Times(always, s3test.Refuse(http.StatusServiceUnavailable, "SlowDown"), "/MANIFEST"))
	time.Sleep(bound)
	for _, s := range []*store.Store{strict, bounded} {
		_, _, err := s.Get(ctx, []byte("absent"))
		wantError(t, "a miss that cannot be checked", err, store.ErrIO)
	}
}

func TestReadersOfCompactedSegments(t *testing.T) {
	t.Parallel()
	ctx, site := t.Context(), newSite(t)
	writer := site.open(t, store.Options{Create: true, SegmentKeys: 1})
	must(t, set(ctx, writer, "a", "1", "b", "2"))
	reader := site.open(t, store.Options{})
	snapshot, err := reader.Snapshot(ctx)
	must(t, err)
	_, err = writer.Compact(ctx, store.CompactOptions{})
	must(t, err)
	_, err = writer.Clean(ctx, store.CleanOptions{Grace: -1})
	must(t, err)

	_, _, err = snapshot.Get(ctx, []byte("a"))
	wantError(t, "the snapshot", err, store.ErrSnapshotExpired)
	wantValue(t, reader, "a", "1")

	must(t, site.connect(t, s3.Options{}).Delete(ctx, writer.Segments()[0].Name))
	_, _, err = site.open(t, store.Options{}).Get(ctx, []byte("a"))
	wantError(t, "a live segment that is gone", err, store.ErrDamaged)
}

func TestReadsOverlapAndTheNewestWins(t *testing.T) {
	t.Parallel()
	const versions = 4
	ctx, site := t.Context(), newSite(t)
	writer := site.open(t, store.Options{Create: true})
	for i := 1; i <= versions; i++ {
		must(t, set(ctx, writer, "k", fmt.Sprint(i)))
	}
	newest := writer.Segments()[versions-1].Name

	// The newest segment answers only once each older one has sent its value.
	var olderReplies atomic.Int32
	othersDone := make(chan struct{})
	site.Set(func(x *s3test.Exchange) {
		if x.Is(newest) {
			select {
			case <-othersDone:
			case <-time.After(20 * time.Second):
				t.Error("the older segments were not read while the newest was slow")
			}
		} else if x.Is(".seg") {
			x.Send(x.Forward())
			if olderReplies.Add(1) == 2*(versions-1) {
				close(othersDone)
			}
		}
	})
	wantValue(t, site.open(t, store.Options{}), "k", fmt.Sprint(versions))

	denied := s3test.Refuse(http.StatusForbidden, "AccessDenied")
	site.Set(s3test.Times(always, denied, newest))
	_, _, err := site.open(t, store.Options{}).Get(ctx, []byte("k"))
	wantError(t, "when only older values can be read", err, store.ErrIO)
	site.Set(s3test.Times(always, denied, writer.Segments()[0].Name))
	wantValue(t, site.open(t, store.Options{}), "k", fmt.Sprint(versions))
}

// uploadTree copies a directory to the bucket file by file, as a sync tool does.
func uploadTree(t testing.TB, dir, prefix string) {
	client := s3test.Client(server.Endpoint(t))
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		_, err = client.PutObject(t.Context(), &awss3.PutObjectInput{Bucket: new(s3test.Bucket), Key: new(prefix + "/" + name), Body: f})
		return errors.Join(err, f.Close())
	}))
}

func downloadTree(t testing.TB, prefix, dir string) {
	client := s3test.Client(server.Endpoint(t))
	list, err := client.ListObjectsV2(t.Context(), &awss3.ListObjectsV2Input{Bucket: new(s3test.Bucket), Prefix: new(prefix + "/")})
	must(t, err)
	for _, object := range list.Contents {
		path := filepath.Join(dir, (*object.Key)[len(prefix):])
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		out, err := client.GetObject(t.Context(), &awss3.GetObjectInput{Bucket: new(s3test.Bucket), Key: object.Key})
		must(t, err)
		f, err := os.Create(path)
		must(t, err)
		_, err = f.ReadFrom(out.Body)
		must(t, errors.Join(err, f.Close(), out.Body.Close()))
	}
}

func TestStoreIsCopiedBetweenDirectoryAndBucket(t *testing.T) {
	t.Parallel()
	ctx, site, here, back := t.Context(), newSite(t), t.TempDir(), t.TempDir()
	must(t, set(ctx, openOn(t, store.Dir(here), store.Options{Create: true, SegmentKeys: 1}), "a", "1", "b", "1"))

	uploadTree(t, here, site.prefix)
	remote := site.open(t, store.Options{})
	wantValue(t, remote, "a", "1")
	must(t, set(ctx, remote, "b", "2"))

	downloadTree(t, site.prefix, back)
	local := openOn(t, store.Dir(back), store.Options{})
	must(t, set(ctx, local, "c", "3"))
	for key, value := range map[string]string{"a": "1", "b": "2", "c": "3", "d": ""} {
		wantValue(t, local, key, value)
	}
	if n := remote.Stats().UnfilteredSegments + local.Stats().UnfilteredSegments; n != 0 {
		t.Errorf("%d filters did not survive the copies", n)
	}
}
