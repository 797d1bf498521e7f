package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/internal/workload"
)

// forgedPages is a two-level index over 100 bytes of data, without its checksums.
type forgedPages struct{ top, first, second []byte }

var twoPages = forgedPages{
	top:    []byte{TwoLevelVersion, 2, 2, 40, 2, 60, 1, 'k', 1, 'z', 15, 1, 'a', 14, 1, 'm'},
	first:  []byte{1, 20, 1, 'a', 20, 1, 'c'},
	second: []byte{2, 30, 0, 30, 1, 'x'},
}

func (p forgedPages) seal() (*memFile, Ref) {
	data := make([]byte, 100)
	for _, page := range [][]byte{p.first, p.second} {
		data = wire.SealAt(append(data, page...), len(data), testID, int64(len(data)))
	}
	return sealIndex(data, p.top)
}

func TestPagesMustAgreeWithTheTopLevel(t *testing.T) {
	load := func(p forgedPages) error {
		f, ref := p.seal()
		_, err := LoadIndex(t.Context(), f, ref)
		return err
	}
	check(t, load(twoPages))
	with := func(data []byte, at int, b byte) []byte {
		return slices.Replace(bytes.Clone(data), at, at+1, b)
	}
	top, first, second := twoPages.top, twoPages.first, twoPages.second
	for name, p := range map[string]forgedPages{
		"no pages":              {[]byte{TwoLevelVersion, 0, 0, 0}, first, second},
		"a page of no blocks":   {with(top, 2, 0), first, second},
		"too few blocks":        {with(top, 4, 3), first, second},
		"too many blocks":       {with(top, 4, 1), first, second},
		"data past the pages":   {with(top, 5, 61), first, second},
		"blocks past a page":    {top, with(first, 4, 21), second},
		"another first key":     {top, with(first, 3, 'b'), second},
		"into the next page":    {top, with(first, 6, 'm'), second},
		"past the largest key":  {with(top, 9, 'm'), first, second},
		"too long a prefix":     {top, first, with(second, 0, 3)},
		"separators descend":    {top, with(first, 6, 'A'), second},
		"pages descend":         {with(top, 15, 'A'), first, second},
		"a block of no trailer": {top, with(with(first, 1, 39), 4, 1), second},
	} {
		if err := load(p); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// groupedKeys returns keys that differ only after a stem of stemBytes, which
// changes at its start after every group of them.
func groupedKeys(n, group, stemBytes int) (keys [][]byte) {
	for i := range n {
		keys = append(keys, fmt.Appendf(nil, "k%06d%s%07d", i/group, strings.Repeat("s", stemBytes), 2*i))
	}
	return keys
}

func eachKindOfLargeIndex(t *testing.T, keys [][]byte, test func(t *testing.T, f *memFile, ref Ref)) {
	t.Run("flat", func(t *testing.T) {
		f, ref := writeFlat(t, S2, 64, keys, keys)
		test(t, f, ref)
	})
	t.Run("two-level", func(t *testing.T) {
		f, ref := write(t, S2, 64, keys, keys)
		test(t, f, ref)
	})
}

func TestALargeIndexIsReadAPageAtATime(t *testing.T) {
	random, _ := workload.SortedRecords(0, 12_000)
	for name, c := range map[string]struct {
		keys      [][]byte
		pageBytes int
	}{
		"random":       {random, pageBytes + 64},
		"small groups": {groupedKeys(12_000, 7, 200), 8 << 10}, // a flat index of two chunks
		"large groups": {groupedKeys(3000, 1000, 200), pageBytes + 64},
		"longest keys": {groupedKeys(100, 5, MaxKeyBytes-14), maxPageBytes + 64},
	} {
		t.Run(name, func(t *testing.T) {
			eachKindOfLargeIndex(t, c.keys, func(t *testing.T, f *memFile, ref Ref) {
				index := mustIndex(t, f, ref)
				if index.Pages() < 4 || index.Blocks() != len(c.keys) || index.CursorBytes() > ref.MaxCursorBytes() {
					t.Fatalf("%d blocks in %d pages, which take %d bytes to read", index.Blocks(), index.Pages(), index.CursorBytes())
				}
				for i := 0; i < len(c.keys); i += 1 + len(c.keys)/200 {
					f.resetCounts()
					number, _ := index.Find(c.keys[i])
					page, err := index.ReadPage(t.Context(), f, number)
					check(t, err)
					block, ok := page.Find(c.keys[i])
					if !ok || index.FirstBlock(number)+block != i || f.reads != 1 || f.read > c.pageBytes {
						t.Fatalf("key %d is in block %d of page %d, after %d reads of %d bytes", i, block, number, f.reads, f.read)
					}
				}
				loaded, err := LoadIndex(t.Context(), f, ref)
				check(t, err)
				wantLinearSearch(t, loaded, c.keys[len(c.keys)/2])
				check(t, checkAll(t, f, index))
				wantSeeks(t, NewCursor(t.Context(), f, index), index, c.keys)
			})
		})
	}
}

// wantSeeks seeks around the first key of each page, and then scans.
func wantSeeks(t *testing.T, c *Cursor, index *Index, keys [][]byte) {
	t.Helper()
	for page := range index.Pages() + 1 {
		at := index.FirstBlock(page)
		var targets [][]byte
		if at > 0 {
			targets = append(targets, append(bytes.Clone(keys[at-1]), 0))
		}
		for _, target := range append(targets, keys[at:min(at+1, len(keys))]...) {
			c.Seek(target)
			found := c.Next()
			if found != (at < len(keys)) || (found && !bytes.Equal(c.Key(), keys[at])) {
				t.Fatalf("a seek to key %d gave %.40q, %v", at, c.Key(), c.Err())
			}
		}
	}
	n := 0
	c.Seek(nil)
	for c.Next() && bytes.Equal(c.Key(), keys[n]) {
		n++
	}
	if n != len(keys) || c.Err() != nil {
		t.Fatalf("a scan gave %d of %d keys: %v", n, len(keys), c.Err())
	}
}

func TestOnlyALargeIndexGetsTwoLevels(t *testing.T) {
	keys, values := workload.SortedRecords(0, 2000)
	flat, _ := writeFlat(t, S2, 64, keys, values)
	if written, _ := write(t, S2, 64, keys, values); !bytes.Equal(written.data, flat.data) {
		t.Error("a small index is not written as in version 1")
	}
}

func TestDamageToALargeIndexIsFound(t *testing.T) {
	eachKindOfLargeIndex(t, groupedKeys(200, 4, 300), func(t *testing.T, f *memFile, ref Ref) {
		sound := mustIndex(t, f, ref)
		start, end := sound.dataEnd(), int64(len(f.data))
		for at := start; at < end; at++ {
			if at > start+400 && at < end-400 && at%61 != 0 {
				continue
			}
			f.data[at] ^= 1 << (at % 8)
			if _, err := LoadIndex(t.Context(), f, ref); !errors.Is(err, fault.ErrDamaged) {
				t.Fatalf("a flip at %d: %v", at, err)
			}
			// Damage that comes after the top level was read shows in the page.
			for page := range sound.Pages() {
				if at >= sound.top.Offset(page) && at < sound.top.Offset(page+1) {
					_, err := sound.ReadPage(t.Context(), f, page)
					wantDamageAt(t, fmt.Sprintf("a flip at %d, in page %d", at, page), err, sound.top.Offset(page))
				}
			}
			f.data[at] ^= 1 << (at % 8)
		}
	})
}

func TestAScanReadsAheadAcrossPages(t *testing.T) {
	keys, _ := workload.SortedRecords(0, 30_000)
	eachKindOfLargeIndex(t, keys, func(t *testing.T, f *memFile, ref Ref) {
		index := mustIndex(t, f, ref)
		f.resetCounts()
		c := NewCursor(t.Context(), f, index)
		c.SetReadAhead(4 << 20)
		records := 0
		for c.Next() {
			records++
		}
		if c.Err() != nil || records != len(keys) || f.reads > 24 || f.read > len(f.data) {
			t.Errorf("%d pages in %d bytes took %d reads of %d: %v", index.Pages(), len(f.data), f.reads, f.read, c.Err())
		}
	})
}
