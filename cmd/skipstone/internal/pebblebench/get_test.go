package pebblebench

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

var standardSizes = sizes{workload.BitsPerKey, workload.CacheBytes}

// standardData returns the records of the dataset's store, at the standard sizes.
func standardData(data rig.Dataset) rig.Data {
	counts := append(slices.Repeat([]int{data.SegmentKeys}, data.Segments), data.Commits...)
	records := func(_ context.Context, segment int, visit rig.Visit) error {
		first := rig.Dataset{Commits: counts[:segment]}.Records()
		keys, values := workload.SortedRecords(first, counts[segment])
		for i, key := range keys {
			if err := visit(key, values[i], false); err != nil {
				return err
			}
		}
		return nil
	}
	return rig.Data{Segments: len(counts), Records: records, BitsPerKey: workload.BitsPerKey, CacheBytes: workload.CacheBytes}
}

// standardCopy returns the folder of Pebble's two databases of a dataset.
func standardCopy(b *testing.B, data rig.Dataset) string {
	return duel.Folder(b, "pebble-"+duel.Shape(data), func(dir string) error {
		return build(b.Context(), dir, standardData(data), rig.Silent)
	})
}

// has looks a key up without copying its value, which Store.Get has to do.
func (s *session) has(key []byte) (bool, error) {
	if s.iter != nil {
		if !s.iter.SeekPrefixGE(key) {
			return false, s.iter.Error()
		}
		_, err := s.iter.ValueAndErr()
		return true, err
	}
	_, closer, err := s.db.Get(key)
	if err == nil {
		return true, closer.Close()
	}
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	return false, err
}

// gets returns a side that looks keys up through has.
func gets(b *testing.B, name string, has func(key []byte) (bool, error), keys *duel.Keys) duel.Side {
	return duel.Side{Name: name, Do: func(n int) {
		for range n {
			if found, err := has(keys.Next()); err != nil || found != keys.Present {
				b.Fatalf("%s: found is %v, with error %v", name, found, err)
			}
		}
	}}
}

// BenchmarkMissesWhileGrowing is against Pebble's fastest way of reading.
func BenchmarkMissesWhileGrowing(b *testing.B) {
	data := duel.Mixed()
	s, err := open(b.Context(), filepath.Join(standardCopy(b, data), compactedDir), standardSizes, vfs.Default, bySeek)
	duel.Must(b, err)
	b.Cleanup(func() { _ = s.Close() })
	gets(b, "warm-up", s.has, duel.NewKeys(data, true)).Warm(duel.CacheFill)
	duel.MissesWhileGrowing(b, gets(b, "pebble", s.has, duel.NewKeys(data, false)))
}

// BenchmarkGet times Store.Get against each way of reading Pebble. Each has a
// cache of its own, of the same size, filled beforehand.
func BenchmarkGet(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		ourDir := duel.StoreFolder(b, "random", data)
		dir := standardCopy(b, data)
		ours := duel.Open(b, store.Dir(ourDir), data, workload.CacheBytes)
		sessions := make([]*session, len(variants))
		for i, v := range variants {
			s, err := open(b.Context(), filepath.Join(dir, v.dir), standardSizes, watchedFS{FS: vfs.Default}, v.method)
			duel.Must(b, err)
			b.Cleanup(func() { _ = s.Close() })
			sessions[i] = s
		}

		sides := func(b *testing.B, present bool) []duel.Side {
			all := []duel.Side{duel.Gets(b, "skipstone", ours, duel.NewKeys(data, present))}
			for i, s := range sessions {
				all = append(all, gets(b, variants[i].name, s.has, duel.NewKeys(data, present)))
			}
			return all
		}
		for _, side := range sides(b, true) {
			side.Warm(duel.CacheFill)
		}

		duel.MissAndHit(b, func(b *testing.B, present bool) {
			rivals := sides(b, present)
			duel.FillPageCache(b, dir, ourDir)
			duel.Run(b, rivals...)
			duel.ReportPageCache(b, "skipstone", ourDir)
			duel.ReportPageCache(b, "pebble", dir)
			reportAllocations(b, rivals[0], 100_000)
			reportAllocations(b, rivals[3], 1000) // pebble-compacted
			if !present {
				reportAllocations(b, ruledOut(b, ours, duel.NewKeys(data, false)), 100_000)
				b.ReportMetric(float64(ours.Stats().FilterBytes), "skipstone-filter-bytes")
				b.ReportMetric(float64(sessions[0].filterBytes), "pebble-filter-bytes")
			}
		})
	})
}

func reportAllocations(b *testing.B, side duel.Side, n int) {
	count, _ := side.Allocations(n)
	b.ReportMetric(count, side.Name+"-allocs")
}

// ruledOut returns a side of misses without false positives, whose blocks would enter the cache.
func ruledOut(b *testing.B, s *store.Store, keys *duel.Keys) duel.Side {
	ctx := b.Context()
	snapshot, err := s.Snapshot(ctx)
	duel.Must(b, err)
	return duel.Side{Name: "skipstone-ruled-out", Do: func(n int) {
		for n > 0 {
			key := keys.Next()
			if snapshot.MayContain(key) {
				continue
			}
			if _, found, err := s.Get(ctx, key); found || err != nil {
				b.Fatalf("found is %v, with error %v", found, err)
			}
			n--
		}
	}}
}

// BenchmarkOpenAndGet times what a process pays to look up one key: open, Get
// and close, with the files in the page cache. Routing filters are read on demand.
func BenchmarkOpenAndGet(b *testing.B) {
	duel.EachDataset(b, func(b *testing.B, data rig.Dataset) {
		storeDir := duel.StoreFolder(b, "random", data)
		pebbleDir := standardCopy(b, data)
		ours := func(key []byte) (bool, error) {
			opts := store.Options{CacheBytes: workload.CacheBytes, FilterCacheBytes: 1 << 20}
			s, err := store.Open(b.Context(), store.Dir(storeDir), opts)
			if err != nil {
				return false, err
			}
			_, found, err := s.Get(b.Context(), key)
			return found, errors.Join(err, s.Close())
		}
		theirs := func(dir string) func([]byte) (bool, error) {
			return func(key []byte) (bool, error) {
				db, err := openReadOnly(filepath.Join(pebbleDir, dir), standardSizes, vfs.Default)
				if err != nil {
					return false, err
				}
				found, err := (&session{db: db}).has(key)
				return found, errors.Join(err, db.Close())
			}
		}

		duel.MissAndHit(b, func(b *testing.B, present bool) {
			keys := duel.NewKeys(data, present)
			duel.Run(b,
				gets(b, "skipstone", ours, keys),
				gets(b, "pebble", theirs(overlappingDir), keys),
				gets(b, "pebble-compacted", theirs(compactedDir), keys),
			)
		})
	})
}
