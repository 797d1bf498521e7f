// Package fronttest tests and measures the filter in front of real Pebble
// databases. The two versions of Pebble share no types, so each adapter's tests
// supply a [Version].
package fronttest

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
)

// Version is one version of Pebble, with its adapter.
type Version struct {
	// Name is "v1" or "v2".
	Name string
	// NewMemory returns an empty file system in memory, which loses at a crash all that was not synced.
	NewMemory func() Disk
	// NewLocal returns the machine's own file system.
	NewLocal func() Disk
	// ErrNotFound, ErrClosed and ErrCancelledCompaction are Pebble's errors of those names.
	ErrNotFound, ErrClosed, ErrCancelledCompaction error
	// ReopensRemoteTables is false if Pebble itself cannot open a database that has an external table.
	ReopensRemoteTables bool
}

// Disk is a file system on which databases are opened.
type Disk interface {
	front.FS
	// List returns the names in a folder.
	List(dir string) ([]string, error)
	// MakeDir makes a folder that outlasts a crash.
	MakeDir(dir string) error
	// Watch sees all I/O of the databases, and none of this interface's other methods.
	Watch() *Watch

	// OpenDB opens a database.
	OpenDB(dir string, config Config) (DB, error)
	// WriteTable writes ascending keys to a table that such a database can ingest.
	WriteTable(path string, keys [][]byte, config Config) error

	// Crash fixes what survives: all that has been synced, and some of the rest
	// where Pebble's file system offers that. The databases carry on, unaware.
	Crash(seed uint64)
	// Restart returns what survived the crash. Every database must have been closed.
	Restart() Disk
}

// Config says how to open a database.
type Config struct {
	// Filter is for the adapter's Open. If it is nil, plain Pebble opens the database.
	Filter *front.Options
	// Order changes a copy of Pebble's default comparer, unless it is nil.
	Order *Order
	// Install calls the adapter's Install.
	Install bool
	// Newest selects the newest format, with values in blob files if it has those.
	Newest bool
	// ReadOnly, NoLog and NoCompactions are Pebble's options ReadOnly,
	// DisableWAL and DisableAutomaticCompactions.
	ReadOnly, NoLog, NoCompactions bool
	// HashWorkload selects Pebble's bloom filter at 10 bits a key, a cache of 256 MiB
	// and memtables of 32 MiB. Without it, memtables, tables and levels are tiny.
	HashWorkload bool
}

// Order is what a test changes in a comparer.
type Order struct {
	// Compare, unless it is nil, replaces the order of keys.
	Compare func(a, b []byte) int
	// Split parts a key's prefix from its suffix.
	Split func(key []byte) int
}

var (
	// splitOrder is bytewise, and has a Split.
	splitOrder = &Order{Split: func(key []byte) int { return len(key) }}
	// versionedOrder sorts keys such as "stem@3" by stem and then by version.
	versionedOrder = &Order{Compare: pebbletest.Compare, Split: pebbletest.Split}
	// foldedSuffixOrder takes "stem@a" and "stem@A" for one key.
	foldedSuffixOrder = &Order{Compare: compareFoldingSuffixes, Split: pebbletest.Split}
	// foldedOrder takes "key" and "KEY" for one key, which no filter can serve.
	foldedOrder = &Order{Compare: compareFolding, Split: splitOrder.Split}
)

func compareFolding(a, b []byte) int { return bytes.Compare(bytes.ToLower(a), bytes.ToLower(b)) }

func compareFoldingSuffixes(a, b []byte) int {
	i := pebbletest.Split(a)
	j := pebbletest.Split(b)
	return cmp.Or(bytes.Compare(a[:i], b[:j]), compareFolding(a[i:], b[j:]))
}

// Kind is a kind of write.
type Kind int

// The kinds of write.
const (
	Set Kind = iota
	Merge
	Delete
	DeleteSized
	SingleDelete
	DeleteRange
	RangeKeySet
	LogData
)

// Write is one write. For a span, Value is its end.
type Write struct {
	Kind       Kind
	Key, Value []byte
}

// Way is how writes get into a database.
type Way int

// The ways.
const (
	// Singly calls the database's own method for each write.
	Singly Way = iota
	// ByCommit fills a batch, and calls its Commit.
	ByCommit
	// ByApply fills an indexed batch, and gives it to the database's Apply.
	ByApply
	// ByNoSyncWait fills a batch, and gives it to ApplyNoSyncWait. It always syncs.
	ByNoSyncWait
	// ByDeferred fills a batch's sets and merges in place.
	ByDeferred
	// ByInternalKeys gives a batch its sets through AddInternalKey.
	ByInternalKeys
	// ByNesting fills one batch, and appends it to another.
	ByNesting
	// ByRepr gives one batch's encoding to a batch's zero value.
	ByRepr
	ways
)

// DB is a database of either version, with or without the filter in front.
type DB interface {
	Get(key []byte) ([]byte, io.Closer, error)
	Flush() error
	Close() error

	// Front returns the filter, or nil for plain Pebble.
	Front() *front.Front
	// Write makes writes in one way.
	Write(way Way, sync bool, writes ...Write) error
	// Ingest ingests a table.
	Ingest(path string) error
	// IngestAndExcise removes a span, and ingests a table inside it.
	IngestAndExcise(path string, start, end []byte) error
	// IngestRemote ingests a table of ascending keys from remote storage.
	IngestRemote(keys [][]byte) error
	// Compact compacts a span.
	Compact(start, end []byte) error
	// Checkpoint copies the database, with all of its log, to a new folder.
	Checkpoint(dir string) error

	// Keys returns the keys that an iterator finds, which asks no filter.
	Keys() ([][]byte, error)
	// NewSeeker returns Pebble's fastest point lookup: SeekPrefixGE on one iterator with UseL6Filters.
	NewSeeker() (seek func(key []byte) bool, closer io.Closer, err error)
	// Usage returns some of Pebble's metrics.
	Usage() Usage
}

// Usage is what a database has written and holds.
type Usage struct {
	// WrittenBytes is all that has gone to logs and tables since opening.
	WrittenBytes uint64
	// TableBytes is the size of the live tables.
	TableBytes uint64
	// CachedBlocks is how many blocks are in the block cache.
	CachedBlocks int64
	// Compacting is true while a compaction runs.
	Compacting bool
}

// concurrentTests have the most goroutines at work together. A short run, which is
// for the race detector, has only these: under it Pebble is many times as slow.
var concurrentTests = map[string]func(*fixture){
	"model":                         testModel,
	"a crash at every Nth call":     testCrashes,
	"keys in a memtable":            testKeysInAMemtable,
	"Close during a later build":    testCloseDuringALaterBuild,
	"a delete that a crash loses":   testLostDelete,
	"an ingestion during a build":   testIngestionDuringABuild,
	"a key that is being committed": testKeyBeingCommitted,
	"remote tables":                 testRemoteTables,
}

var otherTests = map[string]func(*fixture){
	"model with versions":          testModelWithVersions,
	"model with prefixes, no log":  testModelWithPrefixes,
	"real kills":                   testKills,
	"zeroed sequence numbers":      testZeroedSequenceNumbers,
	"twin tables":                  testTwinTables,
	"twin tables with no stamp":    testUnstampedTwinTables,
	"Close during the first build": testCloseDuringTheFirstBuild,
	"keys beyond a virtual table":  testKeysBeyondAVirtualTable,
	"comparers":                    testComparers,
	"other prefixes":               testOtherPrefixes,
	"read-only":                    testReadOnly,
	"unusable saved filters":       testUnusableSavedFilters,
	"a full disk":                  testFullDisk,
	"a cancelled flush":            testCancelledFlush,
	"unreadable tables":            testUnreadableTables,
	"opening after Close":          testOpeningAfterClose,
	"opening after a kill":         testOpeningAfterAKill,
	"repeated kills":               testRepeatedKills,
	"an existing database":         testExistingDatabase,
	"checkpoints":                  testCheckpoints,
	"growing and shrinking":        testGrowingAndShrinking,
	"the block cache":              testBlockCache,
	"the garbage of a build":       testGarbage,
	"allocations":                  testAllocations,
	"bad options and late calls":   testBadCalls,
}

// Run runs the tests.
func Run(t *testing.T, version Version) {
	tests := maps.Clone(concurrentTests)
	if !testing.Short() {
		maps.Copy(tests, otherTests)
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) { tests[name](newFixture(t, version)) })
	}
}
