//go:build unix

package vfs

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestADirectReadFillsItsBufferOrDeclines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("granite"), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := OS.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()

	direct := DirectOf(f)
	got := make([]byte, 4)
	if !direct.Fill(got, 3) || string(got) != "nite" {
		t.Errorf("the last four bytes are %q", got)
	}
	if direct.Fill(got, 4) || direct.Fill(got, -1) {
		t.Error("a read beyond the file was filled")
	}
	if wrapped := (struct{ io.Closer }{f}); DirectOf(wrapped).Fill(got, 0) {
		t.Error("a wrapper that offers no shortcut was bypassed")
	}
}
