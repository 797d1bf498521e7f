package store_test

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// downWhile fails the reads of the files under a prefix while down is set.
func downWhile(storage store.Storage, down *atomic.Bool, prefix string) store.Storage {
	return storagetest.Intercept(storage, func(call *storagetest.Call) error {
		if call.Op == storagetest.Read && down.Load() && strings.HasPrefix(call.Name, prefix) {
			return errStorageDown
		}
		return call.Do()
	})
}

// missMany looks up absent keys, and returns how many reads of filters that took.
func missMany(t *testing.T, s *store.Store) uint64 {
	t.Helper()
	before := s.Stats().FilterReads
	for i := range 200 {
		wantAbsent(t, s, testKey(1_000_000+i))
	}
	return s.Stats().FilterReads - before
}

func TestAnOutageLeavesNoMarkOnPagesOnDemand(t *testing.T) {
	for name, prefix := range map[string]string{"of the storage": "", "of the filter": "filters/"} {
		t.Run(name, func(t *testing.T) {
			mem, route, _ := routedStore(t, 8000)
			healthy := openStore(t, mem, store.Options{FilterCacheBytes: 1 << 20})
			missMany(t, healthy)
			var down atomic.Bool
			var logged warnings
			opts := store.Options{FilterCacheBytes: healthy.Stats().FilterMemoryBytes, Logger: logged.logger()}
			s := openStore(t, downWhile(mem, &down, prefix), opts)
			down.Store(true)
			for i := range 10 {
				_, _, err := s.Get(t.Context(), []byte(testKey(1_000_000+i)))
				wantEqual(t, "the lookup fails", err != nil, prefix == "")
			}
			down.Store(false)
			missMany(t, s)
			wantEqual(t, "reads once warm", missMany(t, s), 0)
			wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
			wantEqual(t, "warnings that name the filter", strings.Count(logged.String(), "file="+route), 1)
		})
	}
}

func TestRefreshCompletesAFallbackThatAnOutageCutShort(t *testing.T) {
	loadedAndOnDemand(t, func(t *testing.T, opts store.Options) {
		mem, route, _ := routedStore(t, 800)
		wantNoError(t, mem.Delete(t.Context(), route))
		var down atomic.Bool
		down.Store(true)
		opts.Logger = new(warnings).logger()
		s := openStore(t, downWhile(mem, &down, "segments/"), opts)
		_, _, err := s.Get(t.Context(), []byte(testKey(1)))
		wantErrorIs(t, err, errStorageDown)
		down.Store(false)
		wantNoError(t, s.Refresh(t.Context()))
		missMany(t, s)
		wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
	})
}

func TestAFallbackThatIsNotKeptGivesBackItsMemory(t *testing.T) {
	opts := store.Options{FilterCacheBytes: 1 << 20, Logger: new(warnings).logger()}
	t.Run("its lookup is cancelled", func(t *testing.T) {
		mem, route, _ := routedStore(t, 800)
		wantNoError(t, mem.Delete(t.Context(), route))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
			if strings.HasPrefix(call.Name, "segments/") {
				cancel()
			}
			return call.Do()
		}), opts)
		_, _, _ = s.Get(ctx, []byte(testKey(1)))
		wantEqual(t, "bytes held", s.Stats().FilterMemoryBytes, 0)
	})
	t.Run("it is for an old snapshot", func(t *testing.T) {
		mem, route, _ := routedStore(t, 800)
		s := openStore(t, mem, opts)
		old, err := s.Snapshot(t.Context())
		wantNoError(t, err)
		compactStore(t, s, store.CompactOptions{})
		wantNoError(t, mem.Delete(t.Context(), route))
		value, _, err := old.Get(t.Context(), []byte(testKey(1)))
		wantNoError(t, err)
		wantEqual(t, "value", string(value), "value 1")
		wantEqual(t, "bytes held", s.Stats().FilterMemoryBytes, 0)
	})
}

// The restore makes each of two filters the other's successor.
func TestARestoreUnderAReaderThatHasFollowedAMerge(t *testing.T) {
	mem, _, pairs := routedStore(t, 8000)
	backup := mem.Clone()
	// As in a bucket, a file that is open can still go missing.
	s := openStore(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		if call.Op == storagetest.Read && mem.Bytes(call.Name) == nil {
			return fs.ErrNotExist
		}
		return call.Do()
	}), store.Options{FilterCacheBytes: 1 << 20})
	mergeAway(t, mem, testPairs(10_000, 20_000)...)
	wantValue(t, s, testKey(1), "value 1")
	wantNoError(t, mem.Delete(t.Context(), filesIn(mem, "filters/")[0]))
	copyFiles(mem, backup, "")
	wantContents(t, s, modelOf(pairs...))
}

func TestCommitsWithoutATemporaryFolder(t *testing.T) {
	const segments, each = 400, 25
	usable := t.TempDir()
	setTemporary := func(folder string) {
		t.Setenv("TMPDIR", folder)
		t.Setenv("TMP", folder)
	}
	setTemporary(filepath.Join(usable, "absent"))
	store.SetMinHashBytes(t, 0)
	var logged warnings
	counter := storagetest.Count(storagetest.NewMem())
	s := openStore(t, counter, store.Options{BatchBytes: 64 << 10, SegmentKeys: each, Logger: logged.logger()})
	first := put(t, s, testPairs(0, segments*each)...)
	wantMention(t, logged.String(), "for a later commit to route")
	counter.Reset()
	put(t, s, "a", "1")
	if read := counter.Bytes("segments/", storagetest.Read); read > first.SizeBytes*3/4 {
		t.Errorf("a commit that could route nothing read %d bytes of %d", read, first.SizeBytes)
	}
	setTemporary(usable)
	put(t, s)
	wantWellRouted(t, counter, modelOf(append(testPairs(0, segments*each), "a", "1")...), 1)
}
