package index_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// numbered returns files of two parts, whose keys are "file/number".
func numbered(first, files, keys int) (host []hostFile) {
	for i := first; i < first+files; i++ {
		f := hostFile{index.File{Name: fmt.Sprint("file", i), Version: "1"}, map[int64][]string{}}
		for k := range keys {
			f.parts[int64(k%2)] = append(f.parts[int64(k%2)], fmt.Sprint(i, "/", k))
		}
		host = append(host, f)
	}
	return host
}

// wantEveryKey looks each key up in one batch, and returns the number of candidates.
func wantEveryKey(t *testing.T, x *index.Index, host []hostFile) (candidates int) {
	t.Helper()
	var (
		keys [][]byte
		want []index.Candidate
	)
	for i, f := range host {
		for part, inPart := range f.parts {
			for _, key := range inPart {
				keys, want = append(keys, []byte(key)), append(want, index.Candidate{File: i, Part: part})
			}
		}
	}
	found, err := viewOf(t, x, host...).MultiCandidates(t.Context(), keys)
	wantNoError(t, err)
	for i, got := range found {
		if !slices.Contains(got, want[i]) && !slices.Contains(got, index.Candidate{File: want[i].File, Part: index.WholeFile}) {
			t.Fatalf("%s is hidden: its candidates are %v", keys[i], got)
		}
		candidates += len(got)
	}
	return candidates
}

func filterNames(mem *storagetest.Mem) []string {
	return slices.DeleteFunc(mem.Names(), func(name string) bool { return !strings.HasPrefix(name, "filters/") })
}

func quiet(cacheBytes int64) index.Options {
	opts := exact
	opts.FilterCacheBytes, opts.Logger = cacheBytes, slog.New(slog.DiscardHandler)
	return opts
}

func TestDamageHidesNoKeyAndIsRepaired(t *testing.T) {
	sound, host := storagetest.NewMem(), numbered(0, 4, 20)
	commit(t, open(t, sound, exact), host[:3]...)
	name := filterNames(sound)[0]
	commit(t, open(t, sound, exact), host[3])

	data := sound.Bytes(name)
	damages := [][]byte{nil, data[:len(data)/2], append(bytes.Clone(data), 0)}
	for i := range data {
		damages = append(damages, bytes.Clone(data))
		damages[len(damages)-1][i] ^= 1 << (i % 8)
	}
	for i, damaged := range damages {
		mem := sound.Clone()
		mem.Put(name, damaged)
		if damaged == nil {
			wantNoError(t, mem.Delete(t.Context(), name))
		}
		x := open(t, mem, quiet(int64(i%2)<<20))
		if candidates, failed := wantEveryKey(t, x, host), x.Stats().FailedFilters; (candidates > 80) != (failed == 1) {
			t.Fatalf("damage %d: %d candidates, and %d failed filters", i, candidates, failed)
		}
		faults, err := x.Verify(t.Context(), store.VerifyOptions{})
		if err != nil || len(faults) != 1 || faults[0].File != name || !errors.Is(faults[0].Err, store.ErrDamaged) {
			t.Fatalf("damage %d: the faults are %v, with error %v", i, faults, err)
		}
		if removed, err := x.Repair(t.Context()); err != nil || len(removed) != 3 || !slices.Equal(x.Files(), []index.File{host[3].File}) {
			t.Fatalf("damage %d: the repair removed %v, with error %v", i, removed, err)
		}
		wantEveryKey(t, x, host)
		commit(t, x, host[:3]...)
		if faults, err := x.Verify(t.Context(), store.VerifyOptions{}); len(faults) > 0 || err != nil || wantEveryKey(t, x, host) != 80 {
			t.Fatalf("damage %d: after the repair, %v and %v", i, faults, err)
		}
	}
}

func TestADamagedPageCostsOnlyItsOwnKeys(t *testing.T) {
	mem, host := storagetest.NewMem(), numbered(0, 4, 10_000)
	commit(t, open(t, mem, exact), host...)
	name := filterNames(mem)[0]
	data := bytes.Clone(mem.Bytes(name))
	data[len(data)/3] ^= 1
	mem.Put(name, data)
	if extra := wantEveryKey(t, open(t, mem, quiet(1<<20)), host) - 40_000; extra == 0 || extra > 7*40_000/10 {
		t.Errorf("%d candidates too many", extra)
	}
}

func TestAMergeDoesNotTurnDamageIntoANo(t *testing.T) {
	mem, host := storagetest.NewMem(), numbered(0, 12, 100)
	commit(t, open(t, mem, exact), host[0])
	name := filterNames(mem)[0]
	data := bytes.Clone(mem.Bytes(name))
	data[len(data)-20] ^= 1 // in what only a merge reads
	mem.Put(name, data)
	for _, f := range host[1:] {
		commit(t, open(t, mem, quiet(0)), f)
	}
	x := open(t, mem, quiet(0))
	wantEveryKey(t, x, host)
	if removed, err := x.Repair(t.Context()); err != nil || !slices.Equal(removed, []index.File{host[0].File}) {
		t.Errorf("the repair removed %v, with error %v", removed, err)
	}
}

func TestAViewOutlivesItsFilters(t *testing.T) {
	mem, host := storagetest.NewMem(), numbered(0, 8, 100)
	writer := open(t, mem, exact)
	commit(t, writer, host[0])
	reader := open(t, mem, quiet(1<<20))
	for _, f := range host[1:] {
		commit(t, writer, f)
	}
	if info, err := writer.Clean(t.Context(), store.CleanOptions{Grace: -1}); err != nil || info.Files == 0 {
		t.Fatalf("%+v, %v", info, err)
	}
	if n := wantEveryKey(t, reader, host[:1]); n != 100 {
		t.Errorf("%d candidates for 100 keys", n)
	}
	wantNoError(t, reader.Refresh(t.Context()))
	if n := wantEveryKey(t, reader, host); n != 800 {
		t.Errorf("after a refresh, %d candidates for 800 keys", n)
	}
}
