package vfs

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAnOpenFileKeepsItsIdentityAndCanBeRenamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	if err := os.WriteFile(path, []byte("abc"), 0o666); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}

	opened, err := StatFile(f)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := Open(filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = dir.Close() }()
	if inFolder, err := StatIn(dir, "a.1"); err != nil || inFolder != opened {
		t.Errorf("in its folder %+v, %v; by handle %+v", inFolder, err, opened)
	}
	renamed, err := Stat(path + ".1")
	if err != nil || renamed != opened || opened.SizeBytes != 3 || opened.Inode == 0 {
		t.Errorf("by name %+v, %v; by handle %+v", renamed, err, opened)
	}
}

func TestATemporaryFileNeedsNoRemoval(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	f, err := CreateTemp("test-")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if _, err := f.WriteString("abc"); err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "windows" { // where it keeps its name until it is closed
		_ = f.Close()
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the folder has %v, %v", left, err)
	}
}
