package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// deleteKey, as a value, makes the helpers write a tombstone.
const deleteKey = "<delete>"

var errStorageDown = errors.New("the storage is down")

// unroute takes every segment of a store out of its routing filter, which leaves it
// as an older release may have.
func unroute(t testing.TB, storage store.Storage) {
	t.Helper()
	wantNoError(t, openStore(t, storage, store.Options{}).Unroute(t.Context()))
}

// warnings collects what a store logs.
type warnings struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *warnings) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *warnings) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func (w *warnings) logger() *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

// openStore opens or creates a store. Unless opts has a logger, any warning
// fails the test.
func openStore(t testing.TB, storage store.Storage, opts store.Options) *store.Store {
	t.Helper()
	var logged warnings
	opts.Create = true
	if opts.Logger == nil {
		opts.Logger = logged.logger()
	}
	s, err := store.Open(t.Context(), storage, opts)
	wantNoError(t, err)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if text := logged.String(); text != "" {
			t.Errorf("unexpected warnings:\n%s", text)
		}
	})
	return s
}

// fillBatch writes alternating keys and values to a new batch.
func fillBatch(t testing.TB, s *store.Store, pairs ...string) *store.Batch {
	t.Helper()
	batch := s.NewBatch(t.Context())
	wantNoError(t, writePairs(batch, pairs...))
	return batch
}

func writePairs(batch *store.Batch, pairs ...string) (err error) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == deleteKey {
			err = batch.Delete([]byte(pair[0]))
		} else {
			err = batch.Set([]byte(pair[0]), []byte(pair[1]))
		}
		if err != nil {
			break
		}
	}
	return err
}

// put commits alternating keys and values.
func put(t testing.TB, s *store.Store, pairs ...string) store.CommitInfo {
	t.Helper()
	info, err := fillBatch(t, s, pairs...).Commit(t.Context())
	wantNoError(t, err)
	return info
}

// testKey scatters its numbers, so that segments of consecutive ones overlap.
func testKey(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) }

// testPairs returns n keys from number first on, each followed by its value.
func testPairs(first, n int) (pairs []string) {
	for i := first; i < first+n; i++ {
		pairs = append(pairs, testKey(i), fmt.Sprint("value ", i))
	}
	return pairs
}

// modelOf applies alternating keys and values to an empty map.
func modelOf(pairs ...string) map[string]string {
	model := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		model[pair[0]] = pair[1]
		if pair[1] == deleteKey {
			delete(model, pair[0])
		}
	}
	return model
}

func wantNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErrorIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantValue(t testing.TB, s *store.Store, key, want string) {
	t.Helper()
	if value, found, err := s.Get(t.Context(), []byte(key)); err != nil || !found || string(value) != want {
		t.Fatalf("Get(%.40q) = %.40q, %v, %v; want %.40q", key, value, found, err, want)
	}
}

func wantAbsent(t testing.TB, s *store.Store, key string) {
	t.Helper()
	if value, found, err := s.Get(t.Context(), []byte(key)); err != nil || found {
		t.Fatalf("Get(%.40q) = %.40q, %v, %v; want absent", key, value, found, err)
	}
}

// wantContents checks the whole store, by a scan and by a Get of each key.
func wantContents(t testing.TB, s *store.Store, want map[string]string) {
	t.Helper()
	var scanned []string
	cursor := s.Scan(t.Context(), lookup.ScanOptions{})
	for cursor.Next() {
		key := string(cursor.Key())
		scanned = append(scanned, key)
		wantEqual(t, "scanned value", string(cursor.Value()), want[key])
		wantValue(t, s, key, want[key])
	}
	wantNoError(t, cursor.Err())
	if !slices.Equal(scanned, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("scanned %d keys, which are not the %d wanted, in order", len(scanned), len(want))
	}
}

func filesIn(mem *storagetest.Mem, prefix string) []string {
	return slices.DeleteFunc(mem.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func flipByte(mem *storagetest.Mem, name string, offset int64) {
	data := mem.Bytes(name)
	data[offset] ^= 0x10
	mem.Put(name, data)
}

// onFirstSwap hands the first swap of the manifest to hook, and lets every
// other call through.
func onFirstSwap(storage store.Storage, hook storagetest.Hook) store.Storage {
	var once sync.Once
	return storagetest.Intercept(storage, func(call *storagetest.Call) error {
		first := false
		if call.Op == storagetest.SwapManifest {
			once.Do(func() { first = true })
		}
		if first {
			return hook(call)
		}
		return call.Do()
	})
}

// beforeFirstSwap runs rival just before the first swap of the manifest.
func beforeFirstSwap(storage store.Storage, rival func()) store.Storage {
	return onFirstSwap(storage, func(call *storagetest.Call) error {
		rival()
		return call.Do()
	})
}
