package fronttest

// Each test here sets up one way to hide a key, and fails without its safeguard.

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/lookup/guard"
)

// checkLoaded keeps a test from passing only because the saved filter was not used.
func (f *fixture) checkLoaded(db DB) {
	f.Helper()
	if stats := db.Front().Stats(); stats.Loads != 1 || stats.Builds != 0 {
		f.Errorf("the saved filter was not used: %+v", stats)
	}
	f.checkFilters(db)
}

// A compaction into the last level sets sequence numbers to zero, so a table
// of new keys looks older than the saved filter.
func testZeroedSequenceNumbers(f *fixture) {
	config := f.manual()
	f.session(config, func(db DB) { f.flush(db, 0, 1000) })
	f.session(plain(config), func(db DB) {
		f.flush(db, 2000, 2100)
		f.flush(db, 2050, 2150)
		f.check(db.Compact(key(2000), key(2150)))
	})
	f.session(config, f.checkLoaded)
}

// makeTwins takes a database two ways from one backup. Each way ends in a table
// of the same number, size, bounds and sequence numbers. The folder is left with
// one way and its saved filter, and the other's files are returned.
func (f *fixture) makeTwins(writer Config) (other map[string][]byte, twin string) {
	f.session(f.manual(), func(db DB) { f.flush(db, 0, 1000) })
	backup := f.backUp()

	var ways []map[string][]byte
	for _, middle := range []string{"n", "m"} {
		f.restore(backup)
		f.session(writer, func(db DB) {
			f.check(db.Write(ByCommit, true, sets([][]byte{[]byte("l"), []byte(middle), []byte("o")})...))
			f.check(db.Flush())
		})
		ways = append(ways, f.backUp())
	}
	f.session(f.manual(), f.checkFilters)

	twin = slices.Max(f.names(".sst"))
	if len(ways[0][twin]) != len(ways[1][twin]) || bytes.Equal(ways[0][twin], ways[1][twin]) {
		f.Fatalf("the two forms of %s, of %d and %d bytes, are not twins", twin, len(ways[0][twin]), len(ways[1][twin]))
	}
	return ways[0], twin
}

func testTwinTables(f *fixture) {
	other, _ := f.makeTwins(f.manual())
	// A rebuild sheds the other way's key, which the filter has kept until now.
	f.session(f.manual(), func(db DB) { f.check(db.Front().Rebuild(f.Context())) })
	f.restore(other)
	f.session(f.manual(), f.checkLoaded)
}

func testUnstampedTwinTables(f *fixture) {
	other, _ := f.makeTwins(plain(f.manual()))
	f.restore(other)
	f.session(f.manual(), f.checkLoaded)

	// On a real disk, the twin is given the same inode and modification time too.
	f.onLocalDisk()
	other, twin := f.makeTwins(plain(f.manual()))
	first, err := os.Stat(f.path(twin))
	f.check(err)
	f.check(os.WriteFile(f.path(twin), other[twin], 0o600))
	f.check(os.Chtimes(f.path(twin), time.Time{}, first.ModTime()))
	f.session(f.manual(), func(db DB) {
		f.checkFinds(db, []byte("n"))
		f.checkLoaded(db)
	})
}

func testKeysInAMemtable(f *fixture) {
	config := f.manual()
	f.session(config, func(db DB) {
		f.flush(db, 0, 1000)
		f.set(db, 1000, 1100)
		f.check(db.Front().Rebuild(f.Context()))
		f.checkFilters(db)
	})

	// Keys that are written before the saved filter has been read reach no filter.
	beforeLoading := func(write func(DB)) (scans uint64) {
		loading := f.disk.Watch().trap(func(_ Action, path string) bool { return path == f.path(front.FileName) })
		db := f.start(config)
		f.await(loading)
		write(db)
		f.checkBypassed(db, guard.NotBuilt)
		before := f.disk.Watch().scans.Load()
		loading.release()
		f.check(f.waitReady(db))
		scans = f.disk.Watch().scans.Load() - before
		f.checkLoaded(db)
		f.check(db.Close())
		return scans
	}
	if scans := beforeLoading(func(db DB) { f.set(db, 1100, 1200) }); scans != 0 {
		f.Errorf("a few early keys had %d tables read", scans)
	}
	beforeLoading(func(db DB) {
		f.set(db, 1200, 1300)
		f.check(db.Ingest(f.table(config, keys(1300, 1400))))
	})
}

// closeDuringScan closes a database whose scan is held up, and lets that go on once it is told to stop.
func (f *fixture) closeDuringScan(db DB, scanning *trap) {
	f.Helper()
	closed := inBackground(db.Close)
	time.Sleep(50 * time.Millisecond) // for Close to stop the scan; if it comes later, the test is only weaker
	scanning.release()
	f.check(closed())
}

func (f *fixture) flushSeveral(db DB) {
	f.Helper()
	for table := range 5 {
		f.flush(db, table*200, (table+1)*200)
	}
}

func testCloseDuringTheFirstBuild(f *fixture) {
	config := f.manual()
	f.session(config, f.flushSeveral)
	f.check(f.disk.Remove(f.path(front.FileName)))

	scanning := f.disk.Watch().trap(isScan)
	db := f.start(config)
	f.await(scanning)
	f.checkBypassed(db, guard.NotBuilt)
	if stats := db.Front().Stats(); !stats.Building || stats.ExpectedKeys != 1000 {
		f.Errorf("during the build: %+v", stats)
	}
	if err := db.Front().Save(f.Context()); !errors.Is(err, guard.ErrNotCurrent) {
		f.Errorf("saving during the first build: got %v, want ErrNotCurrent", err)
	}
	f.closeDuringScan(db, scanning)
	f.session(config, f.checkFilters)
}

func testCloseDuringALaterBuild(f *fixture) {
	config := f.manual()
	f.session(config, f.flushSeveral)

	var twoLayersBytes int64
	for run := range 3 {
		db := f.open(config)
		f.checkLoaded(db)
		scanning := f.disk.Watch().trap(isScan)
		rebuilt := inBackground(func() error { return db.Front().Rebuild(f.Context()) })
		f.await(scanning)
		f.set(db, 1000+run*10, 1010+run*10)
		f.checkFilters(db)

		size := db.Front().Stats().FilterBytes
		if run == 0 {
			twoLayersBytes = size
		} else if size > twoLayersBytes {
			f.Errorf("each unfinished build adds memory: %d bytes, then %d", twoLayersBytes, size)
		}
		f.closeDuringScan(db, scanning)
		if err := rebuilt(); err != nil && !errors.Is(err, guard.ErrClosed) {
			f.Error(err)
		}
	}

	f.session(f.eager(), func(db DB) {
		f.waitUntil(db, "the build is finished", func(s guard.Stats) bool { return s.FilterBytes < twoLayersBytes && !s.Building })
		f.checkFilters(db)
	})
}

// An iterator would not show the key, whose table the saved filter then vouches for.
func testLostDelete(f *fixture) {
	db := f.open(f.manual())
	f.flush(db, 0, 1000)
	f.set(db, 1000, 1001)

	// The delete comes after the build's flush has begun, and so is only in the log.
	flushing := f.disk.Watch().trap(func(action Action, path string) bool { return action == Writing && strings.HasSuffix(path, ".sst") })
	rebuilt := inBackground(func() error { return db.Front().Rebuild(f.Context()) })
	f.await(flushing)
	f.check(db.Write(Singly, false, Write{Kind: DeleteRange, Key: key(10), Value: key(20)}))
	flushing.release()
	f.check(rebuilt())
	f.check(db.Front().Save(f.Context()))
	f.crash(db)

	f.session(f.manual(), func(db DB) {
		f.checkFinds(db, keys(10, 20)...)
		f.checkLoaded(db)
	})
}

// A filter saved after an excision vouches for the whole file, which an older backup has whole.
func testKeysBeyondAVirtualTable(f *fixture) {
	config := f.manual()
	config.Newest = true
	config.Filter.Prefixes = [][]byte{[]byte("key0"), []byte("key1")}
	f.session(config, func(db DB) { f.flush(db, 999_900, 1_000_100) })
	backup := f.backUp()

	f.session(config, func(db DB) {
		f.check(db.IngestAndExcise(f.table(config, keys(1_000_000, 1_000_001)), key(1_000_000), key(1_000_100)))
		f.check(db.Front().Rebuild(f.Context()))
	})
	f.restore(backup)
	f.session(config, func(db DB) {
		f.checkFinds(db, keys(999_900, 1_000_100)...)
		f.checkLoaded(db)
	})
}

// The table's keys have gone to the old filter, and it is in no listing yet.
func testIngestionDuringABuild(f *fixture) {
	config := f.manual()
	f.session(config, func(db DB) {
		path := f.table(config, keys(0, 100))
		linking := f.disk.Watch().trap(func(action Action, at string) bool {
			return action == Writing && (at == path || strings.HasSuffix(at, ".sst"))
		})
		ingested := inBackground(func() error { return db.Ingest(path) })
		f.await(linking)
		rebuilt := inBackground(func() error { return db.Front().Rebuild(f.Context()) })
		time.Sleep(100 * time.Millisecond) // for a build that does not wait, to finish
		linking.release()
		f.check(errors.Join(ingested(), rebuilt()))
		f.checkFinds(db, keys(0, 100)...)
		f.checkFilters(db)
	})
}

// A commit is visible before it returns, while it waits for its log to be synced.
func testKeyBeingCommitted(f *fixture) {
	f.session(f.manual(), func(db DB) {
		for i, way := range []Way{Singly, ByCommit} {
			syncing := f.disk.Watch().trap(func(action Action, path string) bool { return action == Writing && strings.HasSuffix(path, ".log") })
			committed := inBackground(func() error { return db.Write(way, true, sets(keys(i, i+1))...) })
			f.await(syncing)
			f.waitUntil(db, "an iterator sees the key", func(guard.Stats) bool {
				present, err := db.Keys()
				return err != nil || len(present) > i
			})
			f.checkFinds(db, key(i))
			syncing.release()
			f.check(committed())
		}
	})
}

func testComparers(f *fixture) {
	// It has the default comparer's name, as a changed copy of that does.
	config := f.manual()
	config.Order = foldedOrder
	if _, err := f.disk.OpenDB(f.dir, config); !errors.Is(err, guard.ErrInvalid) || len(f.names("")) > 0 {
		f.Fatalf("a comparer that folds case: got %v, and the files %q", err, f.names(""))
	}

	config.Order = splitOrder
	f.session(config, func(db DB) {
		f.check(db.Write(ByCommit, true, sets([][]byte{[]byte("stem@a")})...))
		f.checkFilters(db)
	})

	// The saved filter holds whole keys, and this comparer needs their stems.
	config.Order = foldedSuffixOrder
	config.Filter.TrustComparer = true
	f.session(config, func(db DB) {
		f.check(db.Write(Singly, true, sets([][]byte{[]byte("twig@b")})...))
		f.check(db.Ingest(f.table(config, [][]byte{[]byte("wood@c")})))
		f.checkFinds(db, []byte("stem@A"), []byte("twig@B"), []byte("wood@C"))
		f.checkFilters(db)
	})
	f.session(config, f.checkLoaded)
}

func testOtherPrefixes(f *fixture) {
	config := f.manual()
	config.Filter.Prefixes = [][]byte{[]byte("key0")}
	f.session(config, func(db DB) {
		f.flush(db, 999_900, 1_000_200)
		f.checkFilters(db)
		f.check(db.Front().Rebuild(f.Context()))
		f.checkFilters(db)
		if stats := db.Front().Stats(); stats.Keys > 100 {
			f.Errorf("keys without the prefix take room: %+v", stats)
		}
	})

	config.Filter.Prefixes = nil
	f.session(config, f.checkFilters)
}

func testReadOnly(f *fixture) {
	readOnly := f.manual()
	readOnly.ReadOnly = true
	f.session(f.manual(), func(db DB) {
		// Several flushes, so that Pebble reuses a log's file.
		f.flushSeveral(db)
		f.set(db, 1000, 1100)
	})
	refuseWrites := func(action Action, path string) error {
		if action == Writing && strings.Contains(path, front.FileName) {
			f.Errorf("a read-only database wrote to %s", path)
		}
		return nil
	}
	f.disk.Watch().set(refuseWrites)
	f.session(readOnly, f.checkLoaded)

	f.session(plain(f.manual()), func(db DB) { f.set(db, 2000, 2100) })
	db := f.start(readOnly)
	if err := f.waitReady(db); !errors.Is(err, errors.ErrUnsupported) {
		f.Errorf("with keys in the log: got %v, want ErrUnsupported", err)
	}
	f.checkFinds(db, keys(2000, 2100)...)
	f.checkBypassed(db, guard.Unsupported)
	f.check(db.Close())
}

func testRemoteTables(f *fixture) {
	config := f.manual()
	config.Newest = true
	db := f.open(config)
	f.flush(db, 0, 100)
	f.check(db.Front().Save(f.Context()))

	// It comes while a build is reading, from a listing that does not have it.
	scanning := f.disk.Watch().trap(isScan)
	rebuilt := inBackground(func() error { return db.Front().Rebuild(f.Context()) })
	f.await(scanning)
	f.check(db.IngestRemote(keys(200, 300)))
	f.checkFinds(db, keys(200, 300)...)
	scanning.release()
	if err := rebuilt(); !errors.Is(err, errors.ErrUnsupported) {
		f.Errorf("a build with a remote table: got %v, want ErrUnsupported", err)
	}
	f.checkBypassed(db, guard.Unsupported)

	if f.version.ReopensRemoteTables {
		f.check(db.Close())
		db = f.start(config)
		if err := f.waitReady(db); !errors.Is(err, errors.ErrUnsupported) {
			f.Errorf("opening with a remote table: got %v, want ErrUnsupported", err)
		}
		f.checkFinds(db, keys(200, 300)...)
	}

	// A compaction makes the keys local.
	f.flush(db, 250, 350)
	f.compactAll(db)
	f.check(db.Front().Rebuild(f.Context()))
	f.checkFilters(db)
	f.check(db.Close())
}
