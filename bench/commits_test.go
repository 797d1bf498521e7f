package bench_test

import (
	"fmt"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// lapping commits to a store in memory, and refreshes a reader of it. It starts again
// from the same store after each lap, so that the segments average the number given.
type lapping struct {
	base           *storagetest.Mem
	segments       int
	lapCommits     int
	commits        int // so far, in all laps
	writer, reader *store.Store
}

func newLapping(b *testing.B, segments, lapCommits int) *lapping {
	return &lapping{base: growInMemory(b, segments-lapCommits/2), segments: segments, lapCommits: lapCommits}
}

func (l *lapping) startLap(b *testing.B) {
	if l.commits > 0 {
		duel.Must(b, l.writer.Close())
		duel.Must(b, l.reader.Close())
	}
	mem := l.base.Clone()
	l.writer = duel.OpenStore(b, mem, store.Options{})
	l.reader = duel.OpenStore(b, mem, store.Options{})
}

func (l *lapping) commit(b *testing.B) duel.Side {
	return duel.Side{
		Ops: 1,
		Before: func() {
			if l.commits%l.lapCommits == 0 {
				l.startLap(b)
			}
		},
		Do: func(int) {
			first := (l.segments + l.commits) * tinyCommitKeys
			duel.Must(b, commitRecords(b.Context(), l.writer, first, tinyCommitKeys))
			l.commits++
		},
	}
}

func (l *lapping) refresh(b *testing.B) duel.Side {
	return duel.Side{Ops: 1, Do: func(int) { duel.Must(b, l.reader.Refresh(b.Context())) }}
}

// BenchmarkCommitCost times a commit of 100 records, and a refresh that finds it,
// in a young store and an old one. With one core and no I/O, the time is all the
// processor's. Means, unlike medians, include checkpoints and large merges of
// routing filters. Run it with -benchtime 1x.
func BenchmarkCommitCost(b *testing.B) {
	young := newLapping(b, 128, 64)
	old := newLapping(b, duel.Scale(10_240), duel.Scale(2048))
	report := func(name string, inYoung, inOld duel.Samples) {
		b.ReportMetric(inYoung.Mean(), fmt.Sprintf("%s-at-%d-ns", name, young.segments))
		b.ReportMetric(inOld.Mean(), fmt.Sprintf("%s-at-%d-ns", name, old.segments))
		b.ReportMetric(inOld.Mean()/inYoung.Mean(), name+"-old/young")
		b.ReportMetric(inOld.Median()/inYoung.Median(), name+"-median-old/young")
	}

	useCores(b, 1)
	for b.Loop() {
		times := duel.Time(duel.Rounds(old.lapCommits), young.commit(b), young.refresh(b), old.commit(b), old.refresh(b))
		report("commit", times[0], times[2])
		report("refresh", times[1], times[3])
	}
	duel.HideTime(b)
}

// BenchmarkManifestBytes counts what 5,000 small commits write to the manifest's
// root and checkpoints. Run it with -benchtime 1x.
func BenchmarkManifestBytes(b *testing.B) {
	for b.Loop() {
		counter := storagetest.Count(storagetest.NewMem())
		s := duel.OpenStore(b, counter, create)
		for i := range duel.Scale(5000) {
			duel.Must(b, commitRecords(b.Context(), s, i*smallCommitKeys, smallCommitKeys))
		}
		roots := counter.Bytes("", storagetest.SwapManifest)
		checkpoints := counter.Bytes(checkpointsFolder, storagetest.Write)
		b.ReportMetric(float64(roots+checkpoints)/1e6, "manifests-MB")
		b.ReportMetric(float64(checkpoints)/1e6, "checkpoints-MB")
	}
	duel.HideTime(b)
}
