package files_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// disk is a folder that a test fills. Its index is "idx" in it.
type disk struct {
	t   *testing.T
	dir string
}

func newDisk(t *testing.T) disk { return disk{t, t.TempDir()} }

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) write(name, content string) {
	d.t.Helper()
	check(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o777))
	check(d.t, os.WriteFile(d.path(name), []byte(content), 0o666))
}

func (d disk) read(name string) string {
	d.t.Helper()
	content, err := os.ReadFile(d.path(name))
	check(d.t, err)
	return string(content)
}

func (d disk) rename(from, to string) { check(d.t, os.Rename(d.path(from), d.path(to))) }
func (d disk) remove(name string)     { check(d.t, os.RemoveAll(d.path(name))) }

func gzipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func (d disk) open() *files.Index {
	d.t.Helper()
	return (&lake{t: d.t, indexDir: d.path("idx")}).open(files.Options{Create: true, WastedReads: 1e-9})
}

func (d disk) settings(paths ...string) files.Settings {
	return files.Settings{Dir: d.dir, Paths: paths, Input: files.Input{Keys: []string{"id"}}}
}

func (d disk) index(settings files.Settings) *files.Index {
	d.t.Helper()
	x := d.open()
	_, err := x.Update(d.t.Context(), settings, files.UpdateOptions{})
	check(d.t, err)
	return x
}

// filesWith returns the names of the files that have a key now, from the disk's folder.
func (d disk) filesWith(x *files.Index, key string) (string, error) {
	var names []string
	_, err := x.Find(d.t.Context(), [][]byte{[]byte(key)}, files.FindOptions{FilesOnly: true}, func(m files.Match) error {
		names = append(names, filepath.ToSlash(strings.TrimPrefix(m.File, d.dir+string(filepath.Separator))))
		return nil
	})
	return strings.Join(names, " "), err
}

func (d disk) expectFiles(x *files.Index, key, want string, wantErr error) {
	d.t.Helper()
	if got, err := d.filesWith(x, key); got != want || !errors.Is(err, wantErr) {
		d.t.Errorf("%s is in %q, %v; want %q, %v", key, got, err, want, wantErr)
	}
}

func logLine(n int) string { return fmt.Sprintf(`{"id":"k","n":%d}`, n) + "\n" }

// rotations move the lines of logs/z.jsonl and logs/a.jsonl, and lose none.
var rotations = map[string]func(d disk, name string){
	"rename": func(d disk, name string) {
		d.rename(name, name+".1")
		d.write(name, `{"id":"other"}`)
	},
	"move away": func(d disk, name string) {
		check(d.t, os.MkdirAll(d.path("logs/old"), 0o777))
		d.rename(name, "logs/old/"+filepath.Base(name))
	},
	"compress": func(d disk, name string) {
		d.write(name+".1.gz", gzipped(d.read(name)))
		d.remove(name)
	},
	"copy and truncate": func(d disk, name string) {
		d.write(name+".1", d.read(name))
		d.write(name, "")
	},
	"copy, truncate and outgrow": func(d disk, name string) {
		d.write(name+".1", d.read(name))
		d.write(name, strings.Repeat(`{"id":"other"}`+"\n", 9))
	},
}

func TestARotationDuringASearchLosesAndRepeatsNoRow(t *testing.T) {
	for how, rotate := range rotations {
		for _, when := range []string{"before the first file", "between the files", "without a listing"} {
			t.Run(how+" "+when, func(t *testing.T) {
				t.Parallel()
				findDuringRotation(t, when, rotate)
			})
		}
	}
}

func findDuringRotation(t *testing.T, when string, rotate func(disk, string)) {
	d := newDisk(t)
	d.write("logs/a.jsonl", logLine(1)+logLine(2)+logLine(2))
	d.write("logs/z.jsonl", logLine(3)+logLine(2))
	view, err := d.index(d.settings("logs")).View(t.Context(), files.ViewOptions{NoListing: when == "without a listing"})
	check(t, err)
	rotateBoth := func() {
		rotate(d, "logs/a.jsonl")
		rotate(d, "logs/z.jsonl")
	}
	if when != "between the files" {
		rotateBoth()
	}

	// Under a limit, the second file is not opened before the first is done.
	var rows []string
	info, err := view.Find(t.Context(), [][]byte{[]byte("k")}, files.FindOptions{Limit: 99}, func(m files.Match) error {
		rows = append(rows, string(m.Row)+"\n")
		if len(rows) == 3 && when == "between the files" {
			rotateBoth()
		}
		return nil
	})
	slices.Sort(rows)
	if want := []string{logLine(1), logLine(2), logLine(2), logLine(2), logLine(3)}; err != nil || !slices.Equal(rows, want) {
		t.Errorf("got %q, %v", rows, err)
	}
	if warned := len(info.Warnings) > 0; warned != (when == "without a listing") {
		t.Errorf("the warnings are %q", info.Warnings)
	}
}

// A copy over an older one keeps that file's inode, and so looks like an append.
func TestARotationOverAnOlderCopyLosesAndRepeatsNoRow(t *testing.T) {
	t.Run("the log stays short", func(t *testing.T) { rotateOverAnOlderCopy(t, "") })
	t.Run("the log outgrows its old size", func(t *testing.T) { rotateOverAnOlderCopy(t, strings.Repeat(`{"id":"new"}`+"\n", 100)) })
}

func rotateOverAnOlderCopy(t *testing.T, newLog string) {
	d := newDisk(t)
	d.write("logs/a.jsonl", logLine(1))
	d.write("logs/z.jsonl", logLine(2)+logLine(3))
	d.write("logs/z.jsonl.1", `{"id":"old"}`)
	view, err := d.index(d.settings("logs")).View(t.Context(), files.ViewOptions{})
	check(t, err)

	// Under a limit, the second file is not opened before the first is done.
	var rows []string
	_, err = view.Find(t.Context(), [][]byte{[]byte("k")}, files.FindOptions{Limit: 99}, func(m files.Match) error {
		rows = append(rows, string(m.Row)+"\n")
		if len(rows) == 1 {
			rotations["copy and truncate"](d, "logs/z.jsonl")
			d.write("logs/z.jsonl", newLog)
			d.write("logs/a.jsonl", logLine(1)+`{"id":"new"}`)
		}
		return nil
	})
	if want := []string{logLine(1), logLine(2), logLine(3)}; err != nil || !slices.Equal(rows, want) {
		t.Errorf("got %q, %v; want %q", rows, err, want)
	}
}

func TestFindSeesTheFilesAndTheIndexAsTheyAre(t *testing.T) {
	d := newDisk(t)
	d.write("lake/a.csv", "id\n1\n")
	x := d.index(d.settings("lake"))
	d.write("more/b.csv", "id\n1\n")
	d.index(d.settings("lake", "more"))
	d.write("lake/c.csv", "id\n1\n")
	d.expectFiles(x, "1", "lake/a.csv lake/c.csv more/b.csv", nil)
}

func TestRelativePathsMoveWithTheIndex(t *testing.T) {
	a, b, alone := newDisk(t), newDisk(t), newDisk(t)
	a.write("lake/a.csv", "id\n1\n")
	a.index(a.settings("lake"))

	check(t, os.CopyFS(b.dir, os.DirFS(a.dir)))
	b.write("lake/b.csv", "id\n1\n")
	b.expectFiles(b.open(), "1", "lake/a.csv lake/b.csv", nil)

	check(t, os.CopyFS(alone.path("idx"), os.DirFS(a.path("idx"))))
	a.expectFiles(alone.open(), "1", "lake/a.csv", nil)
	view, err := alone.open().View(t.Context(), files.ViewOptions{})
	if err != nil || len(view.Warnings()) != 1 {
		t.Errorf("an index that has moved alone gives no warning: %v", err)
	}
}

func TestFilesOnADiskThatIsAwayAreNotFilesWithoutTheKey(t *testing.T) {
	d := newDisk(t)
	for _, name := range []string{"lake/a.csv", "disk/b.csv", "mount/c.csv"} {
		d.write(name, "id\n1\n")
	}
	if err := os.Symlink(d.path("disk"), d.path("lake/link")); err != nil {
		t.Skip(err)
	}
	settings := d.settings("lake", "mount")
	x := d.index(settings)

	// An update keeps what it had behind a broken link.
	d.rename("disk", "away")
	d.expectFiles(x, "1", "lake/a.csv mount/c.csv", files.ErrIncomplete)
	info, err := x.Update(t.Context(), settings, files.UpdateOptions{})
	if err != nil || len(info.Unreachable) != 1 || info.Removed != 0 {
		t.Errorf("got %+v, %v", info, err)
	}
	d.expectFiles(x, "9", "", files.ErrIncomplete)
	_, err = x.Update(t.Context(), settings, files.UpdateOptions{Rebuild: true})
	check(t, err)
	d.expectFiles(x, "9", "", nil)

	// It is told that an empty folder is meant to be.
	d.remove("mount/c.csv")
	d.expectFiles(x, "1", "lake/a.csv", files.ErrIncomplete)
	_, err = x.Update(t.Context(), settings, files.UpdateOptions{})
	check(t, err)
	d.expectFiles(x, "1", "lake/a.csv", nil)
}

func TestADiskThatIsNoLongerMountedIsAway(t *testing.T) {
	d := newDisk(t)
	d.write("lake/a.csv", "id\n1\n")
	d.write("lake/disk/b.csv", "id\n1\n")
	settings := d.settings("lake")
	d.index(settings)

	// A test may not mount, so it writes what an update would have recorded.
	inner, err := index.Open(t.Context(), store.Dir(d.path("idx")), index.Options{})
	check(t, err)
	var stored map[string]any
	check(t, json.Unmarshal(inner.Metadata(), &stored))
	stored["mounts"] = []string{d.path("lake/disk")}
	metadata, err := json.Marshal(stored)
	check(t, err)
	batch := inner.NewBatch(t.Context())
	check(t, errors.Join(batch.SetMetadata(metadata), batch.Commit(t.Context()), inner.Close()))

	d.remove("lake/disk/b.csv")
	x := d.open()
	d.expectFiles(x, "1", "lake/a.csv", files.ErrIncomplete)
	if _, err := x.Update(t.Context(), settings, files.UpdateOptions{}); !errors.Is(err, store.ErrIO) {
		t.Errorf("an update: %v", err)
	}
	_, err = x.Update(t.Context(), settings, files.UpdateOptions{Rebuild: true})
	check(t, err)
	d.expectFiles(x, "1", "lake/a.csv", nil)
}

func TestAFileThatWasDeletedAmongOthersIsJustGone(t *testing.T) {
	d := newDisk(t)
	for _, name := range []string{"lake/day=1/a.csv", "lake/day=2/b.csv", "c.csv"} {
		d.write(name, "id\n1\n")
	}
	x := d.index(d.settings("lake", "c.csv"))
	d.remove("lake/day=1/a.csv")
	d.remove("c.csv")
	d.expectFiles(x, "1", "lake/day=2/b.csv", nil)
}

func TestATableNeedsAllFilesOrAListOfItsLiveOnes(t *testing.T) {
	d := newDisk(t)
	d.write("table/_delta_log/0.json", `{"id":1}`)
	d.write("table/p/dead.csv", "id\n1\n")
	d.write("table/p/live.csv", "id\n1\n")
	for _, path := range []string{"table", "table/p", "."} {
		_, err := d.open().Update(t.Context(), d.settings(path), files.UpdateOptions{})
		if !errors.Is(err, store.ErrInvalid) || !strings.Contains(err.Error(), "Settings.AllFiles") {
			t.Errorf("%s: got %v", path, err)
		}
	}

	settings := d.settings("table")
	settings.AllFiles = true
	d.expectFiles(d.index(settings), "1", "table/p/dead.csv table/p/live.csv", nil)

	settings = d.settings()
	settings.PathsFrom = "live.txt"
	d.write("live.txt", "\uFEFFtable/p/live.csv \r\n\r\n")
	x := d.index(settings)
	d.expectFiles(x, "1", "table/p/live.csv", nil)
	d.write("live.txt", "table/p/dead.csv")
	d.expectFiles(x, "1", "table/p/dead.csv", nil)
	d.write("live.txt", "") // as while it is written again
	d.expectFiles(x, "1", "", store.ErrIO)
	d.remove("live.txt")
	d.expectFiles(x, "1", "", store.ErrIO)
}
