//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func numberedKeys(prefix string, n int) string {
	var keys strings.Builder
	for i := range n {
		fmt.Fprintf(&keys, "%s%d\n", prefix, i)
	}
	return keys.String()
}

// awaitFiles waits for a running command to write n files that match pattern.
func awaitFiles(t *testing.T, pattern string, n int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(must(filepath.Glob(pattern))) < n; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("fewer than %d files match %s", n, pattern)
		}
	}
}

func TestAnInterruptedLoadLeavesTheStoreAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		signal       syscall.Signal
		producerEnds bool
	}{
		"Ctrl-C while waiting for input": {signal: syscall.SIGINT},
		"Ctrl-C on a whole pipeline":     {signal: syscall.SIGINT, producerEnds: true},
		"terminated":                     {signal: syscall.SIGTERM},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			runWith(t, "old\n", exitDone, "load", dir, "-")
			before := must(fingerprint(dir))

			load := process(t, "load", dir, "-", "--segment-keys", "100")
			stdin := must(load.StdinPipe())
			if err := load.Start(); err != nil {
				t.Fatal(err)
			}
			must(io.WriteString(stdin, numberedKeys("new", 1000)))
			awaitFiles(t, filepath.Join(dir, "segments", "*"), 3)
			if err := load.Process.Signal(c.signal); err != nil {
				t.Fatal(err)
			}
			if c.producerEnds {
				_ = stdin.Close()
			}
			wantExit(t, load, load.Wait(), exitSignal+exitCode(c.signal))
			if after := must(fingerprint(dir)); after != before {
				t.Errorf("before:\n%safter:\n%s", before, after)
			}
		})
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	dir, keys := t.TempDir(), numberedKeys("key", 20_000)
	runWith(t, keys, exitDone, "load", dir, "-")
	for _, args := range [][]string{{"dump", dir}, {"get", dir, "--keys", "-"}, {"get", dir, "key1"}, {"--help"}} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = r.Close()
		c := process(t, args...)
		c.Stdin, c.Stdout = strings.NewReader(keys), w
		wantExit(t, c, c.Run(), exitClosedPipe)
		if text := stderrOf(c); text != "" {
			t.Errorf("%q printed %q", args, text)
		}
		_ = w.Close()
	}
}

func TestGetAnswersEachKeyBeforeTheNextArrives(t *testing.T) {
	dir := t.TempDir()
	runWith(t, "a\nb\n", exitDone, "load", dir, "-")
	get := process(t, "get", dir, "--keys", "-")
	stdin, stdout := must(get.StdinPipe()), bufio.NewReader(must(get.StdoutPipe()))
	if err := get.Start(); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"b", "a"} {
		fmt.Fprintln(stdin, key)
		if line, err := stdout.ReadString('\n'); line != key+"\t\n" {
			t.Fatalf("got %q, %v", line, err)
		}
	}
	_ = stdin.Close()
	wantExit(t, get, get.Wait(), exitDone)
}
