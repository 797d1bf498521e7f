package fronttest

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
)

// The long load ends with 1.6 GiB of tables. It is interrupted at even steps
// from 2.5 million records on, where the tables are past 256 MiB.
const (
	interruptions      = 20
	firstInterruption  = 2_500_000
	interruptionsApart = 500_000
)

func interruptionAt(i int) uint64 { return scaled(firstInterruption + i*interruptionsApart) }

// recovery is what one opening cost.
type recovery struct {
	readBytes, tableBytes uint64
	// openTime is how long Open took, and readyTime how long until the filter was trusted.
	openTime, readyTime time.Duration
}

// reopen opens the database. The function that it returns waits for the filter.
func (f *fixture) reopen(config Config) (DB, func() recovery) {
	before := f.disk.Watch().scannedBytes.Load()
	began := time.Now()
	db := f.start(config)
	r := recovery{openTime: time.Since(began), tableBytes: db.Usage().TableBytes}
	return db, func() recovery {
		if err := db.Front().WaitReady(f.Context()); err != nil {
			f.Error(err)
		}
		r.readyTime = time.Since(began)
		r.readBytes = f.disk.Watch().scannedBytes.Load() - before
		return r
	}
}

func reportRecoveries(b *testing.B, recoveries []recovery) {
	var shares, sizes, openTimes, readyTimes duel.Samples
	for _, r := range recoveries {
		shares = append(shares, 100*float64(r.readBytes)/float64(r.tableBytes))
		sizes = append(sizes, float64(r.readBytes)/mebibyte)
		openTimes = append(openTimes, r.openTime.Seconds())
		readyTimes = append(readyTimes, r.readyTime.Seconds())
	}
	b.ReportMetric(shares.Median(), "read-%")
	b.ReportMetric(shares.Quantile(1), "most-read-%")
	b.ReportMetric(sizes.Median(), "read-MiB")
	b.ReportMetric(openTimes.Median(), "open-s")
	b.ReportMetric(readyTimes.Median(), "ready-s")
}

// benchmarkKills kills a load 20 times. Each new process goes on writing at once.
func benchmarkKills(b *testing.B, f *fixture) {
	if dir := os.Getenv(victimVariable); dir != "" {
		f.dir = dir
		f.loadUntilKilled()
	}

	var recoveries []recovery
	var written uint64
	for i := range interruptions + 1 {
		var r recovery
		until := interruptionAt(i)
		if i == interruptions {
			until = 0 // the last process only recovers
		}
		r, written = f.killLoad(written, until)
		if i > 0 {
			recoveries = append(recoveries, r)
		}
	}
	reportRecoveries(b, recoveries)
}

// killLoad has another process go on with a load from one record, and kills it once it
// is ready and has reached another. It returns what its opening cost, and how far it came.
func (f *fixture) killLoad(from, until uint64) (r recovery, written uint64) {
	lines, kill := f.startVictim("-test.run=^$", "-test.bench="+f.ownPattern(), strconv.FormatUint(from, 10))
	defer kill()
	written = from
	for r.readyTime == 0 || written < until {
		if !lines.Scan() {
			f.Fatal("the writer ended by itself")
		}
		// A line matches one of these at most, and then changes nothing for the other.
		_, _ = fmt.Sscanf(lines.Text(), "written %d", &written)
		_, _ = fmt.Sscanf(lines.Text(), "ready %d %d %d %d", &r.readBytes, &r.tableBytes, &r.openTime, &r.readyTime)
	}
	return r, written
}

// loadUntilKilled ends by itself only if its parent has gone.
func (f *fixture) loadUntilKilled() {
	l := newLoader(hashKey, hashValueBytes)
	var err error
	l.written, err = strconv.ParseUint(flag.Arg(0), 10, 64)
	f.check(err)
	l.random.Seed(l.written, 0)

	db, wait := f.reopen(hashConfig())
	go func() {
		r := wait()
		fmt.Printf("ready %d %d %d %d\n", r.readBytes, r.tableBytes, r.openTime, r.readyTime)
	}()
	for {
		f.check(l.load(db, l.written+hashBatchKeys))
		_, err := fmt.Println("written", l.written)
		f.check(err)
	}
}

// benchmarkCheckpoints shows what a first kill would cost at each of the same
// moments, for a load that is killed often saves at other times than one that is
// left alone. A checkpoint has what a kill leaves: the tables, the log and the last saved filter.
func benchmarkCheckpoints(b *testing.B, f *fixture) {
	copied := f.beside("-checkpoint")
	copied.disk = f.version.NewLocal() // whose reads are counted apart
	l := newLoader(hashKey, hashValueBytes)

	var recoveries []recovery
	db := f.open(hashConfig())
	for i := range interruptions {
		f.check(l.load(db, interruptionAt(i)))
		f.check(db.Checkpoint(copied.dir))
		recovered, wait := copied.reopen(still(hashConfig()))
		recoveries = append(recoveries, wait())
		f.check(recovered.Close())
		f.check(os.RemoveAll(copied.dir))
	}
	b.ReportMetric(100*float64(db.Front().Stats().SavedBytes)/float64(db.Usage().WrittenBytes), "saved-%")
	f.check(db.Close())
	reportRecoveries(b, recoveries)
}
