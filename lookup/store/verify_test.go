package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

var unlogged = store.Options{Logger: slog.New(slog.DiscardHandler)}

// layeredStore has three overlapping segments in one filter file. The newer ones
// overwrite and delete keys of the older, so a hidden key gives a wrong answer.
func layeredStore(t testing.TB, opts store.Options) (*storagetest.Mem, []lookup.Segment, []string) {
	t.Helper()
	mem := storagetest.NewMem()
	opts.SegmentKeys, opts.Segment.BlockBytes = 10, 128
	opts.Segment.Filter.Salt = 1 // a random one would now and then make a key that a test leaves out a false positive
	s := openStore(t, mem, opts)
	pairs := slices.Concat(
		testPairs(0, 12), []string{testKey(0), "newer", testKey(1), deleteKey},
		testPairs(12, 8), []string{testKey(2), deleteKey, "", ""},
	)
	put(t, s, pairs...)
	wantEqual(t, "segments", len(s.Segments()), 3)
	return mem, s.Segments(), pairs
}

func verifyFaults(t testing.TB, storage store.Storage) []store.Fault {
	t.Helper()
	v, err := store.Verify(t.Context(), storage, store.VerifyOptions{})
	wantNoError(t, err)
	return v.Faults
}

func wantNoFaults(t testing.TB, storage store.Storage) {
	t.Helper()
	for _, f := range verifyFaults(t, storage) {
		t.Fatalf("unexpected fault: %v", f.Err)
	}
}

// faultList is each fault's file, marked with + if it is repairable.
func faultList(faults []store.Fault) (list []string) {
	for _, f := range faults {
		list = append(list, f.File+map[bool]string{true: "+"}[f.Repairable])
	}
	return list
}

// repairAndCheck holds a repair to Verify's word: it removes exactly the faults
// that were called repairable, and says which are left.
func repairAndCheck(t testing.TB, mem *storagetest.Mem, faults []store.Fault) store.RebuildInfo {
	t.Helper()
	s, err := store.Open(t.Context(), mem, unlogged)
	wantNoError(t, err)
	defer func() { _ = s.Close() }()
	info, err := s.Rebuild(t.Context(), store.RebuildOptions{DamagedOnly: true})
	wantNoError(t, err)
	want := faultList(slices.DeleteFunc(slices.Clone(faults), func(f store.Fault) bool { return f.Repairable }))
	if said, left := faultList(info.Faults), faultList(verifyFaults(t, mem)); !slices.Equal(said, want) || !slices.Equal(left, want) {
		t.Fatalf("of %v, the repair says that it left %v, and left %v", faultList(faults), said, left)
	}
	return info
}

// wantRightOrDamaged looks up every key that was ever written, and one more,
// with filters loaded and on demand.
func wantRightOrDamaged(t testing.TB, mem *storagetest.Mem, pairs []string, mayFail bool) {
	t.Helper()
	for _, filterCacheBytes := range []int64{0, 1 << 20} {
		opts := unlogged
		opts.FilterCacheBytes = filterCacheBytes
		wantRightOrDamagedWith(t, mem, opts, pairs, mayFail)
	}
}

func wantRightOrDamagedWith(t testing.TB, mem *storagetest.Mem, opts store.Options, pairs []string, mayFail bool) {
	t.Helper()
	s, err := store.Open(t.Context(), mem, opts)
	if mayFail && errors.Is(err, store.ErrDamaged) {
		return
	}
	wantNoError(t, err)
	defer func() { _ = s.Close() }()
	model := modelOf(pairs...)
	for pair := range slices.Chunk(append(pairs, testKey(999), ""), 2) {
		value, found, err := s.Get(t.Context(), []byte(pair[0]))
		if mayFail && errors.Is(err, store.ErrDamaged) {
			continue
		}
		if want, stored := model[pair[0]]; err != nil || found != stored || string(value) != want {
			t.Fatalf("Get(%q) = %q, %v, %v; want %q, %v", pair[0], value, found, err, want, stored)
		}
	}
}

// placedTB says which of many cases failed, without the cost of a subtest.
type placedTB struct {
	testing.TB
	place string
}

func (p placedTB) Fatal(args ...any) {
	p.Helper()
	p.TB.Fatal(p.place, fmt.Sprint(args...))
}

func (p placedTB) Fatalf(format string, args ...any) {
	p.Helper()
	p.Fatal(fmt.Sprintf(format, args...))
}

func TestEveryFlipAndCutIsNoticedAndNeverGivesAWrongAnswer(t *testing.T) {
	sound, segments, pairs := layeredStore(t, store.Options{})
	wantNoFaults(t, sound)
	stride, masks := 1, []byte{0x04}
	if testing.Short() {
		stride = 7
	} else if testenv.Long() {
		masks = []byte{1, 2, 4, 8, 16, 32, 64, 128, 255}
	}
	// Damage from this offset on loses no record.
	harmlessFrom := map[string]int{
		segments[1].Name:             int(segments[1].Summary.DataBytes + segments[1].Summary.IndexBytes),
		filesIn(sound, "filters")[0]: 0,
		storagetest.ManifestName:     1 << 30,
	}
	for name, from := range harmlessFrom {
		whole := sound.Bytes(name)
		try := func(what string, data []byte, harmless bool) {
			t := placedTB{t, name + " " + what + ":"}
			mem := sound.Clone()
			mem.Put(name, data)
			wantRightOrDamaged(t, mem, pairs, !harmless)
			faults := verifyFaults(t, mem)
			wantEqual(t, "noticed", len(faults) > 0, true)
			for _, f := range faults {
				wantErrorIs(t, f.Err, store.ErrDamaged)
				wantEqual(t, "file", f.File, name)
				wantEqual(t, "repairable", f.Repairable, harmless)
			}
			if name != storagetest.ManifestName {
				repairAndCheck(t, mem, faults)
				wantRightOrDamaged(t, mem, pairs, !harmless)
			}
		}
		for i := 0; i < len(whole); i += stride {
			try(fmt.Sprint("cut at ", i), whole[:i], i >= from)
			for _, mask := range masks {
				flipped := slices.Clone(whole)
				flipped[i] ^= mask
				try(fmt.Sprintf("with %#x flipped at %d", mask, i), flipped, i >= from)
			}
		}
		try("with a byte more", append(slices.Clone(whole), 0), name != storagetest.ManifestName)
	}
}

func ownEnvelope(mem *storagetest.Mem, seg lookup.Segment) []byte {
	return mem.Bytes(seg.Name)[seg.Summary.DataBytes+seg.Summary.IndexBytes:][:seg.Summary.FilterBytes]
}

func replaceBytes(t *testing.T, mem *storagetest.Mem, name string, oldAndNew ...[]byte) {
	t.Helper()
	before := mem.Bytes(name)
	after := slices.Clone(before)
	for pair := range slices.Chunk(oldAndNew, 2) {
		wantEqual(t, "length", len(pair[1]), len(pair[0]))
		copy(after[bytes.Index(before, pair[0]):], pair[1])
	}
	mem.Put(name, after)
}

// blockWithout is an intact filter of every key but one.
func blockWithout(t *testing.T, pairs []string, skipped string) []byte {
	t.Helper()
	builder, err := bloomblock.NewBuilder(bloomblock.Options{Salt: 1})
	wantNoError(t, err)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] != skipped {
			builder.Add([]byte(pair[0]))
		}
	}
	block, err := builder.Finish(nil)
	wantNoError(t, err)
	return block
}

func TestVerifyNamesEachFaultAndItsRepairWorks(t *testing.T) {
	sound, segments, pairs := layeredStore(t, store.Options{})
	a, b, c, route := segments[0], segments[1], segments[2], filesIn(sound, "filters")[0]
	filterA, filterB := ownEnvelope(sound, a), ownEnvelope(sound, b)
	inFilter := func(seg lookup.Segment) int64 { return seg.Summary.DataBytes + seg.Summary.IndexBytes + 60 }
	for name, test := range map[string]struct {
		damage    func(t *testing.T, mem *storagetest.Mem)
		faults    []string
		rewritten int
	}{
		"nothing": {func(*testing.T, *storagetest.Mem) {}, nil, 0},
		"lost routing filter": {func(t *testing.T, mem *storagetest.Mem) {
			wantNoError(t, mem.Delete(t.Context(), route))
		}, []string{route + "+"}, 0},
		"filters swapped between segments": {func(t *testing.T, mem *storagetest.Mem) {
			replaceBytes(t, mem, a.Name, filterA, filterB)
			replaceBytes(t, mem, b.Name, filterB, filterA)
		}, []string{a.Name + "+", b.Name + "+"}, 2},
		"own filter skips a key under a right checksum": {func(t *testing.T, mem *storagetest.Mem) {
			replaceBytes(t, mem, a.Name, filterA, table.SealFilter(nil, a.Summary.ID, filter.PrefixRule{}, blockWithout(t, pairs, testKey(5))))
		}, []string{a.Name + "+"}, 1},
		"both copies": {func(t *testing.T, mem *storagetest.Mem) {
			flipByte(mem, b.Name, inFilter(b))
			wantNoError(t, mem.Delete(t.Context(), route))
		}, []string{route + "+", b.Name + "+"}, 1},
		"segments swapped": {func(_ *testing.T, mem *storagetest.Mem) {
			mem.Put(a.Name, sound.Bytes(b.Name))
			mem.Put(b.Name, sound.Bytes(a.Name))
		}, []string{a.Name, b.Name}, 0},
		"lost segment": {func(t *testing.T, mem *storagetest.Mem) {
			wantNoError(t, mem.Delete(t.Context(), b.Name))
		}, []string{b.Name}, 0},
		"lost segment and lost routing filter": {func(t *testing.T, mem *storagetest.Mem) {
			wantNoError(t, errors.Join(mem.Delete(t.Context(), b.Name), mem.Delete(t.Context(), route)))
		}, []string{route + "+", b.Name}, 0},
		"everything at once": {func(t *testing.T, mem *storagetest.Mem) {
			flipByte(mem, a.Name, 1)
			flipByte(mem, a.Name, a.Summary.DataBytes-1)
			flipByte(mem, c.Name, inFilter(c))
			wantNoError(t, mem.Delete(t.Context(), route))
		}, []string{route + "+", a.Name, a.Name, c.Name + "+"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			mem := sound.Clone()
			test.damage(t, mem)
			faults := verifyFaults(t, mem)
			if got := faultList(faults); !slices.Equal(got, test.faults) {
				t.Fatalf("got faults %v, want %v", got, test.faults)
			}
			lost := slices.ContainsFunc(faults, func(f store.Fault) bool { return !f.Repairable })
			wantRightOrDamaged(t, mem, pairs, lost)
			info := repairAndCheck(t, mem, faults)
			wantEqual(t, "segments rewritten", info.Segments, test.rewritten)
			wantRightOrDamaged(t, mem, pairs, lost)

			// The other repair: restore the lost files from a copy.
			for _, f := range info.Faults {
				mem.Put(f.File, sound.Bytes(f.File))
			}
			wantNoFaults(t, mem)
			wantContents(t, openStore(t, mem, store.Options{}), modelOf(pairs...))
		})
	}
}

func TestVerifyCatchesTheOwnFilterOfAnUnroutedSegmentThatSkipsATombstone(t *testing.T) {
	mem, segments, pairs := layeredStore(t, store.Options{})
	unroute(t, mem)
	last := segments[2]
	wrong := table.SealFilter(nil, last.Summary.ID, filter.PrefixRule{}, blockWithout(t, pairs[len(pairs)-8:], testKey(2)))
	replaceBytes(t, mem, last.Name, ownEnvelope(mem, last), wrong)
	faults := verifyFaults(t, mem)
	wantEqual(t, "faults", fmt.Sprint(faultList(faults)), fmt.Sprint([]string{last.Name + "+"}))
	wantEqual(t, "segments rewritten", repairAndCheck(t, mem, faults).Segments, 1)
	wantRightOrDamaged(t, mem, pairs, false)
}

func TestVerifyChecksSegmentsWithoutAManifest(t *testing.T) {
	mem, segments, _ := layeredStore(t, store.Options{})
	flipByte(mem, storagetest.ManifestName, 20)
	flipByte(mem, segments[1].Name, 1)
	mem.Put(segments[0].Name+".tmp", []byte("an unfinished upload"))
	if got, want := faultList(verifyFaults(t, mem)), []string{"MANIFEST", segments[1].Name}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err := store.Verify(t.Context(), storagetest.NewMem(), store.VerifyOptions{})
	wantErrorIs(t, err, store.ErrNoStore)
}

func TestFilesThatAwaitCleanUpAreNoFault(t *testing.T) {
	mem, segments, _ := layeredStore(t, store.Options{})
	compactStore(t, openStore(t, mem, store.Options{}), store.CompactOptions{})
	flipByte(mem, segments[0].Name, 1)
	mem.Put("segments/1-0000000000000001-000001.seg", []byte("never committed"))
	mem.Put("segments/notes.txt", nil)
	wantNoFaults(t, mem)
}

// onceBefore runs rival before the first call of a kind.
func onceBefore(storage store.Storage, op storagetest.Op, rival func()) store.Storage {
	var once sync.Once
	return storagetest.Intercept(storage, func(call *storagetest.Call) error {
		if call.Op == op {
			once.Do(rival)
		}
		return call.Do()
	})
}

func compactAndClean(t *testing.T, mem *storagetest.Mem) {
	rival := openStore(t, mem, store.Options{})
	compactStore(t, rival, store.CompactOptions{})
	_, err := rival.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
}

func TestVerifyFollowsACompactionThatRemovesItsFiles(t *testing.T) {
	mem, _, _ := layeredStore(t, store.Options{})
	v, err := store.Verify(t.Context(), onceBefore(mem, storagetest.List, func() { compactAndClean(t, mem) }), store.VerifyOptions{})
	if err != nil || len(v.Faults) > 0 || v.Segments != 1 {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestAnUnreadableFileIsAnErrorAndHidesNoOtherFault(t *testing.T) {
	mem, segments, _ := layeredStore(t, store.Options{})
	flipByte(mem, segments[2].Name, 1)
	v, err := store.Verify(t.Context(), storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Name == segments[0].Name {
			return errStorageDown
		}
		return call.Do()
	}), store.VerifyOptions{})
	wantErrorIs(t, err, store.ErrIO)
	if got := faultList(v.Faults); !slices.Equal(got, []string{segments[2].Name}) {
		t.Errorf("got faults %v", got)
	}
}

func TestVerifyWritesNothingAndDamageCostsNoMoreReads(t *testing.T) {
	mem := storagetest.NewMem()
	s := openStore(t, mem, store.Options{SegmentKeys: 2000})
	put(t, s, testPairs(0, 8000)...)
	reads := func() (int, int64) {
		counter := storagetest.Count(mem)
		verifyFaults(t, counter)
		wantEqual(t, "writes", counter.Calls("", storagetest.Create, storagetest.SwapManifest, storagetest.Delete), 0)
		wantEqual(t, "opens of segments", counter.Calls("segments/", storagetest.Open), 4)
		return counter.Calls("", storagetest.Read), counter.Bytes("", storagetest.Read)
	}
	soundCalls, soundBytes := reads()
	for _, name := range append(filesIn(mem, "segments"), filesIn(mem, "filters")...) {
		for offset := int64(0); offset < 10_000; offset += 500 {
			flipByte(mem, name, offset)
		}
	}
	if calls, bytes := reads(); calls > soundCalls || bytes > soundBytes {
		t.Errorf("%d reads of %d bytes when damaged, %d of %d when sound", calls, bytes, soundCalls, soundBytes)
	}
}

func TestVerifyAndRebuildReadSegmentsInParallel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	mem, _, _ := layeredStore(t, store.Options{})
	// The first segment to be opened waits for a second.
	pairing := func() store.Storage {
		var opens atomic.Int32
		second := make(chan struct{})
		return storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if call.Op == storagetest.Open && call.Name[0] == 's' {
				if opens.Add(1) == 2 {
					close(second)
				}
				select {
				case <-second:
				case <-time.After(time.Minute):
					return errors.New("only one segment is read at a time")
				}
			}
			return call.Do()
		})
	}
	wantNoFaults(t, pairing())
	rebuild(t, openStore(t, pairing(), store.Options{}), store.RebuildOptions{})
}
