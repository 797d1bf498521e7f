package duel

import (
	"os"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/datadir"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// MissesWhileGrowing times misses after each of commits 900 to 1,100 of the
// mixed workload, because the number of routing filters varies from one to the
// next. The rival's data stays as it is. It reports the mean over those commits,
// and the commit at which we do worst. Run it with -benchtime 1x.
func MissesWhileGrowing(b *testing.B, rival Side) {
	const turn, rounds = 8 * time.Millisecond, 7
	start := rig.Mixed(Scale(900) - 1)
	data := rig.Mixed(Scale(1100))
	base := StoreFolder(b, "random", start)
	clone := base + ".growing"
	b.Cleanup(func() { Must(b, os.RemoveAll(clone)) })

	for b.Loop() {
		Must(b, datadir.Clone(clone, base))
		s := OpenStore(b, store.Dir(clone), store.Options{CacheBytes: workload.CacheBytes})
		Gets(b, "warm-up", s, NewKeys(start, true)).Warm(CacheFill)
		misses := Gets(b, "skipstone", s, NewKeys(data, false))
		misses.Ops = misses.Calibrate(turn)
		rival.Ops = rival.Calibrate(turn)

		var ours, theirs Samples
		for i := len(start.Commits); i < len(data.Commits); i++ {
			Must(b, data.Commit(b.Context(), s, i))
			times := Time(Rounds(rounds), misses, rival)
			ours = append(ours, times[0].Median())
			theirs = append(theirs, times[1].Median())
		}

		b.ReportMetric(ours.Mean(), "skipstone-ns")
		b.ReportMetric(theirs.Mean(), rival.Name+"-ns")
		b.ReportMetric(theirs.Mean()/ours.Mean(), rival.Name+"/skipstone")
		b.ReportMetric(theirs.Over(ours).Quantile(0), "worst-"+rival.Name+"/skipstone")
		Must(b, s.Close())
	}
	HideTime(b)
}
