package lookup_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// tombstone is the value that stands for a delete in records.
const tombstone = "\x00deleted"

type records map[string]string

// exact makes false positives too rare to meet in a test.
var exact = segment.Options{Filter: bloomblock.Options{FalsePositiveRate: 1e-12}}

// numbered returns n records whose keys are first, first+step and so on.
func numbered(first, step, n int) records {
	r := records{}
	for i := range n {
		r[key(first+i*step)] = value(first + i*step)
	}
	return r
}

func key(i int) string   { return fmt.Sprintf("key-%08d", i) }
func value(i int) string { return fmt.Sprintf("value of %d", i) }

type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// host keeps segments in memory, and counts what a Reader does with them.
type host struct {
	segments []lookup.Segment
	log      bytes.Buffer
	// beforeOpen and beforeRead may block, or fail the call.
	beforeOpen, beforeRead func(ctx context.Context, name string) error

	mu                          sync.Mutex
	files                       map[string][]byte
	written                     int
	opens, reads, open, maxOpen int
}

func (h *host) add(t failer, options segment.Options, r records) {
	t.Helper()
	var file bytes.Buffer
	w, err := segment.NewWriter(&file, options)
	must(t, err)
	for _, k := range slices.Sorted(maps.Keys(r)) {
		if r[k] == tombstone {
			must(t, w.Delete([]byte(k)))
		} else {
			must(t, w.Set([]byte(k), []byte(r[k])))
		}
	}
	summary, err := w.Finish()
	must(t, err)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.files == nil {
		h.files = map[string][]byte{}
	}
	name := fmt.Sprintf("%d.seg", h.written)
	h.files[name] = file.Bytes()
	h.written++
	h.segments = append(h.segments, lookup.Segment{Name: name, Summary: summary})
}

// interleaved makes segments that all span the same range. Key 2i is in
// segment i mod segments, and odd keys are absent.
func interleaved(t failer, options segment.Options, segments, keys int) *host {
	h := &host{}
	for i := range segments {
		h.add(t, options, numbered(2*i, 2*segments, keys))
	}
	return h
}

func (h *host) remove(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.files, name)
}

func (h *host) openFile(ctx context.Context, name string) (segment.File, error) {
	if h.beforeOpen != nil {
		if err := h.beforeOpen(ctx, name); err != nil {
			return nil, err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	data, exists := h.files[name]
	if !exists {
		return nil, fs.ErrNotExist
	}
	h.opens++
	h.open++
	h.maxOpen = max(h.maxOpen, h.open)
	return &hostFile{File: segment.NewFile(bytes.NewReader(data)), host: h, name: name}, nil
}

type hostFile struct {
	segment.File
	host   *host
	name   string
	closed bool
}

func (f *hostFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if f.host.beforeRead != nil {
		if err := f.host.beforeRead(ctx, f.name); err != nil {
			return err
		}
	}
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.host.reads++
	return f.File.ReadAt(ctx, p, offset)
}

func (f *hostFile) Close() error {
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	f.closed = true
	f.host.open--
	return nil
}

func (h *host) newReader(t failer, options lookup.Options) *lookup.Reader {
	t.Helper()
	options.Logger = slog.New(slog.NewTextHandler(&h.log, nil))
	r, err := lookup.New(h.openFile, options)
	must(t, err)
	must(t, r.Update(h.segments))
	return r
}

// reader also checks, when the test ends, that Close leaves no file open.
func (h *host) reader(t *testing.T, options lookup.Options) *lookup.Reader {
	t.Helper()
	r := h.newReader(t, options)
	t.Cleanup(func() {
		if err := r.Close(); err != nil || h.open != 0 {
			t.Errorf("Close gave %v, and left %d files open", err, h.open)
		}
	})
	return r
}

func (h *host) warnings() int { return strings.Count(h.log.String(), "level=WARN") }

type getter interface {
	Get(context.Context, []byte) ([]byte, bool, error)
}

// wantGet checks one key. A want of tombstone means not found.
func wantGet(t failer, r getter, key, want string) {
	t.Helper()
	got, found, err := r.Get(context.Background(), []byte(key))
	present := want != tombstone
	if err != nil || found != present || (got != nil) != present || (present && string(got) != want) {
		t.Fatalf("Get(%q) = %q, %v, %v; want %q", key, got, found, err, want)
	}
}

func keysOf(numbers ...int) (keys [][]byte) {
	for _, n := range numbers {
		keys = append(keys, []byte(key(n)))
	}
	return keys
}
