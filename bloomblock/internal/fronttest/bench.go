package fronttest

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/workload"
)

// Benchmark measures the filter with zero Options, against plain Pebble where that has a figure too.
func Benchmark(b *testing.B, version Version) {
	for _, benchmark := range []struct {
		name string
		run  func(*testing.B, *fixture)
	}{
		{"miss", benchmarkMiss},
		{"hit", benchmarkHit},
		{"reopen", benchmarkReopening},
		{"shrink", benchmarkShrinking},
		{"load", benchmarkLoad},
		{"kills", benchmarkKills},
		{"checkpoints", benchmarkCheckpoints},
		{"memory", benchmarkMemory},
	} {
		b.Run(benchmark.name, func(b *testing.B) {
			f := newFixture(b, version)
			f.onLocalDisk()
			benchmark.run(b, f)
			duel.HideTime(b)
		})
	}
}

// The hash workload is random keys of 32 bytes with random values, written in batches.
const (
	hashRecords    = 5_000_000
	hashValueBytes = 100
	hashBatchKeys  = 1000

	// firstAbsent is the number of a key that no workload reaches.
	firstAbsent = 1 << 60
	mebibyte    = 1 << 20
)

// hashConfig has a Split because Pebble v1 seeks by prefix only with one.
func hashConfig() Config {
	return Config{Filter: &front.Options{}, Order: splitOrder, HashWorkload: true}
}

// hashKey appends key number i.
func hashKey(dst []byte, i uint64) []byte { return workload.Key(workload.Key(dst, 2*i), 2*i+1) }

// loader writes a workload's records in order.
type loader struct {
	key     func(dst []byte, i uint64) []byte
	written uint64
	writes  []Write
	random  rand.PCG
}

func newLoader(key func(dst []byte, i uint64) []byte, valueBytes int) *loader {
	l := &loader{key: key, writes: make([]Write, hashBatchKeys)}
	for i := range l.writes {
		l.writes[i].Value = make([]byte, valueBytes)
	}
	return l
}

// load commits batches, with no sync, until so many records have been written in all.
func (l *loader) load(db DB, records uint64) error {
	for l.written < records {
		for i := range l.writes {
			write := &l.writes[i]
			write.Key = l.key(write.Key[:0], l.written)
			for rest := write.Value; len(rest) >= 4; rest = rest[4:] {
				binary.LittleEndian.PutUint32(rest, uint32(l.random.Uint64()))
			}
			l.written++
		}
		if err := db.Write(ByCommit, false, l.writes...); err != nil {
			return err
		}
	}
	return nil
}

// settle flushes, and waits until no compaction or build is running.
func (f *fixture) settle(db DB) {
	f.Helper()
	f.check(db.Flush())
	const quietLooks = 3 // one compaction may start just after another
	for looks := 0; looks < quietLooks; looks++ {
		time.Sleep(10 * time.Millisecond)
		if db.Usage().Compacting || db.Front() != nil && db.Front().Stats().Building {
			looks = -1
		}
	}
}

// scaled returns a number of records, in whole batches, that is less under -short.
func scaled(records int) uint64 { return uint64(duel.Scale(records/hashBatchKeys)) * hashBatchKeys }

// onHashWorkload moves the fixture to a checkpoint of the hash workload, as Pebble's own
// compactions leave it. All such checkpoints share their tables' files, and so their pages.
func (f *fixture) onHashWorkload(b *testing.B) {
	name := "hash-" + f.version.Name
	if testing.Short() {
		name += "-short"
	}
	f.dir = duel.Folder(b, name, func(dir string) error {
		f.dir = dir
		db := f.open(hashConfig())
		f.check(newLoader(hashKey, hashValueBytes).load(db, scaled(hashRecords)))
		f.settle(db)
		return db.Close()
	})
	*f = *f.checkpoint()
}

// checkpoint returns a fixture for a copy of the closed database, which lasts as long as the benchmark.
func (f *fixture) checkpoint() *fixture {
	copied := f.beside("-" + front.NewStamp()) // on the same disk, for hard links
	f.Cleanup(func() { f.check(os.RemoveAll(copied.dir)) })
	f.session(still(hashConfig()), func(db DB) { f.check(db.Checkpoint(copied.dir)) })
	return copied
}

// still returns a configuration under which the tables stay as they are.
func still(config Config) Config {
	config.NoCompactions = true
	return config
}
