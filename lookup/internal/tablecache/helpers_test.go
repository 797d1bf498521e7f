package tablecache

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCount[N int | int64 | uint64](t *testing.T, what string, got, want N) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %d, want %d", what, got, want)
	}
}

// fixture is a cache over segments in memory, which counts their opens and closes.
type fixture struct {
	*Cache
	log bytes.Buffer

	segments       sync.Map // name to bytes
	attempts, open atomic.Int64
	// These are set before the calls that they hold up or fail.
	beforeOpen, beforeRead func(ctx context.Context, name string) error
}

func newFixture(t *testing.T, cacheBytes int64, maxOpenFiles int) *fixture {
	proceed := func(context.Context, string) error { return nil }
	f := &fixture{beforeOpen: proceed, beforeRead: proceed}
	f.Cache = New(f.openFile, cacheBytes, maxOpenFiles, slog.New(slog.NewTextHandler(&f.log, nil)))
	t.Cleanup(func() {
		must(t, f.Close())
		wantCount(t, "files open after Close", f.open.Load(), 0)
		wantCount(t, "bytes cached after Close", f.Stats().CacheBytes, 0)
	})
	return f
}

func (f *fixture) openFile(ctx context.Context, name string) (segment.File, error) {
	f.attempts.Add(1)
	if err := f.beforeOpen(ctx, name); err != nil {
		return nil, err
	}
	data, _ := f.segments.Load(name)
	f.open.Add(1)
	return &countedFile{File: segment.NewFile(bytes.NewReader(data.([]byte))), fixture: f, name: name}, nil
}

type countedFile struct {
	segment.File
	fixture *fixture
	name    string
}

func (c *countedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := c.fixture.beforeRead(ctx, c.name); err != nil {
		return err
	}
	return c.File.ReadAt(ctx, p, offset)
}

func (c *countedFile) Close() error {
	c.fixture.open.Add(-1)
	return nil
}

// gate holds up the calls for one segment until it is closed, or they are cancelled.
func gate(held string, release <-chan struct{}) func(context.Context, string) error {
	return func(ctx context.Context, name string) error {
		if name != held {
			return nil
		}
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// shortKeys make an index of one page, up to a few thousand of them.
func shortKeys(n int) []string { return paddedKeys(n, 0) }

// paddedKeys have separators of over paddingBytes, which no page's prefix shortens.
func paddedKeys(n, paddingBytes int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprintf("%05d%s%d", i/4, strings.Repeat("k", paddingBytes), i%4)
	}
	return keys
}

func valueOf(name string) string { return fmt.Sprintf("%-200s", name) }

// add writes a segment with a block for each key. Every value is valueOf(name).
func (f *fixture) add(t *testing.T, name string, keys []string) *Table {
	t.Helper()
	var out bytes.Buffer
	w, err := segment.NewWriter(&out, segment.Options{BlockBytes: 64, Compression: segment.NoCompression})
	must(t, err)
	for _, key := range keys {
		must(t, w.Set([]byte(key), []byte(valueOf(name))))
	}
	summary, err := w.Finish()
	must(t, err)
	f.segments.Store(name, out.Bytes())
	return f.NewTable(table.RefOf(name, &summary))
}

// get returns an error unless the table has key, with its usual value.
func get(ctx context.Context, tbl *Table, key string) error {
	value, state, err := tbl.Get(ctx, nil, []byte(key))
	if err != nil {
		return err
	}
	if state != table.Present || string(value) != valueOf(tbl.ref.Name) {
		return fmt.Errorf("%.20q is %v in %s, with the value %.20q", key, state, tbl.ref.Name, value)
	}
	return nil
}

// startGet runs get in a goroutine.
func startGet(ctx context.Context, tbl *Table, key string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- get(ctx, tbl, key) }()
	return done
}

// readsOf returns how many reads it takes to get the keys.
func (f *fixture) readsOf(t *testing.T, tbl *Table, keys ...string) uint64 {
	t.Helper()
	before := f.Stats().Reads
	for _, key := range keys {
		must(t, get(t.Context(), tbl, key))
	}
	return f.Stats().Reads - before
}
