package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// process prepares a run of the real command.
func process(t testing.TB, args ...string) *exec.Cmd {
	c := exec.CommandContext(t.Context(), "skipstone", args...)
	c.Env = append(os.Environ(), childEnv...)
	c.Stderr = new(bytes.Buffer)
	return c
}

func stderrOf(c *exec.Cmd) string { return c.Stderr.(*bytes.Buffer).String() }

// wantExit checks what Run or Wait returned.
func wantExit(t testing.TB, c *exec.Cmd, err error, want exitCode) {
	t.Helper()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if got := c.ProcessState.ExitCode(); got != int(want) {
		t.Fatalf("%q: exit code %d, want %d\n%v", c.Args, got, int(want), c.Stderr)
	}
}

// runWith runs the command on the given input and returns its output.
func runWith(t testing.TB, stdin string, want exitCode, args ...string) []byte {
	t.Helper()
	c := process(t, args...)
	if stdin != "" {
		c.Stdin = strings.NewReader(stdin)
	}
	out, err := c.Output()
	wantExit(t, c, err, want)
	return out
}

// answer is a line of get --json or dump --json.
type answer struct {
	Key, Value string
	Found      bool
	Stats      map[string]int
}

func decodeAnswers(t testing.TB, out []byte) (answers []answer) {
	t.Helper()
	for line := range bytes.Lines(out) {
		var a answer
		if err := json.Unmarshal(line, &a); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		answers = append(answers, a)
	}
	return answers
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
