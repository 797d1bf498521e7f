package index_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

func tryCommit(t *testing.T, x *index.Index, remove string, files ...hostFile) error {
	batch := x.NewBatch(t.Context())
	err := batch.Remove(remove)
	for _, f := range files {
		err = errors.Join(err, batch.Add(f.File, f.keys))
	}
	return errors.Join(err, batch.Commit(t.Context()))
}

// dyingAt fails every call from some step on. A call is two steps: before it, and after.
func dyingAt(mem *storagetest.Mem, step int64, calls *atomic.Int64) store.Storage {
	return storagetest.Intercept(mem, func(call *storagetest.Call) error {
		n := calls.Add(1)
		if n < step/2 {
			return call.Do()
		}
		if n == step/2 && step%2 == 1 {
			_ = call.Do()
		}
		return errors.New("killed")
	})
}

// A writer dies at each call in turn, just before it or just after.
func TestAKilledCommitIsAllOrNothing(t *testing.T) {
	host := numbered(0, 5, 50)
	for _, earlier := range []int{0, 2} {
		base := storagetest.NewMem()
		for _, f := range host[:earlier] {
			commit(t, open(t, base, exact), f)
		}
		for step, finished := int64(2), false; !finished; step++ {
			synctest.Test(t, func(t *testing.T) { finished = killCommitAt(t, base.Clone(), step, host, earlier) })
		}
	}
}

// killCommitAt is given an index with the first few of the host's files. It reports
// whether the commit ended before that step.
func killCommitAt(t *testing.T, mem *storagetest.Mem, step int64, host []hostFile, earlier int) bool {
	var calls atomic.Int64
	x, err := index.Open(t.Context(), dyingAt(mem, step, &calls), index.Options{Create: true, WastedReads: 1e-9, Logger: quiet(0).Logger})
	if err == nil {
		err = tryCommit(t, x, "file0", host[2:]...)
	}

	x = open(t, mem, quiet(0))
	allowed := []int{earlier}
	committed := max(earlier-1, 0) + 3
	if err == nil {
		allowed = []int{committed}
	} else if errors.Is(err, store.ErrCommitUnknown) {
		allowed = append(allowed, committed)
	}
	if n := len(x.Files()); !slices.Contains(allowed, n) {
		t.Fatalf("step %d: %d files after the error %v", step, n, err)
	}
	wantEveryKey(t, x, host)
	commit(t, x, host...)
	_, err = x.Clean(t.Context(), store.CleanOptions{Grace: -1})
	if left := filterNames(mem); err != nil || len(left) != 1 || wantEveryKey(t, x, host) != 250 {
		t.Fatalf("step %d: a clean-up leaves %v, with error %v", step, left, err)
	}
	return calls.Load() < step/2
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	const writers, commits = 4, 10
	dir, host := store.Dir(t.TempDir()), numbered(0, 2*writers*commits, 30)
	var running sync.WaitGroup
	for share := range slices.Chunk(host, 2*commits) {
		x := open(t, dir, exact)
		running.Go(func() {
			for files := range slices.Chunk(share, 2) {
				if err := tryCommit(t, x, "", files...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	x := open(t, dir, exact)
	if n, s := wantEveryKey(t, x, host), x.Stats(); n != 30*len(host) || s.Generation != writers*commits || s.RoutingFilters > 8 {
		t.Errorf("%d candidates: %+v", n, s)
	}
}

func TestOneHugeFileIsIndexedInBoundedMemory(t *testing.T) {
	const keys = 3_000_000
	spill := t.TempDir()
	t.Setenv("TMPDIR", spill)
	x := open(t, store.Dir(t.TempDir()), index.Options{BatchBytes: 1 << 20, FilterCacheBytes: 1 << 20})
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	file, batch, before := hostFile{File: index.File{Name: "huge", Version: "1"}}, x.NewBatch(t.Context()), heap()
	wantNoError(t, batch.Add(file.File, func(add func(int64, []byte) error) (err error) {
		var key []byte
		for i := uint64(0); i < keys && err == nil; i++ {
			key = workload.Key(key[:0], i)
			err = add(int64(i>>16), key)
		}
		return err
	}))
	if held := heap() - before; held > 4<<20 {
		t.Errorf("the batch holds %d bytes", held)
	}
	wantNoError(t, batch.Commit(t.Context()))
	v := viewOf(t, x, file)
	for i := uint64(0); i < keys; i += 9973 {
		if got := lookUp(t, v, string(workload.Key(nil, i))); !slices.Contains(got, index.Candidate{Part: int64(i >> 16)}) {
			t.Fatalf("key %d has the candidates %v", i, got)
		}
	}
	if s := x.Stats(); s.Entries != keys || s.SizeBytes > 8*keys || s.FilterMemoryBytes > 1<<20 {
		t.Errorf("%+v", s)
	}
	if left, _ := os.ReadDir(spill); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

// Each request takes a second of a fake clock, so the time is the number in sequence.
func TestAColdLookupTakesFourRoundTrips(t *testing.T) {
	mem, host := storagetest.NewMem(), numbered(0, 10_000, 4)
	x := open(t, mem, index.Options{})
	commit(t, x, host[:9000]...)
	for files := range slices.Chunk(host[9000:], 23) {
		commit(t, x, files...)
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		x := open(t, storagetest.Intercept(mem, func(c *storagetest.Call) error {
			if c.Op != storagetest.Open && c.Op != storagetest.Close { // which make no request
				time.Sleep(time.Second)
			}
			return c.Do()
		}), index.Options{FilterCacheBytes: 1 << 20})
		found := lookUp(t, viewOf(t, x, host...), "77/1")
		took := time.Since(began)
		if took > 4*time.Second || x.Stats().RoutingFilters < 2 || !slices.Contains(found, index.Candidate{File: 77, Part: 1}) {
			t.Errorf("%v, after %v: %+v", found, took, x.Stats())
		}
	})
}

func TestBatchesAndCounts(t *testing.T) {
	for _, cacheBytes := range []int64{0, 1 << 20} {
		mem, host := storagetest.NewMem(), numbered(0, 6, 100)
		for i := range host {
			host[i].parts[5] = []string{"everywhere", ""}
		}
		commit(t, open(t, mem, exact), host[:4]...)
		commit(t, open(t, mem, exact), host[4])
		x := open(t, mem, quiet(cacheBytes))
		v, keys := viewOf(t, x, host...), [][]byte{nil, []byte("everywhere")}
		for i := range 200 {
			keys = append(keys, fmt.Append(nil, i%5, "/", i))
		}
		found, err := v.MultiCandidates(t.Context(), keys)
		wantNoError(t, err)
		s := x.Stats()
		counts := fmt.Sprint(s.Files, s.Parts, s.Entries, s.Lookups, s.Candidates, s.UncoveredCandidates)
		if counts != "5 15 510 202 110 202" || s.FilterReads == 0 {
			t.Errorf("%+v", s)
		}
		for i, key := range keys {
			if want := lookUp(t, v, string(key)); !slices.Equal(found[i], want) {
				t.Fatalf("%q has %v in a batch, and %v alone", key, found[i], want)
			}
		}
		wantNoError(t, x.Close())
		if _, err := v.MultiCandidates(t.Context(), keys); !errors.Is(err, store.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
}

func TestTheGoldenIndexOpens(t *testing.T) {
	const golden = "testdata/v2"
	host := numbered(0, 600, 6)
	if testenv.ShouldWrite(golden) {
		x := open(t, store.Dir(golden), exact)
		commit(t, x, append(numbered(600, 1, 6), host[:590]...)...)
		wantNoError(t, tryCommit(t, x, "file600", host[590:]...))
		batch := x.NewBatch(t.Context())
		wantNoError(t, errors.Join(batch.SetMetadata([]byte("the host's")), batch.Commit(t.Context())))
	}
	dir := t.TempDir()
	wantNoError(t, os.CopyFS(dir, os.DirFS(golden)))
	x := open(t, store.Dir(dir), index.Options{})
	faults, err := x.Verify(t.Context(), store.VerifyOptions{})
	n := wantEveryKey(t, x, host)
	if n != 3600 || len(x.Files()) != 600 || string(x.Metadata()) != "the host's" || len(faults) > 0 || err != nil {
		t.Errorf("%d candidates, faults %v, error %v: %+v", n, faults, err, x.Stats())
	}
	more := numbered(600, 700, 6) // enough to merge the stored filters
	commit(t, x, more...)
	if n := wantEveryKey(t, x, append(host, more...)); n != 7800 || x.Stats().RoutingFilters != 1 {
		t.Errorf("after a merge, %d candidates: %+v", n, x.Stats())
	}
}
