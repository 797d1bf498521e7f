package fronttest

import (
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
)

func benchmarkReopening(b *testing.B, f *fixture) {
	f.onHashWorkload(b)
	f.reportReopening(b, b.Loop)
}

// reportReopening times a closed database from Open until it is ready, and
// counts the tables whose keys that reads.
func (f *fixture) reportReopening(b *testing.B, more func() bool) {
	var db DB
	opening := func(config Config) duel.Side {
		return duel.Side{Ops: 1, Do: func(int) { db = f.open(config) }, After: func() { f.check(db.Close()) }}
	}
	scans := f.disk.Watch().scans.Load()
	times := duel.Time(more, opening(still(hashConfig())), opening(plain(still(hashConfig()))))
	b.ReportMetric(times[0].Median()/float64(time.Millisecond), "ready-ms")
	b.ReportMetric(times[1].Median()/float64(time.Millisecond), "plain-open-ms")
	b.ReportMetric(float64(f.disk.Watch().scans.Load()-scans), "tables-read")
}
