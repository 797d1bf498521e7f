package fronttest

import (
	"os"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
)

// benchmarkLoad times the hash workload from Open to Close, with all the compactions, builds and saves that it causes.
func benchmarkLoad(b *testing.B, f *fixture) {
	var savedShares, builds duel.Samples
	load := func(name string, config Config) duel.Side {
		do := func(int) {
			db := f.start(config)
			f.check(newLoader(hashKey, hashValueBytes).load(db, scaled(hashRecords)))
			f.settle(db)
			writtenBytes := db.Usage().WrittenBytes
			f.check(db.Close())
			if db.Front() != nil {
				stats := db.Front().Stats()
				savedShares = append(savedShares, float64(stats.SavedBytes)/float64(writtenBytes))
				builds = append(builds, float64(stats.Builds))
			}
		}
		return duel.Side{Name: name, Ops: 1, Do: do, After: func() { f.check(os.RemoveAll(f.dir)) }}
	}
	duel.Run(b, load("plain", plain(hashConfig())), load("ours", hashConfig()))
	b.ReportMetric(100*savedShares.Median(), "saved-%")
	b.ReportMetric(builds.Median(), "builds")
}
