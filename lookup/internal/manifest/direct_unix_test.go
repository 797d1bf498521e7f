//go:build unix

package manifest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/storage"
)

// Without the shortcut, lookups are right but a tenth slower.
func TestAFileOfADirectoryOffersDirectReads(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), []byte("slate"), 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := stored.New(storage.Dir(dir))
	if err != nil {
		t.Fatal(err)
	}
	f, err := (&Log{Files: files}).OpenFile(t.Context(), "file")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()

	got := make([]byte, 4)
	if !vfs.DirectOf(f).Fill(got, 1) || string(got) != "late" {
		t.Errorf("a direct read gave %q", got)
	}
}
