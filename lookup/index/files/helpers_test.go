package files_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lakeURL is where every test's files are.
const lakeURL = "s3://bucket/lake"

// memoryBucket is a files.Bucket whose versions are MD5 sums, as S3's ETags are.
type memoryBucket struct {
	mu      sync.Mutex
	objects map[string]string
}

func (b *memoryBucket) put(name, content string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects["lake/"+name] = content
}

func (b *memoryBucket) remove(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, "lake/"+name)
}

func describe(key, content string) files.Object {
	return files.Object{Key: key, Version: fmt.Sprintf("%x", md5.Sum([]byte(content))), SizeBytes: int64(len(content))}
}

func (b *memoryBucket) List(_ context.Context, prefix string) ([]files.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var objects []files.Object
	for key, content := range b.objects {
		if strings.HasPrefix(key, prefix) {
			objects = append(objects, describe(key, content))
		}
	}
	return objects, nil
}

func (b *memoryBucket) Stat(_ context.Context, key string) (files.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	content, ok := b.objects[key]
	if !ok {
		return files.Object{}, fs.ErrNotExist
	}
	return describe(key, content), nil
}

func (b *memoryBucket) ReadAt(_ context.Context, object files.Object, p []byte, offset int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	content, ok := b.objects[object.Key]
	if !ok || describe(object.Key, content) != object {
		return fs.ErrNotExist
	}
	copy(p, content[offset:])
	return nil
}

// lake is some files, and the folder of their index.
type lake struct {
	*memoryBucket
	t        *testing.T
	indexDir string
}

func newLake(t *testing.T) *lake {
	return &lake{memoryBucket: &memoryBucket{objects: map[string]string{}}, t: t, indexDir: t.TempDir()}
}

func (l *lake) open(opts files.Options) *files.Index {
	l.t.Helper()
	opts.Buckets = func(context.Context, string) (files.Bucket, error) { return l.memoryBucket, nil }
	opts.Logger = slog.New(slog.DiscardHandler)
	x, err := files.Open(l.t.Context(), store.Dir(l.indexDir), opts)
	check(l.t, err)
	l.t.Cleanup(func() { check(l.t, x.Close()) })
	return x
}

// create makes an index by "id", whose false positives are too rare to upset a count.
func (l *lake) create() *files.Index {
	l.t.Helper()
	x := l.open(files.Options{Create: true, WastedReads: 1e-9})
	l.update(x, files.UpdateOptions{})
	return x
}

func keyedBy(keys ...string) files.Settings {
	return files.Settings{Paths: []string{lakeURL}, Input: files.Input{Keys: keys}}
}

func (l *lake) update(x *files.Index, opts files.UpdateOptions) files.UpdateInfo {
	l.t.Helper()
	info, err := x.Update(l.t.Context(), keyedBy("id"), opts)
	check(l.t, err)
	return info
}

func (l *lake) view(x *files.Index) *files.View {
	l.t.Helper()
	view, err := x.View(l.t.Context(), files.ViewOptions{})
	check(l.t, err)
	return view
}

// find returns each match as "key file row", with a count for the row if it counts, or as "key absent".
func find(ctx context.Context, view *files.View, opts files.FindOptions, keys string) ([]string, files.FindInfo, error) {
	var matches []string
	opts.Answered = func(a files.Answer) error {
		if a.Absent() {
			matches = append(matches, string(a.Key)+" absent")
		}
		return nil
	}
	info, err := view.Find(ctx, bytes.Fields([]byte(keys)), opts, func(m files.Match) error {
		row := string(m.Row)
		if opts.Count {
			row = fmt.Sprint(m.Rows)
		}
		matches = append(matches, strings.TrimSpace(fmt.Sprintf("%s %s %s", m.Key, filepath.Base(m.File), row)))
		return nil
	})
	return matches, info, err
}

func (l *lake) expect(view *files.View, opts files.FindOptions, keys string, want ...string) files.FindInfo {
	l.t.Helper()
	got, info, err := find(l.t.Context(), view, opts, keys)
	if err != nil || !slices.Equal(got, want) {
		l.t.Errorf("%s: got %q, %v; want %q", keys, got, err, want)
	}
	return info
}
