package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func touch(dir, name string) error { return os.WriteFile(filepath.Join(dir, name), nil, 0o666) }

func wantOnly(t *testing.T, dir, name string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 || entries[0].Name() != name {
		t.Fatalf("%s holds %v (%v), want only %s", dir, entries, err, name)
	}
}

func TestKeepReusesOnlyAFinishedBuild(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	interrupted := errors.New("interrupted")
	err := Keep(dir, func(dir string) error { return errors.Join(touch(dir, "half"), interrupted) })
	if !errors.Is(err, interrupted) {
		t.Fatal(err)
	}
	for _, name := range []string{"first", "second"} {
		if err := Keep(dir, func(dir string) error { return touch(dir, name) }); err != nil {
			t.Fatal(err)
		}
		wantOnly(t, dir, "first")
	}
}

func TestCloneReplacesTheFolder(t *testing.T) {
	dir := t.TempDir()
	clone := t.TempDir()
	if err := errors.Join(touch(dir, "kept"), touch(clone, "stale"), Clone(clone, dir)); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, clone, "kept")
}
