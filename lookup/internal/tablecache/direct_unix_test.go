//go:build unix

package tablecache

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment"
)

// shortcutFile counts the reads that do not take its shortcut.
type shortcutFile struct {
	segment.File
	direct vfs.Direct
	reads  int
}

func (f *shortcutFile) Direct() vfs.Direct { return f.direct }

func (f *shortcutFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.reads++
	return f.File.ReadAt(ctx, p, offset)
}

func TestAShortcutServesReadsAndLeavesErrorsToTheFile(t *testing.T) {
	keys := shortKeys(10)
	source := newFixture(t, 0, 0)
	ref := source.add(t, "s", keys).Ref()
	data, _ := source.segments.Load("s")
	path := filepath.Join(t.TempDir(), "s")
	must(t, os.WriteFile(path, data.([]byte), 0o600))
	reader, err := vfs.OS.Open(path)
	must(t, err)

	file := &shortcutFile{File: segment.NewFile(reader), direct: vfs.DirectOf(reader)}
	cache := New(func(context.Context, string) (segment.File, error) { return file, nil }, 0, 0, slog.Default())
	defer func() { must(t, cache.Close()) }()
	tbl := cache.NewTable(ref)
	must(t, get(t.Context(), tbl, keys[0]))
	if file.reads != 0 || cache.Stats().Reads != 2 {
		t.Errorf("%d of %d reads went the long way", file.reads, cache.Stats().Reads)
	}

	must(t, os.Truncate(path, 1))
	if err := get(t.Context(), tbl, keys[9]); !errors.Is(err, fault.ErrDamaged) || file.reads != 1 {
		t.Errorf("a file that was cut short gave %v, after %d reads the long way", err, file.reads)
	}
}
