package store_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
)

// BenchmarkUpkeep compares, in one run, Verify on a sound and on a damaged
// store, and Verify and Rebuild on one core and on two.
func BenchmarkUpkeep(b *testing.B) {
	const keys = 64 * workload.SegmentKeys
	sound := storagetest.NewMem()
	s := openStore(b, sound, standardOptions())
	wantNoError(b, commitStandard(b.Context(), s, 0, keys))
	damaged := sound.Clone()
	for _, seg := range s.Segments() {
		flipByte(damaged, seg.Name, seg.Summary.DataBytes/2)
		flipByte(damaged, seg.Name, seg.Summary.DataBytes+seg.Summary.IndexBytes)
	}
	timed := func(cores int, work func()) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		start := time.Now()
		work()
		return float64(time.Since(start))
	}
	verifySound := func() { wantNoFaults(b, sound) }
	rebuildAll := func() { rebuild(b, s, toKind(bloomblock.Bloom)) }

	var verify, verifyAlone, verifyDamaged, rebuilt, rebuiltAlone float64
	for b.Loop() {
		verify += timed(2, verifySound)
		verifyAlone += timed(1, verifySound)
		verifyDamaged += timed(2, func() { wantEqual(b, "faults", len(verifyFaults(b, damaged)), 2*len(s.Segments())) })
		rebuilt += timed(2, rebuildAll)
		rebuiltAlone += timed(1, rebuildAll)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(verify/float64(b.N)/keys, "verify-ns/key")
	b.ReportMetric(verifyDamaged/verify, "damaged/sound")
	b.ReportMetric(verifyAlone/verify, "verify-speedup")
	b.ReportMetric(rebuilt/float64(b.N)/keys, "rebuild-ns/key")
	b.ReportMetric(rebuiltAlone/rebuilt, "rebuild-speedup")
}
