package bench_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

const tinyCommitKeys, smallCommitKeys = 100, 1000

// growInMemory returns a store that has had so many commits, and a clean-up.
func growInMemory(b *testing.B, commits int) *storagetest.Mem {
	mem := storagetest.NewMem()
	s := duel.OpenStore(b, mem, store.Options{Create: true})
	for i := range commits {
		duel.Must(b, commitRecords(b.Context(), s, i*tinyCommitKeys, tinyCommitKeys))
	}
	_, err := s.Clean(b.Context(), store.CleanOptions{Grace: -1})
	duel.Must(b, err)
	duel.Must(b, s.Close())
	return mem
}

// ager commits to a store in memory, and refreshes a reader of it. It starts again
// from the same store after each lap, so that the segments average the number given.
type ager struct {
	base           *storagetest.Mem
	segments, lap  int
	done           int
	writer, reader *store.Store
}

func newAger(b *testing.B, segments, lap int) *ager {
	return &ager{base: growInMemory(b, segments-lap/2), segments: segments, lap: lap}
}

func (a *ager) sides(b *testing.B) []duel.Side {
	restart := func() {
		if a.done%a.lap != 0 {
			return
		}
		if a.done > 0 {
			duel.Must(b, a.writer.Close())
			duel.Must(b, a.reader.Close())
		}
		mem := a.base.Clone()
		a.writer, a.reader = duel.OpenStore(b, mem, store.Options{}), duel.OpenStore(b, mem, store.Options{})
	}
	return []duel.Side{
		{Ops: 1, Before: restart, Do: func(int) {
			duel.Must(b, commitRecords(b.Context(), a.writer, (a.segments+a.done)*tinyCommitKeys, tinyCommitKeys))
			a.done++
		}},
		{Ops: 1, Do: func(int) { duel.Must(b, a.reader.Refresh(b.Context())) }},
	}
}

// BenchmarkCommitCost times a commit of 100 records, and a refresh that finds it,
// in a young store and an old one. With one core and no I/O, the time is all the
// processor's. Means, unlike medians, include checkpoints and large merges of
// routing filters. Run it with -benchtime 1x.
func BenchmarkCommitCost(b *testing.B) {
	young, old := newAger(b, 128, 64), newAger(b, duel.Scale(10_240), duel.Scale(2048))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for b.Loop() {
		times := duel.Time(duel.Rounds(old.lap), slices.Concat(young.sides(b), old.sides(b))...)
		for i, name := range []string{"commit", "refresh"} {
			b.ReportMetric(times[i].Mean(), fmt.Sprintf("%s-at-%d-ns", name, young.segments))
			b.ReportMetric(times[2+i].Mean(), fmt.Sprintf("%s-at-%d-ns", name, old.segments))
			b.ReportMetric(times[2+i].Mean()/times[i].Mean(), name+"-old/young")
			b.ReportMetric(times[2+i].Median()/times[i].Median(), name+"-median-old/young")
		}
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkManifestBytes counts what 5,000 small commits write to the manifest's
// root and checkpoints. Run it with -benchtime 1x.
func BenchmarkManifestBytes(b *testing.B) {
	for b.Loop() {
		counter := storagetest.Count(storagetest.NewMem())
		s := duel.OpenStore(b, counter, store.Options{Create: true})
		for i := range duel.Scale(5000) {
			duel.Must(b, commitRecords(b.Context(), s, i*smallCommitKeys, smallCommitKeys))
		}
		roots, rest := counter.Bytes("", storagetest.SwapManifest), counter.Bytes(checkpoints, storagetest.Write)
		b.ReportMetric(float64(roots+rest)/1e6, "manifests-MB")
		b.ReportMetric(float64(rest)/1e6, "checkpoints-MB")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkStrictMiss times misses that each check the manifest of a directory.
func BenchmarkStrictMiss(b *testing.B) {
	var sides []duel.Side
	for _, segments := range []int{16, duel.Scale(10_240)} {
		data := rig.Dataset{Commits: slices.Repeat([]int{tinyCommitKeys}, segments)}
		s := duel.OpenStore(b, store.Dir(duel.StoreFolder(b, "random", data)), store.Options{Strict: true})
		sides = append(sides, duel.Gets(b, fmt.Sprint("at-", segments), s, duel.NewKeys(data, false)))
	}
	duel.Run(b, sides...)
}
