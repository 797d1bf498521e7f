package fronttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
	"github.com/skipstone/skipstone/lookup/guard"
)

// patience bounds a wait that only a fault makes long.
const patience = 2 * time.Minute

// fixture is a test, with a disk and one database's folder.
type fixture struct {
	testing.TB
	version  Version
	disk     Disk
	dir      string
	warnings *lockedText
}

func newFixture(t testing.TB, version Version) *fixture {
	f := &fixture{TB: t, version: version, disk: version.NewMemory(), dir: "db", warnings: &lockedText{}}
	f.check(f.disk.MakeDir(f.dir))
	return f
}

// onLocalDisk moves the fixture to an empty folder of the machine's file system.
func (f *fixture) onLocalDisk() {
	f.disk = f.version.NewLocal()
	f.dir = f.disk.PathJoin(f.TempDir(), "db")
	f.check(f.disk.MakeDir(f.dir))
}

// beside returns a fixture for another folder of the same disk.
func (f *fixture) beside(suffix string) *fixture {
	other := *f
	other.dir += suffix
	return &other
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// manual returns a configuration under which nothing happens unless the test asks.
func (f *fixture) manual() Config {
	logger := slog.New(slog.NewTextHandler(f.warnings, nil))
	return Config{Filter: &front.Options{SpareKeys: 4000, CheckInterval: time.Hour, Logger: logger}, NoCompactions: true}
}

// eager returns a configuration under which builds, saves and compactions come often.
func (f *fixture) eager() Config {
	config := f.manual()
	config.Filter.SpareKeys = 64
	config.Filter.CheckInterval = 5 * time.Millisecond
	config.NoCompactions = false
	return config
}

// plain returns a configuration without the filter.
func plain(config Config) Config {
	config.Filter = nil
	return config
}

// start opens the database, and does not wait for its filter.
func (f *fixture) start(config Config) DB {
	f.Helper()
	db, err := f.disk.OpenDB(f.dir, config)
	f.check(err)
	return db
}

// open opens the database, and waits until its filter is at rest.
func (f *fixture) open(config Config) DB {
	f.Helper()
	db := f.start(config)
	if db.Front() != nil {
		f.check(f.waitReady(db))
		f.waitUntil(db, "the first build has ended", func(s guard.Stats) bool { return !s.Building })
	}
	return db
}

func (f *fixture) waitReady(db DB) error {
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	defer cancel()
	return db.Front().WaitReady(ctx)
}

func (f *fixture) waitUntil(db DB, what string, done func(guard.Stats) bool) {
	f.Helper()
	deadline := time.Now().Add(patience)
	for !done(db.Front().Stats()) {
		if time.Now().After(deadline) {
			f.Fatalf("waiting until %s: %+v", what, db.Front().Stats())
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// session opens the database for the time of use.
func (f *fixture) session(config Config, use func(DB)) {
	f.Helper()
	db := f.open(config)
	use(db)
	f.check(db.Close())
}

// inBackground starts a call, and returns a function that waits for its error.
func inBackground(call func() error) (wait func() error) {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return func() error { return <-result }
}

func (f *fixture) await(t *trap) {
	f.Helper()
	select {
	case <-t.reached:
	case <-time.After(patience):
		f.Fatal("the call that the test waits for was not made")
	}
}

// crash ends a database as a loss of power would.
func (f *fixture) crash(db DB) {
	f.Helper()
	f.disk.Crash(0)
	f.check(db.Close())
	f.disk = f.disk.Restart()
}

func key(i int) []byte { return fmt.Appendf(nil, "key%07d", i) }

// keys returns the keys from first up to end.
func keys(first, end int) [][]byte {
	var list [][]byte
	for i := first; i < end; i++ {
		list = append(list, key(i))
	}
	return list
}

func sets(keys [][]byte) []Write {
	writes := make([]Write, len(keys))
	for i, key := range keys {
		writes[i] = Write{Kind: Set, Key: key, Value: []byte("value")}
	}
	return writes
}

// set commits and syncs the keys from first up to end.
func (f *fixture) set(db DB, first, end int) {
	f.Helper()
	f.check(db.Write(ByCommit, true, sets(keys(first, end))...))
}

// flush writes the keys from first up to end to a table.
func (f *fixture) flush(db DB, first, end int) {
	f.Helper()
	f.set(db, first, end)
	f.check(db.Flush())
}

func (f *fixture) compactAll(db DB) {
	f.Helper()
	f.check(db.Compact([]byte("a"), []byte("z")))
}

// table writes keys to a new table outside the database's folder.
func (f *fixture) table(config Config, keys [][]byte) (path string) {
	f.Helper()
	path = f.dir + "-" + front.NewStamp() + ".ingest"
	f.check(f.disk.WriteTable(path, keys, config))
	return path
}

func (f *fixture) get(db DB, key []byte) (value string, found bool, err error) {
	return pebbletest.Get(db.Get, f.version.ErrNotFound, key)
}

// checkFinds may be called from any goroutine.
func (f *fixture) checkFinds(db DB, keys ...[]byte) {
	f.Helper()
	for _, key := range keys {
		if _, found, err := f.get(db, key); !found || err != nil {
			f.Errorf("%s is hidden, with error %v", key, err)
			return
		}
	}
}

// checkHidesNothing checks that Get finds all that an iterator does.
func (f *fixture) checkHidesNothing(db DB) {
	f.Helper()
	present, err := db.Keys()
	f.check(err)
	f.checkFinds(db, present...)
}

// checkFilters checks that the filter hides nothing, and that it is in use.
func (f *fixture) checkFilters(db DB) {
	f.Helper()
	f.checkHidesNothing(db)
	const misses = 100
	before := db.Front().Stats().FilterSkips
	for i := range misses {
		if found, err := db.Front().Has(fmt.Appendf(nil, "key0%d-absent", i)); found || err != nil {
			f.Fatalf("an absent key: found %v, error %v", found, err)
		}
	}
	if stats := db.Front().Stats(); stats.FilterSkips-before < misses/2 {
		f.Errorf("the filter is not in use: %+v", stats)
	}
}

// checkBypassed checks that the filter is not in use, and says why.
func (f *fixture) checkBypassed(db DB, reason guard.Reason) {
	f.Helper()
	f.checkHidesNothing(db)
	if stats := db.Front().Stats(); stats.Current || stats.Reason != reason {
		f.Errorf("want a bypass for the reason %q: %+v", reason, stats)
	}
}

func (f *fixture) path(name string) string { return f.disk.PathJoin(f.dir, name) }

func (f *fixture) readFile(name string) []byte {
	f.Helper()
	file, err := f.disk.Open(f.path(name))
	f.check(err)
	data, err := io.ReadAll(file)
	f.check(errors.Join(err, file.Close()))
	return data
}

func (f *fixture) writeFile(name string, data []byte) {
	f.Helper()
	file, err := f.disk.Create(f.path(name))
	f.check(err)
	_, err = file.Write(append([]byte(nil), data...)) // Pebble's file systems may change what they are given
	f.check(errors.Join(err, file.Sync(), file.Close()))
}

// names returns the names in the folder that contain part.
func (f *fixture) names(part string) []string {
	f.Helper()
	all, err := f.disk.List(f.dir)
	f.check(err)
	var names []string
	for _, name := range all {
		if strings.Contains(name, part) {
			names = append(names, name)
		}
	}
	return names
}

// backUp returns the files of a closed database, without its saved filter.
func (f *fixture) backUp() map[string][]byte {
	f.Helper()
	files := map[string][]byte{}
	for _, name := range f.names("") {
		if !strings.HasPrefix(name, front.FileName) {
			files[name] = f.readFile(name)
		}
	}
	return files
}

// restore replaces a closed database by a backup, and leaves the saved filter in place.
func (f *fixture) restore(files map[string][]byte) {
	f.Helper()
	for name := range f.backUp() {
		f.check(f.disk.Remove(f.path(name)))
	}
	for name, data := range files {
		f.writeFile(name, data)
	}
}
