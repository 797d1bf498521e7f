package lookup_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/lookup"
)

// withLargeIndexes has a block for each record, and separators of over 100 bytes.
func withLargeIndexes(t *testing.T, segments, segmentKeys int) (h *host, keys []string) {
	options := exact
	options.BlockBytes = 64
	h = &host{}
	for s := range segments {
		r := records{}
		for i := range segmentKeys {
			k := fmt.Sprintf("%06d/%s/%d-%d", i/4, strings.Repeat("k", 100), s, i%4)
			r[k] = k
		}
		h.add(t, options, r)
		keys = slices.AppendSeq(keys, maps.Keys(r))
	}
	return h, keys
}

func TestAHitStaysSmallWhenTheIndexesOutgrowTheCache(t *testing.T) {
	const cacheBytes = 256 << 10
	for _, segments := range []int{1, 8} {
		h, keys := withLargeIndexes(t, segments, 16_000/segments)
		r := h.reader(t, lookup.Options{CacheBytes: cacheBytes})
		for i := 0; i < len(keys); i += 100 { // opens every segment
			wantGet(t, r, keys[i], keys[i])
		}
		for i := 0; i < len(keys); i += 7 {
			before := r.Stats()
			wantGet(t, r, keys[i], keys[i])
			after := r.Stats()
			reads := after.BlockReads - before.BlockReads
			bytes := after.BytesRead - before.BytesRead
			if reads > 2 || bytes > 5<<10 || after.CacheBytes > cacheBytes {
				t.Fatalf("%d segments: a hit took %d reads of %d bytes, with %d cached", segments, reads, bytes, after.CacheBytes)
			}
		}
		if h.warnings() > 0 {
			t.Error(h.log.String())
		}
	}
}

func TestAColdHitReadsLittleOfATwoLevelIndex(t *testing.T) {
	h, keys := withLargeIndexes(t, 1, 8000)
	r := h.reader(t, lookup.Options{})
	wantGet(t, r, keys[0], keys[0])
	if stats := r.Stats(); stats.BlockReads != 3 || stats.BytesRead > 32<<10 {
		t.Errorf("%d reads of %d bytes", stats.BlockReads, stats.BytesRead)
	}
}

func TestMultiGetAndScansReadPagedIndexes(t *testing.T) {
	h, keys := withLargeIndexes(t, 3, 1000)
	slices.Sort(keys)
	batch := [][]byte{{}, []byte("~")}
	for _, k := range keys {
		batch = append(batch, []byte(k), []byte(k+" absent"))
	}
	for _, cacheBytes := range []int64{1, 64 << 10, 0} {
		r, err := lookup.New(h.openFile, lookup.Options{CacheBytes: cacheBytes, DisableFilters: true})
		must(t, err)
		must(t, r.Update(h.segments))
		results, err := r.MultiGet(t.Context(), batch)
		must(t, err)
		for i, got := range results {
			present := i >= 2 && i%2 == 0
			if got.Found != present || (present && string(got.Value) != string(batch[i])) {
				t.Fatalf("cache of %d: %q gave %+v", cacheBytes, batch[i], got)
			}
		}
		var scanned []string
		cursor := r.Snapshot().Scan(t.Context(), lookup.ScanOptions{Start: []byte(keys[1234])})
		for cursor.Next() {
			scanned = append(scanned, string(cursor.Key()))
		}
		must(t, cursor.Err())
		if !slices.Equal(scanned, keys[1234:]) {
			t.Errorf("cache of %d: a scan gave %d keys", cacheBytes, len(scanned))
		}
		must(t, r.Close())
	}
}
