package testenv

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "write the golden files that do not exist yet")

// ShouldWrite reports whether -update asks for the fixture at path. One that
// exists stands for data that users hold, and is never written again.
func ShouldWrite(path string) bool {
	_, err := os.Stat(path)
	return *update && errors.Is(err, fs.ErrNotExist)
}

// Golden returns the fixture at path, first making it with write if
// ShouldWrite says so.
func Golden(t testing.TB, path string, write func() []byte) []byte {
	t.Helper()
	if ShouldWrite(path) {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, write(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
