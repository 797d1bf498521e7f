package fronttest

// These tests count what the filter reads, writes and holds.

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/guard"
)

// countScans opens the database, and returns how many tables' keys were read until the filter was ready.
func (f *fixture) countScans(config Config) uint64 {
	f.Helper()
	before := f.disk.Watch().scans.Load()
	db := f.open(config)
	scans := f.disk.Watch().scans.Load() - before
	f.checkFilters(db)
	f.check(db.Close())
	return scans
}

// scatter sets so many keys in batches, in an order that makes work for compactions.
func (f *fixture) scatter(db DB, first, count int) {
	f.Helper()
	const batchKeys = 200
	random := rand.NewChaCha8([32]byte{})
	for start := first; start < first+count; start += batchKeys {
		writes := make([]Write, batchKeys)
		for i := range writes {
			writes[i] = Write{Kind: Set, Key: key((start + i) * 7919 % 1_000_003), Value: make([]byte, 100)}
			_, _ = random.Read(writes[i].Value) // it cannot fail
		}
		f.check(db.Write(ByCommit, false, writes...))
	}
}

func testOpeningAfterClose(f *fixture) {
	config := f.manual()
	config.Filter.SpareKeys = 12_000
	config.NoCompactions = false
	still := config
	still.NoCompactions = true

	// Each Close finds keys in the log, and most find compactions running.
	for run := range 5 {
		f.session(config, func(db DB) { f.scatter(db, run*2000, 2000) })
		if scans := f.countScans(still); scans != 0 {
			f.Errorf("run %d: opening read the keys of %d tables", run, scans)
		}
	}
	f.session(still, func(db DB) { f.check(db.Write(Singly, true, Write{Kind: Delete, Key: key(0)})) })
	if scans := f.countScans(still); scans != 0 {
		f.Errorf("after only a deletion, opening read the keys of %d tables", scans)
	}

	db := f.open(still)
	f.check(db.Close())
	if stats := db.Front().Stats(); stats.SavedBytes != 0 {
		f.Errorf("a run that changed nothing saved the filter: %+v", stats)
	}
}

func testOpeningAfterAKill(f *fixture) {
	config := f.eager()
	config.NoCompactions = true
	db := f.open(config)
	f.scatter(db, 0, 6000)
	f.check(db.Flush())
	f.waitUntil(db, "the filter has grown and been saved", func(s guard.Stats) bool {
		return s.Saves > 0 && !s.Building && s.FilterRate <= 0.001
	})
	saved := db.Front().Stats().SavedBytes
	if written := db.Usage().WrittenBytes; saved > written/20 {
		f.Errorf("saves wrote %d bytes, and Pebble %d", saved, written)
	}
	f.check(db.Close())

	db = f.open(f.manual())
	f.flush(db, 2_000_000, 2_000_100)
	f.set(db, 2_000_100, 2_000_200)
	f.crash(db)

	// Open must return while the tables cannot be read.
	scanning := f.disk.Watch().trap(isScan)
	db = f.start(f.manual())
	f.await(scanning)
	f.checkFinds(db, keys(2_000_000, 2_000_200)...)
	scanning.release()
	f.check(f.waitReady(db))
	if scans := f.disk.Watch().scans.Load(); scans != 2 {
		f.Errorf("read the keys of %d tables, want those of the flush and of the log", scans)
	}
	f.checkLoaded(db)
	f.check(db.Close())
}

// A run that is killed before Pebble has written much must not leave the next one its work again.
func testRepeatedKills(f *fixture) {
	f.session(f.manual(), func(db DB) { f.scatter(db, 0, 3000) })
	db := f.open(f.manual())
	f.scatter(db, 3000, 1500) // more than the saved filter has room for
	f.check(db.Flush())
	f.crash(db)

	watchful := f.manual()
	watchful.Filter.CheckInterval = 5 * time.Millisecond
	db = f.open(watchful)
	f.waitUntil(db, "the grown filter has been saved", func(s guard.Stats) bool {
		info, err := f.disk.Stat(f.disk.PathJoin(f.dir, front.FileName))
		return s.Builds > 0 && !s.Building && err == nil && info.Size() >= s.FilterBytes
	})
	f.check(db.Checkpoint(f.beside("-copy").dir)) // waits for the save to end
	f.crash(db)

	if scans := f.countScans(f.manual()); scans != 0 {
		f.Errorf("the keys of %d tables were read again", scans)
	}
}

func testExistingDatabase(f *fixture) {
	f.onLocalDisk()
	f.session(plain(f.manual()), func(db DB) {
		f.scatter(db, 0, 2000)
		f.check(db.Flush())
	})

	// The first build is saved though Pebble writes nothing, or a kill would lose it.
	config := f.eager()
	config.NoCompactions = true
	f.session(config, func(db DB) {
		f.checkFilters(db)
		f.waitUntil(db, "the filter has been saved", func(s guard.Stats) bool { return s.Saves > 0 })
	})
	if scans := f.countScans(f.manual()); scans != 0 && runtime.GOOS == "linux" {
		f.Errorf("tables with no stamp were not known by their inodes: %d were read", scans)
	}
	f.session(plain(f.manual()), func(db DB) {
		if present, err := db.Keys(); len(present) != 2000 || err != nil {
			f.Errorf("plain Pebble finds %d keys, with error %v", len(present), err)
		}
	})
}

func testCheckpoints(f *fixture) {
	config := f.manual()
	early := f.beside("-early")
	late := f.beside("-late")
	f.session(config, func(db DB) {
		f.flushSeveral(db)
		f.check(db.Checkpoint(early.dir))
		f.check(db.Front().Save(f.Context()))
		f.set(db, 1000, 1100)
		f.check(db.Checkpoint(late.dir))
		f.flush(db, 1100, 1200)
	})

	early.session(config, early.checkFilters)
	if scans := late.countScans(config); scans != 1 {
		f.Errorf("the checkpoint read the keys of %d tables, want only those of its log", scans)
	}

	// The folders go different ways, and then swap their saved filters.
	late.session(config, func(db DB) { late.flush(db, 3000, 3100) })
	ours := f.readFile(front.FileName)
	theirs := late.readFile(front.FileName)
	f.writeFile(front.FileName, theirs)
	late.writeFile(front.FileName, ours)
	f.session(config, f.checkLoaded)
	late.session(config, late.checkLoaded)
}

func testGrowingAndShrinking(f *fixture) {
	const count, spareBytes, bytesPerKey = 20_000, 512, 3
	f.session(f.eager(), func(db DB) {
		f.scatter(db, 0, count)
		f.waitUntil(db, "the filter has grown", func(s guard.Stats) bool {
			return !s.Building && s.FilterRate <= 0.001 && s.FilterBytes <= spareBytes+bytesPerKey*count
		})
		f.checkFilters(db)

		f.check(db.Write(Singly, true, Write{Kind: DeleteRange, Key: key(100_000), Value: key(2_000_000)}))
		f.compactAll(db)
		live, err := db.Keys()
		f.check(err)
		f.waitUntil(db, "the filter has shrunk", func(s guard.Stats) bool {
			return !s.Building && s.FilterBytes <= int64(spareBytes+bytesPerKey*len(live))
		})
		f.checkFilters(db)
	})
}

func testBlockCache(f *fixture) {
	config := f.manual()
	config.HashWorkload = true // for one table, whose statistics Pebble reads through the cache
	f.session(config, func(db DB) {
		f.scatter(db, 0, 4000)
		f.check(db.Front().Rebuild(f.Context()))
		if usage := db.Usage(); usage.CachedBlocks > 10 || usage.TableBytes < 100*4096 {
			f.Errorf("after a build: %+v", usage)
		}
		f.checkFilters(db)
	})
}

// Beside two large filters, the collector would let a build's garbage pile up.
func testGarbage(f *fixture) {
	if testenv.Race {
		f.Skip("the race detector empties pools")
	}
	f.session(f.manual(), func(db DB) {
		f.scatter(db, 0, 4000)
		f.check(db.Front().Rebuild(f.Context()))
		tables := uint64(len(f.names(".sst")))
		allocated := testenv.AllocatedBytes(func() { f.check(db.Front().Rebuild(f.Context())) })
		if allocated > 512<<10+tables*32<<10 {
			f.Errorf("a build from %d tables allocated %d bytes", tables, allocated)
		}
	})
}

func testAllocations(f *fixture) {
	config := f.manual()
	config.Filter.FalsePositiveRate = 1e-9
	f.session(config, func(db DB) {
		f.flush(db, 0, 100)
		absent := key(100)
		allocations := testing.AllocsPerRun(1000, func() {
			if _, _, err := db.Get(absent); !errors.Is(err, f.version.ErrNotFound) {
				f.Fatalf("got %v, want Pebble's ErrNotFound", err)
			}
		})
		if allocations != 0 {
			f.Errorf("a miss makes %v allocations", allocations)
		}
	})
}
