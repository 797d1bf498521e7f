package tablecache

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment"
)

func TestReadsOfAHit(t *testing.T) {
	for name, c := range map[string]struct {
		keys       []string
		cacheBytes int64
		want       [3]uint64 // for a first key, its neighbour, and the first again
	}{
		"one page":            {shortKeys(100), 0, [3]uint64{2, 1, 0}},
		"paged":               {paddedKeys(1000, 100), 0, [3]uint64{3, 1, 0}},
		"no blocks kept":      {paddedKeys(1000, 100), -1, [3]uint64{3, 1, 1}},
		"one page, no memory": {shortKeys(100), 1, [3]uint64{2, 2, 2}},
		"paged, no memory":    {paddedKeys(1000, 100), 1, [3]uint64{3, 3, 3}},
	} {
		f := newFixture(t, c.cacheBytes, 0)
		tbl := f.add(t, "a", c.keys)
		for i, key := range []string{c.keys[0], c.keys[1], c.keys[0]} {
			wantCount(t, fmt.Sprintf("%s: reads of hit %d", name, i), f.readsOf(t, tbl, key), c.want[i])
		}
		wantCount(t, name+": opens", f.Stats().Opens, 1)
	}
}

func TestACachedHitAllocatesNothing(t *testing.T) {
	for _, keys := range [][]string{shortKeys(100), paddedKeys(1000, 100)} {
		f := newFixture(t, 0, 0)
		tbl := f.add(t, "a", keys)
		f.readsOf(t, tbl, keys[50])

		key := []byte(keys[50])
		dst := make([]byte, 0, 256)
		allocations := testing.AllocsPerRun(99, func() { _, _, _ = tbl.Get(t.Context(), dst, key) })
		wantCount(t, "hits", f.Stats().Hits, 100)
		if allocations > 0 && !testenv.Race {
			t.Errorf("%v allocations a hit", allocations)
		}
	}
}

func TestAFullCacheAdmitsFewBlocksAndKeepsItsIndex(t *testing.T) {
	const cacheBytes, blocks = 128 << 10, 2000
	f := newFixture(t, cacheBytes, 0)
	keys := shortKeys(blocks)
	tbl := f.add(t, "a", keys)
	wantCount(t, "reads of every block", f.readsOf(t, tbl, keys...), 1+blocks)
	if used := f.Stats().CacheBytes; used > cacheBytes || used < cacheBytes-1<<10 {
		t.Fatalf("%d bytes are cached, of %d", used, cacheBytes)
	}

	// Admission is random. Each bound is over six standard deviations from its mean.
	cold, admitted := 0, 0
	for _, key := range keys {
		if f.readsOf(t, tbl, key) == 0 {
			continue
		}
		cold++
		if f.readsOf(t, tbl, key) == 0 {
			admitted++
		}
	}
	if cold < blocks*3/4 || admitted < cold/admitOneIn/3 || admitted > 2*cold/admitOneIn {
		t.Errorf("%d of %d blocks were admitted", admitted, cold)
	}

	for range 500 {
		f.readsOf(t, tbl, keys[0])
	}
	wantCount(t, "reads of a hot block", f.readsOf(t, tbl, keys[0]), 0)
}

func TestBlocksAndThenPagesMakeRoomForTopLevels(t *testing.T) {
	const cacheBytes = 64 << 10
	f := newFixture(t, cacheBytes, 0)
	keys := paddedKeys(1000, 100)
	var tables []*Table
	for i := range 8 {
		tbl := f.add(t, fmt.Sprint(i), keys)
		f.readsOf(t, tbl, keys...)
		tables = append(tables, tbl)
	}
	for _, tbl := range tables {
		if reads := f.readsOf(t, tbl, keys[500]); reads > 2 || !tbl.hasIndex() {
			t.Errorf("a hit in %s took %d reads, want at most a page and a block", tbl.ref.Name, reads)
		}
	}
	if used := f.Stats().CacheBytes; used > cacheBytes {
		t.Errorf("%d bytes are cached, of %d", used, cacheBytes)
	}
}

func TestACacheTooSmallForTheTopLevelsIsWarnedOfOnce(t *testing.T) {
	f := newFixture(t, 1<<10, 0)
	keys := paddedKeys(160, 60<<10)[2:] // so that the pages start at long separators
	tbl := f.add(t, "a", keys)
	for i, want := range []int{0, 1, 1} {
		f.readsOf(t, tbl, keys[i])
		wantCount(t, fmt.Sprint("warnings after hit ", i), strings.Count(f.log.String(), "level=WARN"), want)
	}
}

// A large index of version 1 is read whole, so its pages are cached at once if they fit.
func TestALargeIndexOfVersion1(t *testing.T) {
	const path = "../../../segment/testdata/v1/large-index.seg"
	data, err := os.ReadFile(path)
	must(t, err)
	r, err := segment.OpenFile(t.Context(), path)
	must(t, err)
	defer func() { must(t, r.Close()) }()
	summary := r.Summary()

	for cacheBytes, wantReads := range map[int64]uint64{0: 1, 4 << 10: 2} {
		f := newFixture(t, cacheBytes, 0)
		f.segments.Store("old", data)
		tbl := f.NewTable(table.RefOf("old", &summary))
		_, err := tbl.loadIndex(t.Context())
		must(t, err)

		records := uint64(0)
		for c := r.NewCursor(t.Context()); c.Next(); records++ {
			value, state, err := tbl.Get(t.Context(), nil, c.Key())
			if err != nil || state == table.Absent || string(value) != string(c.Value()) {
				t.Fatalf("record %d: %q, %v, %v", records, value, state, err)
			}
		}
		wantCount(t, "records", records, summary.Keys)
		wantCount(t, fmt.Sprint("reads with a cache of ", cacheBytes), f.Stats().Reads, 1+wantReads*records)
	}
}

func TestTheClockSparesWhatWasUsed(t *testing.T) {
	var c clock[*recent]
	items := []*recent{{}, {}, {}}
	for _, item := range items {
		c.add(item)
	}
	items[0].touch()
	items[2].touch()
	if evicted, _ := c.evictAny(); evicted != items[1] {
		t.Error("a used item went before the unused one")
	}
	if _, found := c.evict(func(*recent) bool { return false }); found {
		t.Error("an item that was refused went")
	}
	wantCount(t, "items left", len(c.items), 2)
}
