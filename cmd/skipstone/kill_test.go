//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// killRig runs writers on one store and kills them at random moments. Load
// number n sets every key to n, and adds a key of its own. So a torn load shows
// as a mix of values, and a lost one as a missing key.
type killRig struct {
	t        *testing.T
	dir, csv string
	random   *rand.Rand
	lifetime map[string]time.Duration // of each command, as last seen

	committed           map[int]bool
	newest              int
	kills, killedLanded int
}

const killRigKeys = 400

func TestKilledWritersLoseNoCommit(t *testing.T) {
	kills := 12
	if testenv.Long() {
		kills = 200
	}
	r := &killRig{
		t: t, dir: filepath.Join(t.TempDir(), "store"), csv: filepath.Join(t.TempDir(), "rows.csv"),
		random: rand.New(rand.NewPCG(1, 2)), lifetime: map[string]time.Duration{}, committed: map[int]bool{},
	}
	acknowledged := 0
	for n := 1; r.kills < kills; n++ {
		acked := r.load(n)
		if acked {
			acknowledged++
		}
		r.checkLoad(n, acked)
		if n%3 == 0 {
			r.runAndKill("compact", r.dir, "--grace", "0")
			r.checkCompaction()
		}
	}
	runWith(t, "", exitDone, "compact", r.dir, "--grace", "0")
	r.checkCompaction()
	if files := must(os.ReadDir(filepath.Join(r.dir, "segments"))); len(files) != 1 {
		t.Errorf("%d files are left of the segments, want 1", len(files))
	}
	t.Logf("%d kills; %d loads acknowledged; %d killed after their commit", r.kills, acknowledged, r.killedLanded)
}

func (r *killRig) load(n int) (acknowledged bool) {
	var rows strings.Builder
	fmt.Fprintf(&rows, "k,v\nload%d,%d\n", n, n)
	for i := range killRigKeys {
		fmt.Fprintf(&rows, "key%d,%d\n", i, n)
	}
	if err := os.WriteFile(r.csv, []byte(rows.String()), 0o666); err != nil {
		r.t.Fatal(err)
	}
	return r.runAndKill("load", r.dir, r.csv, "--value", "v", "--segment-keys", "100")
}

// runAndKill reports whether the command finished first. Its first run is let
// be, to learn how long it takes.
func (r *killRig) runAndKill(args ...string) (finished bool) {
	c := process(r.t, args...)
	began := time.Now()
	if err := c.Start(); err != nil {
		r.t.Fatal(err)
	}
	if lifetime, known := r.lifetime[args[0]]; known {
		// The first part of a run is the start of the process, which writes nothing.
		delay := time.Duration((0.3 + r.random.Float64()) * float64(lifetime))
		defer time.AfterFunc(delay, func() { _ = c.Process.Kill() }).Stop()
	}
	err := c.Wait()
	if !c.ProcessState.Exited() {
		r.kills++
		r.lifetime[args[0]] += r.lifetime[args[0]] / 20 // so that kills keep reaching the end of a run
		return false
	}
	wantExit(r.t, c, err, exitDone)
	r.lifetime[args[0]] = time.Since(began)
	return true
}

// dump reads the whole store, which must give no warning.
func (r *killRig) dump(after string) map[string]string {
	r.t.Helper()
	dump := process(r.t, "dump", r.dir, "--json")
	out, err := dump.Output()
	wantExit(r.t, dump, err, exitDone)
	if warnings := stderrOf(dump); warnings != "" {
		r.t.Fatalf("after %s: %s", after, warnings)
	}

	stored := map[string]string{}
	for _, a := range decodeAnswers(r.t, out) {
		stored[a.Key] = a.Value
	}
	return stored
}

// checkLoad learns whether load n has committed, as it must have if it was
// acknowledged, and checks the store.
func (r *killRig) checkLoad(n int, acknowledged bool) {
	r.t.Helper()
	name := fmt.Sprint("load", n)
	stored := r.dump(name)
	_, landed := stored[name]
	if landed && !acknowledged {
		r.killedLanded++
	}
	if landed || acknowledged {
		r.committed[n] = true
		r.newest = n
	}
	r.compare(name, stored)
}

func (r *killRig) checkCompaction() {
	r.t.Helper()
	r.compare("a compaction", r.dump("a compaction"))
}

// compare checks that the store holds just what the committed loads wrote.
func (r *killRig) compare(after string, stored map[string]string) {
	t := r.t
	t.Helper()
	for load := range r.committed {
		if stored[fmt.Sprint("load", load)] != strconv.Itoa(load) {
			t.Fatalf("after %s, load %d is lost", after, load)
		}
	}
	for i := range killRigKeys {
		if got := stored[fmt.Sprint("key", i)]; got != strconv.Itoa(r.newest) {
			t.Fatalf("after %s, key%d is %q, want %d", after, i, got, r.newest)
		}
	}
	if want := killRigKeys + len(r.committed); len(stored) != want {
		t.Fatalf("after %s, %d keys, want %d", after, len(stored), want)
	}
}
