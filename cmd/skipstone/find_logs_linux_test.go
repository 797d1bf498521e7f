package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
)

// indexedLog returns a log with that text, and its index.
func indexedLog(t *testing.T, text string, flags ...string) (path, index string) {
	path = filepath.Join(t.TempDir(), "app.log")
	storagetest.Must(t, os.WriteFile(path, []byte(text), 0o666))
	runWith(t, "", exitDone, append([]string{"index", path + ".idx", path}, flags...)...)
	return path, path + ".idx"
}

func TestALogCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	const line = "\x1b[32mOrder7\x1b[0m\t\x1b]0;title\a\x1b[2J\u009b\xff order77\r"
	path, index := indexedLog(t, line+"\nnext\b\n", "--ignore-case")
	if got := string(runWith(t, "", exitDone, "find", index, "order7")); got != path+"\t"+line+"\n" {
		t.Errorf("in a pipe: %q", got)
	}

	const rest = "\t" + `\x1b]0;title\a\x1b[2J\u009b\xff order77` + "\r\n"
	file := fileColour + path + endColour
	for noColour, want := range map[string]string{
		"":  file + "\t" + matchColour + "Order7" + endColour + rest + file + separatorColour + "-" + endColour + "\tnext\\b\r\n",
		"1": path + "\tOrder7" + rest + path + "-\tnext\\b\r\n",
	} {
		c := process(t, "find", index, "order7", "--context", "1")
		c.Env = append(c.Env, "TERM=xterm", "NO_COLOR="+noColour)
		got, _ := io.ReadAll(startOnTerminal(t, c)) // a terminal ends with EIO
		wantExit(t, c, c.Wait(), exitDone)
		if string(got) != want {
			t.Errorf("the terminal shows\n%q, want\n%q", got, want)
		}
	}
}

func TestContextIsGrouped(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for line := range 200 {
		fmt.Fprintln(&text, line, []string{"order7", "a", "b", "c", "d", "e"}[rng.IntN(6)])
	}
	path, index := indexedLog(t, text.String())
	for _, lines := range []string{"1", "2", "5", "300"} {
		out, err := exec.Command("grep", "-H", "-C", lines, "order7", path).Output()
		if err != nil {
			t.Skip(err)
		}
		want := strings.NewReplacer(path+":", path+"\t", path+"-", path+"-\t").Replace(string(out))
		if got := string(runWith(t, "", exitDone, "find", index, "order7", "--context", lines)); got != want {
			t.Errorf("with %s lines:\n%s\ngrep has:\n%s", lines, got, want)
		}
	}
}

func TestLogrotateHidesNoLine(t *testing.T) {
	t.Parallel()
	logrotate, err := exec.LookPath("logrotate")
	if err != nil {
		t.Skip(err)
	}
	for _, directives := range []string{
		"create", "copytruncate", "create,compress", "create,compress,delaycompress",
		"copytruncate,compress,delaycompress,dateext,dateformat -%Y%m%d.ROUND",
	} {
		t.Run(directives, func(t *testing.T) {
			work, logs := t.TempDir(), t.TempDir()
			index, live, config := filepath.Join(work, "idx"), filepath.Join(logs, "app.log"), filepath.Join(work, "config")
			storagetest.Must(t, os.Chmod(logs, 0o755))
			for round := 1; round <= 3; round++ {
				appendLog(t, live, fmt.Sprintf("order7 before%d\n", round)+strings.Repeat(fmt.Sprintf("%999d\n", round), 1200))
				runWith(t, "", exitDone, "index", index, logs)
				appendLog(t, live, "order7 after\n")

				lines := strings.NewReplacer(",", "\n", "ROUND", fmt.Sprint(round)).Replace(directives)
				storagetest.Must(t, os.WriteFile(config, fmt.Appendf(nil, "%q {\nrotate 9\n%s\n}\n", live, lines), 0o644))
				if out, err := exec.Command(logrotate, "--force", "--state", filepath.Join(work, "state"), config).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				expectCount(t, index, "order7", 2*round)
				runWith(t, "", exitDone, "index", index)
				expectCount(t, index, "order7", 2*round)
			}
			runWith(t, "", exitDone, "verify", index)
		})
	}
}

func appendLog(t *testing.T, path, text string) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644))
	must(file.WriteString(text))
	storagetest.Must(t, file.Close())
}

func expectCount(t *testing.T, index, key string, want int) {
	t.Helper()
	if got := string(runWith(t, "", exitDone, "find", index, key, "--count")); got != fmt.Sprintln(want) {
		t.Errorf("%s has the count %q, want %d", key, got, want)
	}
}
