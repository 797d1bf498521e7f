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
		r.check(n, acked)
		if n%3 == 0 {
			r.runAndKill("compact", r.dir, "--grace", "0")
			r.check(-1, false)
		}
	}
	runWith(t, "", exitDone, "compact", r.dir, "--grace", "0")
	r.check(-1, false)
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

// check reads the whole store after load n, or after a compaction for -1.
func (r *killRig) check(n int, acknowledged bool) {
	t := r.t
	t.Helper()
	dump := process(t, "dump", r.dir, "--json")
	out, err := dump.Output()
	wantExit(t, dump, err, exitDone)
	if warnings := stderrOf(dump); warnings != "" {
		t.Fatalf("after load %d: %s", n, warnings)
	}
	stored := map[string]string{}
	for _, a := range decodeAnswers(t, out) {
		stored[a.Key] = a.Value
	}
	_, landed := stored[fmt.Sprint("load", n)]
	if landed && !acknowledged {
		r.killedLanded++
	}
	if landed || acknowledged {
		r.committed[n], r.newest = true, n
	}
	for load := range r.committed {
		if stored[fmt.Sprint("load", load)] != strconv.Itoa(load) {
			t.Fatalf("after load %d, load %d is lost", n, load)
		}
	}
	for i := range killRigKeys {
		if got := stored[fmt.Sprint("key", i)]; got != strconv.Itoa(r.newest) {
			t.Fatalf("after load %d, key%d is %q, want %d", n, i, got, r.newest)
		}
	}
	if want := killRigKeys + len(r.committed); len(stored) != want {
		t.Fatalf("after load %d, %d keys, want %d", n, len(stored), want)
	}
}
