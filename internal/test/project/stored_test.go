package project_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/s3test"
)

var storedData = flag.Bool("stored", false, "build the command of each release, and open what it stores")

const (
	exitUsage = 2
	exitNewer = 5
)

// storeKinds are the commands that make each kind of store, with the word STORE for its place.
// A release that lacks one of their flags or commands cannot make that kind.
var storeKinds = map[string]string{
	"default":            "load STORE a.csv; load STORE b.csv; delete STORE --keys gone.txt",
	"many segments":      "load STORE a.csv --segment-keys 50; load STORE b.csv --segment-keys 70",
	"compacted":          "load STORE a.csv; load STORE b.csv; delete STORE --keys gone.txt; compact STORE",
	"tiered and dropped": "load STORE a.csv --segment-keys 300; compact STORE --drop-oldest 2; load STORE b.csv; compact STORE --tiered",
	"ribbon and zstd":    "load STORE a.csv --filter ribbon --compression zstd; load STORE b.csv --filter blocked",
	"prefixes":           "load STORE a.csv --prefix-rule fixed:3; load STORE b.csv --prefix-rule delimiter:-",
	"wasted reads":       "load STORE a.csv --segment-keys 500; rebuild STORE --wasted-reads 0.01; load STORE b.csv",
	"memory":             "load STORE a.csv --segment-keys 500; rebuild STORE --filter ribbon --memory 4KiB; load STORE b.csv",
	"format 1":           "load STORE a.csv --format-version 1; load STORE b.csv",
	"upgraded":           "load STORE a.csv --format-version 1; upgrade STORE; load STORE b.csv",
	"once routed":        "load STORE a.csv --segment-keys 500; rebuild STORE --routing; load STORE b.csv --fpr 0.01",
	"routed again":       "load STORE a.csv --filter bloom; load STORE b.csv; rebuild STORE --routing",
}

// command runs one build of skipstone in a folder of input files.
type command struct {
	t        *testing.T
	bin, dir string
	env      []string
}

func (c command) prepare(args string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), filepath.Join(c.bin, "skipstone"), strings.Fields(args+" --s3-path-style")...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), c.env...)
	return cmd
}

func (c command) try(args string) (stdout, stderr string, exitCode int) {
	var out, complaints bytes.Buffer
	cmd := c.prepare(args)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err := cmd.Run()
	if cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	return out.String(), complaints.String(), cmd.ProcessState.ExitCode()
}

// run allows exit code 1, for a key that is absent.
func (c command) run(args string) string {
	c.t.Helper()
	stdout, stderr, exitCode := c.try(args)
	if exitCode > 1 {
		c.t.Fatalf("skipstone %s exits %d: %s", args, exitCode, stderr)
	}
	return stdout
}

func (c command) wantOutput(args, want string) {
	c.t.Helper()
	if got := c.run(args); got != want || want == "" {
		c.t.Fatalf("skipstone %s prints %d lines, and not the %d of before", args, strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
}

func (c command) wantRefusalAsNewer(args string) {
	c.t.Helper()
	if _, stderr, exitCode := c.try(args); exitCode != exitNewer || !strings.Contains(stderr, "version 3") {
		c.t.Errorf("the old skipstone %s exits %d: %s", args, exitCode, stderr)
	}
}

// buildRelease builds a release's command, and returns the folder that it is in.
func buildRelease(t *testing.T, r release) string {
	source, bin := t.TempDir(), t.TempDir()
	archive := filepath.Join(bin, "source.tar")
	run(t, "git", "archive", "-o", archive, r.commit)
	run(t, "tar", "-xf", archive, "-C", source)
	run(t, "go", "build", "-C", source, "-o", bin, "./cmd/skipstone")
	return bin
}

func writeInputs(t *testing.T) string {
	dir := t.TempDir()
	lines := func(header, format string, first, end, step int) string {
		var text strings.Builder
		text.WriteString(header)
		for i := first; i < end; i += step {
			fmt.Fprintf(&text, format, i*7919%10_000, first)
		}
		return text.String()
	}
	write(t, filepath.Join(dir, "a.csv"), lines("id,v\n", "k%d-x,%d\n", 0, 3000, 1))
	write(t, filepath.Join(dir, "b.csv"), lines("id,v\n", "k%d-x,%d\n", 2000, 4000, 1))
	write(t, filepath.Join(dir, "c.csv"), "id,v\nzz,new\n")
	write(t, filepath.Join(dir, "gone.txt"), lines("", "k%[1]d-x\n", 0, 4000, 9))
	write(t, filepath.Join(dir, "keys.txt"), lines("", "k%[1]d-x\n", 0, 5000, 1))
	return dir
}

func TestWhatEachReleaseStoredOpens(t *testing.T) {
	if !*storedData {
		t.Skip("skipped without -stored; scripts/check-stored-data passes it")
	}
	var server s3test.Server
	defer server.Stop()
	env := s3test.Env(server.Endpoint(t))
	places := map[string]func(t *testing.T) string{
		"directory": func(t *testing.T) string { return filepath.Join(t.TempDir(), "stored") },
		"bucket":    func(*testing.T) string { return "s3://" + s3test.Bucket + "/" + s3test.NewPrefix() },
	}
	presentBin, dir := buildCommand(t), writeInputs(t)

	for _, r := range listReleases(t) {
		oldBin := buildRelease(t, r)
		for placeName, newPlace := range places {
			check := func(name string, test func(old, present command, place string)) {
				t.Run(r.name+"/"+placeName+"/"+name, func(t *testing.T) {
					test(command{t, oldBin, dir, env}, command{t, presentBin, dir, env}, newPlace(t))
				})
			}
			for kind, steps := range storeKinds {
				check(kind, func(old, present command, place string) {
					makeOrSkip(old, kind, strings.ReplaceAll(steps, "STORE", place))
					checkStore(old, present, place)
				})
			}
			check("an index", checkIndex)
			check("a writer that is still running", checkRunningWriter)
		}
	}
}

func makeOrSkip(old command, kind, steps string) {
	for step := range strings.SplitSeq(steps, "; ") {
		_, stderr, exitCode := old.try(step)
		if exitCode == exitUsage && strings.Contains(stderr, "unknown") && kind != "default" {
			old.t.Skipf("skipped: the release has no %q", step)
		}
		if exitCode != 0 {
			old.t.Fatalf("the old skipstone %s exits %d: %s", step, exitCode, stderr)
		}
	}
}

func checkStore(old, present command, place string) {
	dump, get := "dump "+place, "get "+place+" --keys keys.txt"
	records, values := old.run(dump), old.run(get)
	present.wantOutput(dump, records)
	present.wantOutput(get, values)
	present.run("verify " + place)
	old.wantOutput(get, values) // so reading has migrated nothing

	present.run("load " + place + " c.csv --value v")
	present.wantOutput(get, values)
	present.wantOutput("get "+place+" zz", "new\n")
	present.run("verify " + place)
	old.wantRefusalAsNewer(get)
	old.wantRefusalAsNewer("compact " + place + " --clean-only --grace 0")

	present.run("delete " + place + " zz")
	present.run("compact " + place + " --grace 0")
	present.wantOutput(dump, records)
	present.run("verify " + place)
}

func checkIndex(old, present command, place string) {
	makeOrSkip(old, "index", "index "+place+" a.csv --key id; index "+place+" a.csv b.csv")
	find := "find " + place + " --keys keys.txt"
	rows := old.run(find)
	present.wantOutput(find, rows)
	present.run("verify " + place)

	present.run("index " + place + " a.csv b.csv c.csv")
	present.wantOutput(find, rows)
	if found := present.run("find " + place + " zz"); !strings.Contains(found, "new") {
		present.t.Errorf("the new file's row is %q", found)
	}
	present.run("verify " + place)
	old.wantRefusalAsNewer(find)
}

// checkRunningWriter migrates a store in the middle of an old command's load.
func checkRunningWriter(old, present command, place string) {
	t := old.t
	makeOrSkip(old, "default", "load "+place+" a.csv")
	records := old.run("dump " + place)

	load := old.prepare("load " + place + " - --format csv --segment-keys 20000")
	rows, err := load.StdinPipe()
	if err == nil {
		err = load.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for i := range 200_000 { // far more than a pipe holds, so it has written segments when this is taken
		fmt.Fprintf(&text, "late%d,%d\n", i, i)
	}
	if _, err := io.WriteString(rows, "id,v\n"+text.String()); err != nil {
		t.Fatal(err)
	}
	present.run("upgrade " + place)
	_ = rows.Close()
	_ = load.Wait()

	if exitCode := load.ProcessState.ExitCode(); exitCode != exitNewer {
		t.Errorf("the old load exits %d", exitCode)
	}
	present.wantOutput("dump "+place, records)
	present.run("verify " + place)
}
