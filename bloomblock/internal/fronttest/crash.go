package fronttest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// byLength returns the figure for a short, a normal or a long run of the tests.
func byLength(short, normal, long int) int {
	switch {
	case testenv.Long():
		return long
	case testing.Short():
		return short
	}
	return normal
}

// crashScript takes a database through every step that writes the saved filter
// or changes what it must hold. It stops soon after crashed turns true.
func (f *fixture) crashScript(config Config, crashed func() bool) {
	db := f.open(config)
	steps := []func(){
		func() { f.flush(db, 0, 300) },
		func() { f.check(db.Front().Save(f.Context())) },
		func() { f.set(db, 300, 400) },
		func() { f.check(db.Ingest(f.table(config, keys(350, 450)))) },
		func() { f.check(db.Write(Singly, false, Write{Kind: DeleteRange, Key: key(0), Value: key(100)})) },
		func() { f.check(db.Front().Rebuild(f.Context())) },
		func() { f.check(db.Front().Save(f.Context())) },
		func() { f.check(db.IngestAndExcise(f.table(config, keys(200, 210)), key(150), key(250))) },
		func() { f.compactAll(db) },
		func() { f.check(db.Front().Rebuild(f.Context())) },
		func() { f.set(db, 500, 600) },
		func() {
			f.check(db.Close())
			db = f.open(config)
		},
		func() { f.set(db, 0, 50) },
	}
	for _, step := range steps {
		if !crashed() {
			step()
		}
	}
	f.check(db.Close())
}

func testCrashes(f *fixture) {
	config := f.manual()
	config.Newest = true
	stride := int64(byLength(67, 7, 1))

	var crashes, loads uint64
	for crashAt := int64(1); !f.Failed(); crashAt += stride {
		run := newFixture(f.TB, f.version)
		var calls atomic.Int64
		run.disk.Watch().set(func(action Action, _ string) error {
			// A crash at a read leaves what one at the next write does.
			if action == Writing && calls.Add(1) == crashAt {
				run.disk.Crash(uint64(crashAt))
			}
			return nil
		})
		run.crashScript(config, func() bool { return calls.Load() >= crashAt })
		if calls.Load() < crashAt {
			break
		}

		run.disk = run.disk.Restart()
		run.session(config, func(db DB) {
			run.checkFilters(db)
			loads += db.Front().Stats().Loads
		})
		crashes++
	}
	f.Logf("the saved filter was used after %d of %d crashes", loads, crashes)
	if loads == 0 {
		f.Error("the saved filter was never used")
	}
}

// victimVariable tells a process of the test binary which database to write until it is killed.
const victimVariable = "SKIPSTONE_TEST_VICTIM"

const victimBatchKeys = 100

func testKills(f *fixture) {
	if dir := os.Getenv(victimVariable); dir != "" {
		f.disk = f.version.NewLocal()
		f.dir = dir
		f.writeUntilKilled()
	}

	f.onLocalDisk()
	random := rand.New(rand.NewPCG(1, 2))
	for range byLength(5, 5, 60) {
		committed := f.killVictim(1 + random.IntN(30))

		// The check is made on a copy, so that the next victim finds what this one left.
		copied := f.beside("-" + strconv.Itoa(committed))
		f.check(os.CopyFS(copied.dir, os.DirFS(f.dir)))
		copied.session(f.manual(), func(db DB) {
			f.checkFinds(db, keys(committed-victimBatchKeys, committed)...)
			copied.checkFilters(db)
		})
		f.check(os.RemoveAll(copied.dir))
	}
}

// writeUntilKilled prints the number of keys after each commit. It ends by itself only if its parent has gone.
func (f *fixture) writeUntilKilled() {
	db := f.start(f.eager())
	present, err := db.Keys()
	f.check(err)
	for count := len(present); ; count += victimBatchKeys {
		f.set(db, count, count+victimBatchKeys)
		_, err := fmt.Println("committed", count+victimBatchKeys)
		f.check(err)
	}
}

// killVictim kills a writer after so many commits, and returns the keys that it had by then.
func (f *fixture) killVictim(commits int) (committed int) {
	lines, kill := f.startVictim("-test.run=" + f.ownPattern())
	defer kill()
	for range commits {
		lines.Scan()
		if _, err := fmt.Sscanf(lines.Text(), "committed %d", &committed); err != nil {
			f.Fatalf("the writer said %q: %v", lines.Text(), err)
		}
	}
	return committed
}

// ownPattern matches the running test or benchmark, and no other.
func (f *fixture) ownPattern() string { return "^" + strings.ReplaceAll(f.Name(), "/", "$/^") + "$" }

// startVictim runs the test binary on the fixture's database, and returns what it prints.
func (f *fixture) startVictim(args ...string) (lines *bufio.Scanner, kill func()) {
	victim := exec.CommandContext(f.Context(), os.Args[0], args...)
	victim.Env = append(os.Environ(), victimVariable+"="+f.dir, "TMPDIR="+f.TempDir())
	victim.Stderr = os.Stderr
	output, err := victim.StdoutPipe()
	f.check(err)
	f.check(victim.Start())
	return bufio.NewScanner(output), func() {
		_ = victim.Process.Kill()
		_ = victim.Wait() // which reports the kill
	}
}
