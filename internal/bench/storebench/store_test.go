package storebench

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func numbered(format string, first, step, n int) [][]byte {
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = fmt.Appendf(nil, format, first+i*step)
	}
	return keys
}

// commit adds one segment. A nil value deletes the keys.
func commit(t *testing.T, storage store.Storage, keys [][]byte, value []byte) {
	t.Helper()
	commitWith(t, storage, bloomblock.Options{}, keys, value)
}

// commitWith is commit with a setting for the segment's own filter.
func commitWith(t *testing.T, storage store.Storage, filter bloomblock.Options, keys [][]byte, value []byte) {
	t.Helper()
	filter.Salt = 1 // for the same false positives in every run
	opts := store.Options{Create: true, Segment: segment.Options{Filter: filter}}
	s := must(store.Open(t.Context(), storage, opts))(t)
	defer func() { _ = s.Close() }()
	batch := s.NewBatch(t.Context())
	for _, key := range keys {
		if value == nil {
			_ = batch.Delete(key) // Commit reports any failure
		} else {
			_ = batch.Set(key, value)
		}
	}
	must(batch.Commit(t.Context()))(t)
}

// userStore has four overlapping segments, which hold every seventh number.
func userStore(t *testing.T) store.Storage {
	storage := storagetest.NewMem()
	for i := range 4 {
		commit(t, storage, numbered("user-%06d", 7*i, 28, 1000), []byte("value"))
	}
	return storage
}

// planFor returns the keys that a benchmark would look up, by their answers.
func planFor(t *testing.T, storage store.Storage, opts Options) (b *benchmark, absent, present []string) {
	t.Helper()
	b = must(newBenchmark(opts))(t)
	b.subject = must(openSubject(t.Context(), storage, b.opts))(t)
	t.Cleanup(func() { _ = b.close() })
	for _, l := range must(b.plan(t.Context(), b.newStoreKeys()))(t) {
		if l.Found {
			present = append(present, string(l.Key))
		} else {
			absent = append(absent, string(l.Key))
		}
	}
	return b, absent, present
}

func TestGeneratedKeysResembleTheStore(t *testing.T) {
	_, absent, present := planFor(t, userStore(t), Options{Selection: Selection{Lookups: 1000, MissRatio: new(0.6)}})
	if len(absent) != 600 || len(present) != 400 {
		t.Fatalf("%d absent and %d present keys", len(absent), len(present))
	}
	number := func(key string) (n int) {
		if _, err := fmt.Sscanf(key, "user-%06d", &n); err != nil || len(key) != 11 || n >= 28000 {
			t.Fatalf("%q is unlike the stored keys, or outside their range", key)
		}
		return n
	}
	for _, key := range absent {
		if number(key)%7 == 0 {
			t.Errorf("%q is stored", key)
		}
	}
	var bySegment, byQuarter [4]int
	for _, key := range present {
		bySegment[number(key)/7%4]++
		byQuarter[number(key)/7000]++
	}
	for i := range 4 {
		if min(bySegment[i], byQuarter[i]) < 60 {
			t.Fatalf("an uneven sample: %v by segment, %v by quarter of the range", bySegment, byQuarter)
		}
	}
}

func TestExistingKeysAreCountedApart(t *testing.T) {
	storage := storagetest.NewMem()
	commit(t, storage, numbered("%05d", 0, 1, 20000), []byte{})
	r := must(Store(t.Context(), storage, Options{Selection: Selection{Lookups: 500, MissRatio: new(1.0)}, Filter: exact}))(t)
	if on := r.Runs[2]; r.setup.AbsentKeysFound == 0 || on.Lookups != 500 || on.filters.Skips != 500 || on.BlockReads != 0 {
		t.Errorf("%d keys existed, and the run is %+v", r.setup.AbsentKeysFound, on)
	}
	wantText(t, text(t, r), "turned out to exist")
}

func TestGivenKeys(t *testing.T) {
	storage := userStore(t)
	keys := numbered("user-%06d", 100, 1, 70) // 10 are present
	for _, c := range []struct {
		name            string
		opts            Options
		absent, present int
		repeats         bool
	}{
		{"as they are", Options{Selection: Selection{Keys: keys}}, 60, 10, false},
		{"cut short", Options{Selection: Selection{Keys: keys, Lookups: 7}}, 6, 1, false},
		{"repeated", Options{Selection: Selection{Keys: keys, Lookups: 140}}, 120, 20, true},
		{"mixed anew", Options{Selection: Selection{Keys: keys, MissRatio: new(0.1)}}, 7, 63, true},
		{"mixed anew from all of them", Options{Selection: Selection{Keys: keys, Lookups: 4, MissRatio: new(0.0)}}, 0, 4, false},
		{"with absent ones made", Options{Selection: Selection{Keys: numbered("user-%06d", 0, 7, 20), MissRatio: new(0.5)}}, 10, 10, false},
	} {
		b, absent, present := planFor(t, storage, c.opts)
		if len(absent) != c.absent || len(present) != c.present || (len(b.report.notes) > 0) != c.repeats {
			t.Errorf("%s: %d absent, %d present, notes %q", c.name, len(absent), len(present), b.report.notes)
		}
		for _, key := range present {
			if key > "user-000169" {
				t.Errorf("%s: %q was not given", c.name, key)
			}
		}
	}
}

func TestWarnsWhenNoFilterIsProbed(t *testing.T) {
	r := must(Store(t.Context(), userStore(t), Options{Selection: Selection{Keys: numbered("zzz%d", 0, 1, 5)}}))(t)
	wantText(t, strings.Join(r.Warnings, "\n"), "no filter was probed", "outside every segment's key range")
}

func TestWarnsOfHexadecimalKeysTakenAsText(t *testing.T) {
	storage := userStore(t)
	for key, want := range map[string]bool{"757365722d303030303037": true, "user-000008": false, "user-000007": false} {
		r := must(Store(t.Context(), storage, Options{Selection: Selection{Keys: [][]byte{[]byte(key)}}}))(t)
		if got := strings.Contains(strings.Join(r.Warnings, "\n"), "--hex"); got != want {
			t.Errorf("for %s, the warnings are %q", key, r.Warnings)
		}
	}
}

func TestOddStores(t *testing.T) {
	storage := storagetest.NewMem()
	if _, err := Store(t.Context(), storage, Options{}); !errors.Is(err, store.ErrNoStore) {
		t.Errorf("no store: %v", err)
	}
	commit(t, storage, nil, nil)
	if _, err := Store(t.Context(), storage, Options{}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("an empty store: %v", err)
	}

	onlyKey := [][]byte{{}}
	commit(t, storage, onlyKey, []byte{})
	r := must(Store(t.Context(), storage, Options{Selection: Selection{Lookups: 10}}))(t)
	if r.Runs[0].Present.Lookups != 5 || r.Runs[0].Absent.Lookups != 5 {
		t.Errorf("the empty key alone: %+v", r.Runs[0])
	}

	commit(t, storage, onlyKey, nil)
	r = must(Store(t.Context(), storage, Options{Selection: Selection{Lookups: 10}}))(t)
	wantText(t, strings.Join(r.Warnings, "\n"), "found no present key")
	if _, err := Store(t.Context(), storage, Options{Selection: Selection{MissRatio: new(0.0)}}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("hits in a store of tombstones: %v", err)
	}
}

func TestStoreIsOnlyReadAndStaysAtOneGeneration(t *testing.T) {
	storage := userStore(t)
	counted := storagetest.Count(storage)
	keys := numbered("user-%06d", 0, 1, 100)
	opts := Options{Selection: Selection{Keys: keys}, Filter: bloomblock.Options{Kind: bloomblock.Ribbon}}
	opts.Progress = func(stage string, done, _ int64) {
		if stage == filtersOff && done == 0 {
			commit(t, storage, keys, []byte("from another writer"))
		}
	}
	r := must(Store(t.Context(), counted, opts))(t)

	all := counted.Calls("")
	reads := counted.Calls("", storagetest.Open, storagetest.Close, storagetest.Read, storagetest.ReadManifest, storagetest.List)
	if all != reads {
		t.Errorf("%d calls, of which %d read", all, reads)
	}
	if len(r.Runs) != 3 {
		t.Errorf("the runs are %+v", r.Runs)
	}
}

func TestNewFiltersTakeTheStoresRate(t *testing.T) {
	storage := storagetest.NewMem()
	commitWith(t, storage, exact, numbered("user-%06d", 0, 7, 4000), []byte("value"))
	newFilters := func(kind bloomblock.Kind) Run {
		opts := Options{Selection: Selection{Keys: numbered("user-%06d", 0, 1, 1000)}, Filter: bloomblock.Options{Kind: kind}}
		return must(Store(t.Context(), storage, opts))(t).Runs[2]
	}
	bloom := newFilters(bloomblock.Bloom)
	ribbon := newFilters(bloomblock.Ribbon)
	if ribbon.Name != filtersNew || ribbon.FilterBytes > bloom.FilterBytes*8/10 || ribbon.BlockReads != bloom.BlockReads {
		t.Errorf("ribbon filters gave %+v, against %+v", ribbon, bloom)
	}
	if !strings.Contains(ribbon.about, render.Percent(exact.FalsePositiveRate)) {
		t.Errorf("the run is of %s", ribbon.about)
	}
}

// bucket is a storage that counts its requests.
type bucket struct{ *storagetest.Counter }

func (bucket) Remote() bool { return true }

func (b bucket) Traffic() (requests, bytes uint64) {
	return uint64(b.Calls("", storagetest.Read, storagetest.ReadManifest)), 0
}

func TestBucketReportsRequests(t *testing.T) {
	r := must(Store(t.Context(), bucket{storagetest.Count(userStore(t))}, Options{Selection: Selection{Lookups: 200}, Cold: true}))(t)
	on := r.Runs[0]
	// A false positive costs at most the reads of an index's two levels and a block.
	maxMissRequests := 3 * on.Absent.filters.FalsePositives
	if on.Absent.Requests > maxMissRequests || on.Requests == 0 || on.Requests != on.BlockReads || on.startupRequests < 2 {
		t.Errorf("%d requests for misses, and the run is %+v", on.Absent.Requests, on)
	}
	wantText(t, text(t, r), "searched requests bytes")
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "not cold") || strings.Contains(text(t, r), "confirmed") {
		t.Errorf("a bucket cannot be made cold, but the warnings are %q", r.Warnings)
	}
}

// named gives a storage a name that must be shown as text.
type named struct{ store.Storage }

func (named) String() string { return "<b>\x1b[2J" }

func TestNamesAreEscaped(t *testing.T) {
	r := must(Store(t.Context(), named{userStore(t)}, Options{Selection: Selection{Lookups: 2}}))(t)
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	wantText(t, page.String(), "&lt;b&gt;")
	wantText(t, text(t, r), `<b>\x1b[2J`)
}

func TestOnlyATombstoneExcusesAMissingKey(t *testing.T) {
	storage := userStore(t)
	commit(t, storage, numbered("user-%06d", 7, 0, 1), nil)
	b, _, _ := planFor(t, storage, Options{Selection: Selection{Lookups: 1}})
	for key, want := range map[string]error{"user-000007": nil, "user-000008": store.ErrDamaged} {
		if err := b.subject.checkDeleted(t.Context(), []rig.Lookup{{Key: []byte(key)}}); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", key, err, want)
		}
	}
}
