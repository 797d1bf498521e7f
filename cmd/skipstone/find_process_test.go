package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
)

// smallFiles indexes so many files of one row, and returns their folder and the index.
func smallFiles(t *testing.T, n int) (dir, index string) {
	dir, index = t.TempDir(), filepath.Join(t.TempDir(), "idx")
	for i := range n {
		storagetest.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".csv")), fmt.Append(nil, "id\nk", i), 0o666))
	}
	runWith(t, "", exitDone, "index", index, dir, "--key", "id")
	return dir, index
}

func TestEachBatchOfKeysSeesTheFilesAndTheIndexAsTheyAre(t *testing.T) {
	t.Parallel()
	dir, index := smallFiles(t, 1)
	c := process(t, "find", index, "--keys", "-", "--json")
	keys, answers := must(c.StdinPipe()), bufio.NewReader(must(c.StdoutPipe()))
	storagetest.Must(t, c.Start())
	ask := func(key, want string) {
		t.Helper()
		fmt.Fprintln(keys, key)
		if got := must(answers.ReadString('\n')); !strings.Contains(got, want) || !strings.Contains(got, `"last":true`) {
			t.Errorf("%s: got %s", key, got)
		}
	}

	ask("late", `"found":false`)
	storagetest.Must(t, os.WriteFile(filepath.Join(dir, "late.csv"), []byte("id,other\nlate,x\n"), 0o666))
	runWith(t, "", exitDone, "index", index, "--key", "id", "--key", "other")
	ask("late", `"found":true`)
	ask("x", `"found":true`)

	storagetest.Must(t, keys.Close())
	wantExit(t, c, c.Wait(), exitAbsent)
	if stderrOf(c) != "" {
		t.Errorf("it warned: %s", stderrOf(c))
	}
}

func TestManyCoresNeedFewDescriptors(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it has no such limit")
	}
	dir, _ := smallFiles(t, 300)
	c := exec.CommandContext(t.Context(), "sh", "-c",
		`ulimit -n 48 && skipstone index idx "$0" --key id && skipstone verify idx && skipstone find idx k7 --no-filters`, dir)
	c.Dir = t.TempDir()
	c.Env = append(os.Environ(), append(childEnv, "GOMAXPROCS=64")...)
	if out, err := c.CombinedOutput(); err != nil {
		t.Errorf("%v: %.500s", err, out)
	}
}

func TestANameCannotForgeALineOfAMessage(t *testing.T) {
	t.Parallel()
	dir, index := smallFiles(t, 1)
	const name = "a\n  forged"
	if err := os.WriteFile(filepath.Join(dir, name+".avro"), []byte("Obj\x01\x00"), 0o666); err != nil {
		t.Skip(err)
	}
	storagetest.Must(t, os.WriteFile(filepath.Join(dir, name+".bin"), []byte("Obj\x01\x00"), 0o666))
	storagetest.Must(t, os.WriteFile(filepath.Join(dir, name+".jsonl"), []byte("{torn\n"), 0o666))
	storagetest.Must(t, os.Symlink("nowhere", filepath.Join(dir, name)))

	for _, args := range [][]string{
		{"find", index, "k0"}, {"index", index, "--key", "idd"}, {"index", index}, {"verify", index}, {"inspect", index}, {"bench", index},
	} {
		c := process(t, args...)
		out, _ := c.Output() // each has an exit code of its own
		if all := string(out) + stderrOf(c); strings.Contains(all, "\n  forged") || !strings.Contains(all, "forged") {
			t.Errorf("%s printed:\n%s", args[0], all)
		}
	}
}

func TestAnIndexWithADamagedCheckpointIsDamaged(t *testing.T) {
	t.Parallel()
	_, index := smallFiles(t, 600)
	checkpoints := must(filepath.Glob(filepath.Join(index, "checkpoints", "*")))
	storagetest.Must(t, os.Truncate(checkpoints[0], 100))
	for _, verb := range []string{"verify", "inspect", "bench", "index"} {
		runWith(t, "", exitDamaged, verb, index)
	}
}
