package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// startOnTerminal starts c with its output on a pseudo-terminal, and returns
// the screen's side of that.
func startOnTerminal(t *testing.T, c *exec.Cmd) *os.File {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		testenv.Missing(t, "/dev/ptmx")
	}
	t.Cleanup(func() { _ = screen.Close() })
	if err := unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number := must(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))
	terminal := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))
	defer func() { _ = terminal.Close() }()
	c.Stdout, c.Stderr = terminal, terminal
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	return screen
}

func TestStoredBytesCannotDriveATerminal(t *testing.T) {
	const key, value = "k\x1b[2J", "é\u009b\u202e\x7f\a"
	dir := t.TempDir()
	runWith(t, key+","+value+"\n", exitDone, "load", dir, "-", "--format", "csv", "--no-header", "--value", "2")
	if got := string(runWith(t, "", exitDone, "dump", dir)); got != key+"\t"+value+"\n" {
		t.Errorf("in a pipe: %q", got)
	}
	for want, args := range map[string][]string{
		`k\x1b[2J` + "\t" + `é\u009b\u202e\x7f\a`:                  {"dump", dir},
		`é\u009b\u202e\x7f\a`:                                      {"get", dir, key},
		`{"key":"k\u001b[2J","value":"é\u009b\u202e\u007f\u0007"}`: {"dump", dir, "--json"},
	} {
		c := process(t, args...)
		got, _ := io.ReadAll(startOnTerminal(t, c)) // a terminal ends with EIO
		wantExit(t, c, c.Wait(), exitDone)
		if string(got) != want+"\r\n" {
			t.Errorf("%q shows %q, want %q", args, got, want)
		}
	}
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	for _, onTerminal := range []bool{true, false} {
		c := process(t, "load", t.TempDir(), "-")
		stdin := must(c.StdinPipe())
		var screen *os.File
		if onTerminal {
			screen = startOnTerminal(t, c)
		} else if err := c.Start(); err != nil {
			t.Fatal(err)
		}
		// More than a pipe holds, so the load has begun when the write returns.
		must(io.WriteString(stdin, strings.Repeat("\n", 1<<20)))
		time.Sleep(progressDelay)
		must(io.WriteString(stdin, "a\n"))
		_ = stdin.Close()
		if onTerminal {
			shown, _ := io.ReadAll(screen)
			if !bytes.Contains(shown, []byte("loading")) || !bytes.HasSuffix(shown, []byte("\rloaded 1 row into 1 segment\r\n")) {
				t.Errorf("the terminal shows %q", shown)
			}
		}
		wantExit(t, c, c.Wait(), exitDone)
		if !onTerminal && stderrOf(c) != "" {
			t.Errorf("stderr has %q", stderrOf(c))
		}
	}
}

func TestAFullDiskUnderTheOutputIsAnError(t *testing.T) {
	dir := t.TempDir()
	runWith(t, "a\n", exitDone, "load", dir, "-")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		testenv.Missing(t, "/dev/full")
	}
	defer func() { _ = full.Close() }()
	for _, args := range [][]string{{"dump", dir}, {"get", dir, "a", "b", "--json"}} {
		c := process(t, args...)
		c.Stdout = full
		wantExit(t, c, c.Run(), exitIO)
	}
}
