//go:build unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestHelpStartsWithAnExampleThatRuns(t *testing.T) {
	verbs := []string{"", "bench", "load", "get", "delete", "dump", "inspect", "verify", "size", "rebuild", "compact", "upgrade",
		"index", "find"}
	for _, verb := range verbs {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			help := string(runWith(t, "", exitDone, strings.Fields(verb+" --help")...))
			rest, ok := strings.CutPrefix(help, "Examples:\n")
			example, _, _ := strings.Cut(rest, "\n\n")
			if !ok || !strings.Contains(example, "skipstone "+verb) || strings.Contains(rest, "Examples:") {
				t.Fatalf("the help does not start with its examples, or repeats them:\n%s", help)
			}

			shell := exec.CommandContext(t.Context(), "sh", "-ec", example)
			shell.Dir = t.TempDir()
			shell.Env = append(os.Environ(), childEnv...)
			if out, err := shell.CombinedOutput(); err != nil || strings.Contains(string(out), "warning") {
				t.Errorf("%s\n%v\n%s", example, err, out)
			}
		})
	}
}
