package tablecache

import (
	"testing"

	"github.com/skipstone/skipstone/internal/table"
)

func TestABatchReadsEachBlockOnceAndNoOlderVersion(t *testing.T) {
	for _, c := range []struct {
		keys      []string
		wantReads uint64 // an index, its first page if it has pages, and two blocks
	}{{shortKeys(100), 3}, {paddedKeys(1000, 100), 4}} {
		f := newFixture(t, -1, 0)
		newer, older := f.add(t, "newer", c.keys), f.add(t, "older", c.keys)
		searches := []Search{
			{Key: []byte(c.keys[0]), Tables: []*Table{newer, older}},
			{Key: []byte(c.keys[0] + " absent"), Tables: []*Table{newer}},
			{Key: []byte(c.keys[1]), Tables: []*Table{newer, older}},
			{Key: []byte("out of range"), Tables: []*Table{newer}},
		}
		must(t, ReadBatch(t.Context(), searches, 4))

		for i, s := range searches {
			found := s.State == table.Present && s.Misses == 0 && string(s.Value) == valueOf("newer")
			absent := s.State == table.Absent && s.Misses == 1
			if (i%2 == 0 && !found) || (i%2 == 1 && !absent) {
				t.Errorf("search %d: %v after %d misses, with the value %.10q", i, s.State, s.Misses, s.Value)
			}
		}
		wantCount(t, "reads", f.Stats().Reads, c.wantReads)
		wantCount(t, "opens", f.Stats().Opens, 1)
	}
}

func TestGetFirstDoesNotWaitForALaterTable(t *testing.T) {
	f := newFixture(t, 0, 0)
	keys := shortKeys(2)
	tables := []*Table{f.add(t, "lacks it", keys[1:]), f.add(t, "has it", keys), f.add(t, "hangs", keys)}
	f.beforeRead = gate("hangs", make(chan struct{}))

	value, misses, state, err := GetFirst(t.Context(), tables, nil, []byte(keys[0]))
	if string(value) != valueOf("has it") || misses != 1 || state != table.Present || err != nil {
		t.Errorf("got %.10q, %v after %d misses: %v", value, state, misses, err)
	}
}

func TestAScanCachesOnlyItsFirstPage(t *testing.T) {
	f := newFixture(t, 0, 0)
	keys := paddedKeys(1000, 100)
	tbl := f.add(t, "a", keys)
	cursor := tbl.NewCursor(t.Context(), []byte(keys[500]), table.NewGroup(0, 64<<10))
	wantCount(t, "opens before the first Next", f.Stats().Opens, 0)

	next := 500
	for cursor.Next() && string(cursor.Key()) == keys[next] {
		next++
	}
	must(t, cursor.Err())
	wantCount(t, "the end of the scan", next, len(keys))
	wantCount(t, "reads of a hit in the first page", f.readsOf(t, tbl, keys[500]), 1)
	wantCount(t, "reads of a hit in the last page", f.readsOf(t, tbl, keys[999]), 2)
}
