package store_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func loadedAndOnDemand(t *testing.T, test func(t *testing.T, opts store.Options)) {
	t.Run("loaded", func(t *testing.T) { test(t, store.Options{}) })
	t.Run("on_demand", func(t *testing.T) { test(t, store.Options{FilterCacheBytes: 1 << 20}) })
}

// collidingKey returns distinct keys of 16 bytes that have one XXH64: the second
// word cancels what the first did to the hash's state.
func collidingKey(n uint64) string {
	const prime1, prime2, prime4, prime5 = 0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f, 0x85ebca77c2b2ae63, 0x27d4eb2f165667c5
	inverse := func(odd uint64) uint64 {
		x := odd
		for range 5 {
			x *= 2 - odd*x
		}
		return x
	}
	state := bits.RotateLeft64((prime5+16)^bits.RotateLeft64(n*prime2, 31)*prime1, 27)*prime1 + prime4
	second := bits.RotateLeft64(state*inverse(prime1), -31) * inverse(prime2)
	return string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, n), second))
}

func TestKeysWithEqualHashes(t *testing.T) {
	wantEqual(t, "hash", filter.Hash([]byte(collidingKey(1))), filter.Hash([]byte(collidingKey(2))))
	loadedAndOnDemand(t, func(t *testing.T, opts store.Options) {
		mem := storagetest.NewMem()
		s := openStore(t, mem, opts)
		var all []string
		for n := range uint64(40) {
			pairs := []string{collidingKey(2 * n), fmt.Sprint("value ", n)}
			if n%2 == 0 { // its range then overlaps the others, where odd ones share a number
				pairs = append(pairs, "", "least", "\xff", "greatest", collidingKey(200+n), "in the same segment")
			}
			if n%5 == 4 {
				pairs = append(pairs, collidingKey(2*(n-3)), deleteKey)
			}
			put(t, s, pairs...)
			all = append(all, pairs...)
			wantContents(t, s, modelOf(all...))
			wantAbsent(t, s, collidingKey(2*n+1))
		}
		wantAbsent(t, s, collidingKey(2))
		wantNoFaults(t, mem)
		compactStore(t, s, store.CompactOptions{})
		wantContents(t, openStore(t, mem, opts), modelOf(all...))
	})
}

func TestAKeyInEverySegment(t *testing.T) {
	const commits = 600
	mem := storagetest.NewMem()
	writer := openStore(t, mem, store.Options{})
	for i := range commits {
		put(t, writer, append(testPairs(3*i, 3), "8", fmt.Sprint(i))...)
	}
	wantNoFaults(t, mem)
	loadedAndOnDemand(t, func(t *testing.T, opts store.Options) {
		s := openStore(t, mem.Clone(), opts)
		wantValue(t, s, "8", fmt.Sprint(commits-1))
		results, err := s.MultiGet(t.Context(), slices.Repeat([][]byte{[]byte("8")}, 10))
		wantNoError(t, err)
		wantEqual(t, "value", string(results[9].Value), fmt.Sprint(commits-1))
		wantEqual(t, "segments opened", s.Stats().SegmentsOpened, 1)
		for i := range 3 * commits {
			wantValue(t, s, testKey(i), fmt.Sprint("value ", i))
		}
		put(t, s, "8", deleteKey)
		wantAbsent(t, s, "8")
	})
}

// routedStore has one routing filter of several pages, for segments that hide
// each other's keys and prefixes.
func routedStore(t testing.TB, keys int) (mem *storagetest.Mem, route string, pairs []string) {
	mem, pairs = storagetest.NewMem(), testPairs(0, keys)
	for i := 0; i < keys; i += 7 {
		pairs = append(pairs, testKey(i), []string{deleteKey, "newer"}[i%2])
	}
	opts := withFilterSalt(1)
	opts.SegmentKeys, opts.Segment.PrefixRule = keys/8, segment.FixedPrefix(5)
	put(t, openStore(t, mem, opts), pairs...)
	return mem, filesIn(mem, "filters/")[0], pairs
}

func TestADamagedRoutingFilterGivesRightAnswersAndAWarning(t *testing.T) {
	sound, route, pairs := routedStore(t, 4000)
	other, otherRoute, _ := routedStore(t, 4000)
	data, model := sound.Bytes(route), modelOf(pairs...)
	// Halves of the pages change places, and the directory stays.
	end := int(inspectStore(t, openStore(t, sound, store.Options{}), store.InspectOptions{}).Routing.Bytes)
	for name, damage := range map[string]func(*storagetest.Mem){
		"lost":    func(mem *storagetest.Mem) { _ = mem.Delete(context.Background(), route) },
		"cut":     func(mem *storagetest.Mem) { mem.Put(route, data[:end/2]) },
		"flipped": func(mem *storagetest.Mem) { flipByte(mem, route, int64(end/2)) },
		"swapped pages": func(mem *storagetest.Mem) {
			mem.Put(route, slices.Concat(data[:64], data[end/2:end], data[64:end/2], data[end:]))
		},
		"a twin's file": func(mem *storagetest.Mem) { mem.Put(route, other.Bytes(otherRoute)) },
	} {
		for _, filterCacheBytes := range []int64{0, 1 << 20, 6 << 10} {
			if testing.Short() && name != "flipped" {
				continue
			}
			t.Run(fmt.Sprint(name, " with a cache of ", filterCacheBytes), func(t *testing.T) {
				var logged warnings
				mem := sound.Clone()
				damage(mem)
				s := openStore(t, mem, store.Options{FilterCacheBytes: filterCacheBytes, Logger: logged.logger()})
				wantContents(t, s, model)
				for i := 0; i < 4000; i += 14 {
					wantAbsent(t, s, testKey(i))
					wantEqual(t, "a prefix scan finds its key", s.Scan(t.Context(), lookup.ScanOptions{Prefix: []byte(testKey(i + 1)[:5])}).Next(), true)
				}
				wantEqual(t, "warnings that name it", strings.Count(logged.String(), "file="+route), 1)
				// The segments' own filters stand in, as far as the cache has room.
				if stats := s.Stats(); (stats.UnfilteredSegments > 0) != (filterCacheBytes == 6<<10) || stats.FilterSkips == 0 ||
					filterCacheBytes > 0 && stats.FilterMemoryBytes > filterCacheBytes {
					t.Errorf("%+v", stats)
				}

				// A commit that would merge it must neither fail nor make it look sound.
				put(t, s, testPairs(4000, 9000)...)
				faults := verifyFaults(t, mem)
				wantEqual(t, "faults", strings.Join(faultList(faults), " "), route+"+")
				repairAndCheck(t, mem, faults)
				repaired := openStore(t, mem, store.Options{FilterCacheBytes: filterCacheBytes})
				wantContents(t, repaired, modelOf(slices.Concat(pairs, testPairs(4000, 9000))...))
				for _, d := range inspectStore(t, repaired, store.InspectOptions{}).Segments {
					wantEqual(t, "routed", d.Routed, true)
				}
			})
		}
	}
}

func TestVerifyCatchesARoutingFilterThatSkipsATombstone(t *testing.T) {
	mem, segments, pairs := layeredStore(t, store.Options{})
	wantNoError(t, openStore(t, mem, store.Options{}).RouteWithout(t.Context(), segments[2].Name, testKey(2)))
	wantValue(t, openStore(t, mem, store.Options{}), testKey(2), "value 2") // so it is hidden indeed
	faults := verifyFaults(t, mem)
	if len(faults) != 1 || !faults[0].Repairable || !strings.Contains(faults[0].Err.Error(), testKey(2)) {
		t.Fatalf("faults: %+v", faults)
	}
	repairAndCheck(t, mem, faults)
	wantRightOrDamaged(t, mem, pairs, false)
}

func FuzzRoutingFile(f *testing.F) {
	sound, route, pairs := routedStore(f, 40)
	f.Add(sound.Bytes(route))
	f.Fuzz(func(t *testing.T, data []byte) {
		mem := sound.Clone()
		mem.Put(route, data)
		wantRightOrDamaged(t, mem, pairs, false)
		wantEqual(t, "noticed", len(verifyFaults(t, mem)) > 0, !slices.Equal(data, sound.Bytes(route)))
	})
}
