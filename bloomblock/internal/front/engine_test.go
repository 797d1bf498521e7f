package front

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Package fronttest has the tests on real databases. Those here need an engine
// that does on cue what Pebble does only by chance.

var errNotFound = errors.New("not found")

// textEngine is a database whose tables are text files: a stamp, and then the keys.
type textEngine struct {
	t    *testing.T
	dir  string
	live map[uint64][]string
	// beforeKeys, if set, runs before a table's keys are read.
	beforeKeys func()
	scans      int
}

func newTextEngine(t *testing.T) *textEngine {
	return &textEngine{t: t, dir: t.TempDir(), live: map[uint64][]string{}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (e *textEngine) path(number uint64) string {
	return filepath.Join(e.dir, fmt.Sprintf("%06d.sst", number))
}

func (e *textEngine) addTable(number uint64, keys ...string) {
	e.live[number] = keys
	check(e.t, os.WriteFile(e.path(number), fmt.Appendf(nil, "stamp-%d %s", number, strings.Join(keys, " ")), 0o600))
}

// start returns a front that has loaded or built its filter, or failed to.
func (e *textEngine) start(opts Options) (*Front, error) {
	opts.CheckInterval = time.Hour
	opts.SpareKeys = 16
	opts.TrustComparer = true
	db := Database{FS: localFS{}, Dir: e.dir, Comparer: Comparer{Name: "text", Compare: compareText}, ErrNotFound: errNotFound}
	f, err := New(db, opts)
	check(e.t, err)
	check(e.t, f.Start(e))
	return f, f.WaitReady(e.t.Context())
}

func compareText(a, b []byte) int { return strings.Compare(string(a), string(b)) }

func (e *textEngine) checkFindsAll(f *Front) {
	e.t.Helper()
	for _, keys := range e.live {
		for _, key := range keys {
			if found, err := f.Has([]byte(key)); !found || err != nil {
				e.t.Errorf("%s is hidden, with error %v", key, err)
			}
		}
	}
}

// Get finds every key, so that only the filter can hide one.
func (*textEngine) Get([]byte) ([]byte, io.Closer, error) { return nil, io.NopCloser(nil), nil }
func (*textEngine) AsyncFlush() (<-chan struct{}, error)  { return nil, errors.ErrUnsupported }
func (*textEngine) Close() error                          { return nil }
func (*textEngine) Activity() Activity                    { return Activity{} }

func (e *textEngine) List() ([]Table, io.Closer, error) {
	var tables []Table
	for number := range e.live {
		tables = append(tables, Table{Number: number, SizeBytes: 1})
	}
	return tables, io.NopCloser(nil), nil
}

func (e *textEngine) OpenTable(path string) (TableReader, error) {
	text, err := os.ReadFile(path)
	return textTable{engine: e, words: strings.Fields(string(text))}, err
}

type textTable struct {
	engine *textEngine
	words  []string
}

func (t textTable) Properties() (string, uint64, error) {
	return t.words[0], uint64(len(t.words) - 1), nil
}
func (textTable) Close() error { return nil }

func (t textTable) Keys(_ []byte, yield func([]byte) bool) error {
	t.engine.scans++
	if t.engine.beforeKeys != nil {
		t.engine.beforeKeys()
	}
	for _, key := range t.words[1:] {
		if !yield([]byte(key)) {
			break
		}
	}
	return nil
}

type localFS struct{}

func (localFS) Open(path string) (File, error)        { return os.Open(path) }
func (localFS) Create(path string) (File, error)      { return os.Create(path) }
func (localFS) OpenDir(path string) (File, error)     { return os.Open(path) }
func (localFS) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }
func (localFS) Rename(from, to string) error          { return os.Rename(from, to) }
func (localFS) Remove(path string) error              { return os.Remove(path) }
func (localFS) LinkOrCopy(from, to string) error      { return os.Link(from, to) }
func (localFS) PathJoin(elements ...string) string    { return filepath.Join(elements...) }
func (localFS) PathBase(path string) string           { return filepath.Base(path) }
