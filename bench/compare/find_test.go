package compare_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/workload"
)

var command = flag.String("command", "", "the `path` of the skipstone command, for BenchmarkFind")

const fileRows = 20_000

func rowID(row uint64) string { return hex.EncodeToString(workload.Key(nil, row)) }

func writeLogs(dir string, files uint64) error {
	for file := range files {
		var lines []byte
		for row := file * fileRows; row < (file+1)*fileRows; row++ {
			lines = fmt.Appendf(lines, `{"id":%q,"row":%d,"message":"request served"}`+"\n", rowID(row), row)
		}
		name := fmt.Sprintf("%04d.jsonl", file)
		if err := os.WriteFile(filepath.Join(dir, name), lines, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// find runs the command, and checks that it printed the key's row, or exited 1 for an absent key.
func find(b *testing.B, index, id string, present bool) {
	out, err := exec.CommandContext(b.Context(), *command, "find", index, id).CombinedOutput()
	right := err == nil && bytes.Contains(out, []byte(id))
	if !present {
		var exit *exec.ExitError
		right = errors.As(err, &exit) && exit.ExitCode() == 1
	}
	if !right {
		b.Fatalf("find %s: %v\n%s", id, err, out)
	}
}

// BenchmarkFind times a whole process that finds one key among 128 JSON Lines files.
func BenchmarkFind(b *testing.B) {
	if *command == "" {
		b.Skip("it needs -command")
	}
	files := uint64(scale(128))
	logs := keep(b, "logs", func(dir string) error { return writeLogs(dir, files) })
	index := keep(b, "index", func(dir string) error {
		indexer := exec.CommandContext(b.Context(), *command, "index", dir, logs, "--key", "id")
		indexer.Stderr = os.Stderr
		return indexer.Run()
	})

	b.Run("miss", func(b *testing.B) {
		for b.Loop() {
			find(b, index, hex.EncodeToString(absentKey(nil)), false)
		}
	})
	b.Run("hit", func(b *testing.B) {
		for b.Loop() {
			find(b, index, rowID(rand.Uint64N(files*fileRows)), true)
		}
	})
}
