package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func rebuild(t testing.TB, s *store.Store, opts store.RebuildOptions) store.RebuildInfo {
	t.Helper()
	info, err := s.Rebuild(t.Context(), opts)
	wantNoError(t, err)
	return info
}

func toWaste(wastedReads float64) store.RebuildOptions {
	return store.RebuildOptions{Budget: bloomblock.Budget{WastedReads: wastedReads}}
}

func wantAllRouted(t testing.TB, s *store.Store) {
	t.Helper()
	for _, d := range inspectStore(t, s, store.InspectOptions{}).Segments {
		wantEqual(t, d.Name+" is routed", d.Routed, true)
	}
}

// unevenStore has overlapping segments of 30 to 2,430 keys.
func unevenStore(t *testing.T) (*storagetest.Mem, *store.Store, []string) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{})
	var pairs []string
	for n := 30; n < 3000; n *= 3 {
		batch := testPairs(len(pairs)/2, n)
		put(t, s, batch...)
		pairs = append(pairs, batch...)
	}
	return mem, s, pairs
}

func TestRebuildChangesFiltersAndTheBudgetAndNoSegment(t *testing.T) {
	const budget = 1e-5
	mem, s, pairs := unevenStore(t)
	before, generation := mem.Clone(), s.Generation()
	info := rebuild(t, openStore(t, mem, store.Options{}), toWaste(budget))
	if info.Generation != generation+1 || info.Filters != 5 || info.Segments != 0 || info.WastedReads >= info.WastedReadsBefore {
		t.Errorf("got %+v", info)
	}
	wantEqual(t, "segment files", fmt.Sprint(filesIn(mem, "segments")), fmt.Sprint(filesIn(before, "segments")))
	for _, name := range filesIn(mem, "segments") {
		wantEqual(t, name+" is unchanged", bytes.Equal(mem.Bytes(name), before.Bytes(name)), true)
	}
	wantNoFaults(t, mem)
	wantNoError(t, s.Refresh(t.Context()))
	wantEqual(t, "filter bytes in use", uint64(s.Stats().FilterBytes), info.FilterBytes)
	wantContents(t, s, modelOf(pairs...))

	put(t, s, "later", "value")
	compactStore(t, s, store.CompactOptions{})
	if in := inspectStore(t, s, store.InspectOptions{}); in.WastedReads > budget {
		t.Errorf("after a compaction, a miss wastes %g reads", in.WastedReads)
	}
}

func TestABudgetIsMetAndSurvivesCompaction(t *testing.T) {
	sound, _, pairs := unevenStore(t)
	for _, budget := range []bloomblock.Budget{
		{MemoryBytes: 4097}, {MemoryBytes: 9000}, {MemoryBytes: 1 << 30}, {WastedReads: 0.5}, {WastedReads: 0.01}, {WastedReads: 1e-4},
	} {
		t := placedTB{t, fmt.Sprintf("in %d bytes or %g reads:", budget.MemoryBytes, budget.WastedReads)}
		mem := sound.Clone()
		s := openStore(t, mem, store.Options{})
		opts := store.RebuildOptions{Budget: budget}
		plan, err := inspectStore(t, s, store.InspectOptions{}).Plan(opts)
		wantNoError(t, err)
		rebuild(t, s, opts)
		wantNoFaults(t, mem)
		within := func(when string) *store.Inspection {
			in := inspectStore(t, s, store.InspectOptions{})
			tooLarge := budget.MemoryBytes != 0 && in.FilterBytes > budget.MemoryBytes
			if tooLarge || budget.WastedReads != 0 && in.WastedReads > budget.WastedReads {
				t.Fatalf("%s, the filters take %d bytes and waste %g reads", when, in.FilterBytes, in.WastedReads)
			}
			return in
		}
		in := within("rebuilt")
		if in.FilterBytes > plan.FilterBytes || budget.MemoryBytes == 9000 && in.FilterBytes < 7500 {
			t.Fatalf("%d bytes were planned and %d written", plan.FilterBytes, in.FilterBytes)
		}
		compactStore(t, s, store.CompactOptions{})
		within("compacted")
		wantValue(t, s, pairs[0], pairs[1])
	}
}

func TestABudgetThatIsTooSmallIsToldTheLeastThatWorks(t *testing.T) {
	_, s, _ := unevenStore(t)
	_, err := s.Rebuild(t.Context(), store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 100}})
	wantErrorIs(t, err, store.ErrInvalid)
	var least uint64
	_, err = fmt.Sscanf(err.Error(), "routing filters for this store take at least %d bytes", &least)
	wantNoError(t, err)
	if info := rebuild(t, s, store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: least}}); info.FilterBytes > least {
		t.Errorf("%d bytes were written, of %d", info.FilterBytes, least)
	}
}

func TestAWasteBudgetIsNotSplitAmongSegmentsThatNoMissMeetsTogether(t *testing.T) {
	s := openStore(t, storagetest.NewMem(), store.Options{SegmentKeys: 500})
	put(t, s, sortedPairs(20_000)...)
	info := rebuild(t, s, store.RebuildOptions{Budget: bloomblock.Budget{WastedReads: 0.01}})
	// Split forty ways, it would take 17 bits per key.
	if bits := 8 * float64(info.FilterBytes) / 20_000; info.WastedReads > 0.01 || bits > 13 {
		t.Errorf("%.1f bits per key waste %g reads", bits, info.WastedReads)
	}
}

func TestRebuildRefusesWhatItCannotDoAndChangesNothing(t *testing.T) {
	mem, s, _ := unevenStore(t)
	files := fmt.Sprintf("%s %x", mem.Names(), mem.Bytes(storagetest.ManifestName))
	for _, opts := range []store.RebuildOptions{
		{Budget: bloomblock.Budget{MemoryBytes: 100}},
		{Budget: bloomblock.Budget{WastedReads: -1}},
		{Budget: bloomblock.Budget{WastedReads: math.NaN()}},
		{Budget: bloomblock.Budget{WastedReads: 1e-20}},
		{Budget: bloomblock.Budget{MemoryBytes: 1 << 20, WastedReads: 1}},
		{Budget: bloomblock.Budget{WastedReads: 1}, DamagedOnly: true},
	} {
		if _, err := s.Rebuild(t.Context(), opts); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
	wantEqual(t, "generation of a needless repair", rebuild(t, s, store.RebuildOptions{DamagedOnly: true}).Generation, 0)

	// A filter of the keys that are left would hide the others.
	last := s.Segments()[4]
	flipByte(mem, last.Name, last.Summary.DataBytes/2)
	_, err := s.Rebuild(t.Context(), toWaste(0.01))
	wantErrorIs(t, err, store.ErrDamaged)
	wantEqual(t, "files", fmt.Sprintf("%s %x", mem.Names(), mem.Bytes(storagetest.ManifestName)), files)

	_, err = openStore(t, storagetest.NewMem(), store.Options{}).Rebuild(t.Context(), store.RebuildOptions{})
	wantErrorIs(t, err, store.ErrNoStore)
}

func TestAFullRebuildAlsoReplacesASegmentWhoseOwnFilterIsDamaged(t *testing.T) {
	mem, segments, pairs := layeredStore(t, store.Options{})
	flipByte(mem, segments[1].Name, segments[1].Summary.DataBytes+segments[1].Summary.IndexBytes)
	s := openStore(t, mem, store.Options{})
	wantEqual(t, "segments rewritten", rebuild(t, s, toWaste(0.01)).Segments, 1)
	for i, now := range s.Segments() {
		wantEqual(t, "kept its file", now.Name == segments[i].Name, i != 1)
	}
	wantNoFaults(t, mem)
	wantAllRouted(t, s)
	wantContents(t, s, modelOf(pairs...))
}

func TestARepairKeepsToAMemoryBudget(t *testing.T) {
	mem, s, _ := unevenStore(t)
	rebuild(t, s, store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 5000}})
	for _, name := range filesIn(mem, "filters") {
		wantNoError(t, mem.Delete(t.Context(), name))
	}
	if info := repairAndCheck(t, mem, verifyFaults(t, mem)); info.Filters != 5 || info.FilterBytes > 5000 {
		t.Errorf("got %+v", info)
	}
}

func TestRebuiltFiltersKeepTheirPrefixRules(t *testing.T) {
	mem := storagetest.NewMem()
	rules := []segment.PrefixRule{segment.FixedPrefix(4), segment.DelimitedPrefix('/'), segment.NoPrefix()}
	for i, rule := range rules {
		put(t, openStore(t, mem, store.Options{Segment: segment.Options{PrefixRule: rule}}), "aaa/", "", fmt.Sprint("mmm/", i), "", "zzz/", "")
	}
	s := openStore(t, mem, store.Options{})
	rebuild(t, s, store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 1000}})
	wantNoFaults(t, mem)
	for i, d := range inspectStore(t, s, store.InspectOptions{}).Segments {
		wantEqual(t, "rule", d.PrefixRule, rules[i])
	}
	found := 0
	for cursor := s.Scan(t.Context(), lookup.ScanOptions{Prefix: []byte("mmm/")}); cursor.Next(); {
		found++
	}
	wantEqual(t, "keys under the prefix", found, 3)
}

func TestRebuildTakesInWhatRivalsCommit(t *testing.T) {
	opts := store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 6000}}
	extra := testPairs(5000, 1000)
	for _, op := range []storagetest.Op{storagetest.List, storagetest.SwapManifest} {
		for _, compacts := range []bool{false, true} {
			t.Run(fmt.Sprint(op, "/", compacts), func(t *testing.T) {
				mem, rival, pairs := unevenStore(t)
				s := openStore(t, onceBefore(mem, op, func() {
					put(t, rival, extra...)
					if compacts {
						compactAndClean(t, mem)
					}
				}), store.Options{})
				rebuild(t, s, opts)
				if in := inspectStore(t, s, store.InspectOptions{}); in.FilterBytes > 6000 {
					t.Errorf("the filters take %d bytes", in.FilterBytes)
				}
				wantAllRouted(t, s)
				wantNoFaults(t, mem)
				wantContents(t, s, modelOf(slices.Concat(pairs, extra)...))
			})
		}
	}
}

func TestRebuildFinishesBesideAWriterThatNeverRests(t *testing.T) {
	for _, budget := range []bloomblock.Budget{{}, {MemoryBytes: 6000}, {WastedReads: 0.01}} {
		mem, rival, pairs := unevenStore(t)
		s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if call.Op == storagetest.List {
				extra := testPairs(len(pairs), 50)
				put(t, rival, extra...)
				pairs = append(pairs, extra...)
			}
			return call.Do()
		}), store.Options{})
		rebuild(t, s, store.RebuildOptions{Budget: budget})
		in := inspectStore(t, rival, store.InspectOptions{})
		wantAllRouted(t, rival)
		if budget.MemoryBytes != 0 && in.FilterBytes > budget.MemoryBytes {
			t.Errorf("the filters take %d bytes", in.FilterBytes)
		}
		wantNoFaults(t, mem)
		wantContents(t, s, modelOf(pairs...))
	}
}

func TestReadersSeeEveryKeyThroughoutRebuilds(t *testing.T) {
	mem, s, pairs := unevenStore(t)
	var stop atomic.Bool
	var readers sync.WaitGroup
	for _, reader := range []*store.Store{s, openStore(t, mem, store.Options{Strict: true})} {
		readers.Go(func() {
			for i := 0; !stop.Load(); i = (i + 2) % len(pairs) {
				if value, _, err := reader.Get(t.Context(), []byte(pairs[i])); err != nil || string(value) != pairs[i+1] {
					t.Errorf("Get(%q) = %q, %v", pairs[i], value, err)
					return
				}
			}
		})
	}
	defer readers.Wait()
	defer stop.Store(true)
	for i := range 9 {
		rebuild(t, s, toWaste([]float64{0.5, 0.01, 1e-6}[i%3]))
	}
}
