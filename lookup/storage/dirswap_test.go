package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/storage"
)

const swapRoot = "store"

var (
	swapLock     = filepath.Join(swapRoot, "LOCK")
	swapManifest = filepath.Join(swapRoot, "MANIFEST")
)

// pausedWriter is a writer that is stopped before one of its calls to a disk.
type pausedWriter struct {
	before string // the call; empty if the writer finished without reaching it
	resume func() error
}

// pauseWriter runs write up to its call number step, counting from the one
// after it has taken the lock.
func pauseWriter(disk *storagetest.Disk, step int, write func(vfs.FS) error) pausedWriter {
	paused, resumed, done := make(chan string), make(chan struct{}), make(chan error, 1)
	locked := false
	go func() {
		done <- write(disk.Mount(func(call *storagetest.Call) error {
			if locked {
				step--
				if step == -1 {
					paused <- call.String()
					<-resumed
				}
			}
			err := call.Do()
			locked = locked || call.Op == storagetest.Lock && err == nil
			return err
		}))
		close(paused)
	}()
	return pausedWriter{<-paused, func() error { close(resumed); return <-done }}
}

func swapTo(t *testing.T, old storage.Version, text string) func(vfs.FS) error {
	return func(fsys vfs.FS) error {
		_, err := storagetest.DirOn(fsys, swapRoot).SwapManifest(t.Context(), old, []byte(text))
		return err
	}
}

func diskWithManifest(t *testing.T, text string) (*storagetest.Disk, storage.Version) {
	disk := storagetest.NewDisk()
	if text == "" {
		return disk, ""
	}
	version, err := storagetest.DirOn(disk.Mount(nil), swapRoot).SwapManifest(t.Context(), "", []byte(text))
	storagetest.Must(t, err)
	return disk, version
}

// wantOneWinner takes the outcome of each swap by the text that it wrote.
func wantOneWinner(t *testing.T, when string, disk *storagetest.Disk, outcomes map[string]error) {
	t.Helper()
	data, err := disk.Mount(nil).ReadFile(swapManifest)
	storagetest.Must(t, err)
	for text, err := range outcomes {
		if (err == nil) != (text == string(data)) {
			t.Fatalf("%s: the manifest is %q, and the swaps returned %v", when, data, outcomes)
		}
	}
	wantRootNames(t, disk, "MANIFEST")
}

// wantRootNames ignores LOCK.
func wantRootNames(t *testing.T, disk *storagetest.Disk, want ...string) {
	t.Helper()
	names, err := disk.Mount(nil).ReadDirNames(swapRoot)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" })
	if err != nil || !slices.Equal(names, want) {
		t.Fatalf("the directory holds %q, want %q; error %v", names, want, err)
	}
}

// The first writer is paused at each of its steps, and LOCK is removed. The
// second runs to each of its own steps, or to its end, before the first resumes.
func TestRemovingTheLockLosesNoSwap(t *testing.T) {
	for _, base := range []string{"", "base"} {
		trials := 0
		for i, firstPaused := 0, true; firstPaused; i++ {
			for j, secondPaused := 0, true; secondPaused; j++ {
				disk, version := diskWithManifest(t, base)
				first := pauseWriter(disk, i, swapTo(t, version, "first"))
				storagetest.Must(t, disk.Mount(nil).Remove(swapLock))
				second := pauseWriter(disk, j, swapTo(t, version, "second"))
				outcomes := map[string]error{"first": first.resume(), "second": second.resume()}
				firstPaused, secondPaused = first.before != "", second.before != ""
				trials++

				when := fmt.Sprintf("paused before %q and %q", first.before, second.before)
				for _, err := range outcomes {
					if err != nil && !errors.Is(err, storage.ErrConflict) {
						t.Fatalf("%s: got %v, want a conflict", when, err)
					}
				}
				if outcomes["first"] != nil && outcomes["second"] != nil { // each fenced the other off
					outcomes["third"] = swapTo(t, version, "third")(disk.Mount(nil))
				}
				wantOneWinner(t, when, disk, outcomes)
			}
		}
		if trials < 100 {
			t.Errorf("only %d pairs of steps were tried", trials)
		}
	}
}

func TestASwapRemovesOnlyDeadWritersFiles(t *testing.T) {
	for step, paused := 0, true; paused; step++ {
		live, version := diskWithManifest(t, "base")
		writer := pauseWriter(live, step, swapTo(t, version, "killed"))
		disk := live.Clone()
		storagetest.Must(t, writer.resume())
		paused = writer.before != ""

		for _, name := range []string{"MANIFEST.00000000000000ab.tmp", "MANIFEST.backup.tmp"} {
			_, err := disk.Mount(nil).Create(filepath.Join(swapRoot, name))
			storagetest.Must(t, err)
		}
		_, version, err := storagetest.DirOn(disk.Mount(nil), swapRoot).ReadManifest(t.Context(), "")
		storagetest.Must(t, err)
		storagetest.Must(t, swapTo(t, version, "next")(disk.Mount(func(call *storagetest.Call) error {
			if call.Op == storagetest.List && call.Name != swapRoot {
				t.Errorf("a swap listed %s, whose cost grows with the store", call.Name)
			}
			return call.Do()
		})))
		wantRootNames(t, disk, "MANIFEST", "MANIFEST.backup.tmp")
	}
}

func TestAStaleManifestIsNotAMissingOne(t *testing.T) {
	disk, _ := diskWithManifest(t, "base")
	read := func(staleReads int) ([]byte, error) {
		data, _, err := storagetest.DirOn(disk.Mount(func(call *storagetest.Call) error {
			staleReads--
			if staleReads >= 0 {
				return syscall.ESTALE
			}
			return call.Do()
		}), swapRoot).ReadManifest(t.Context(), "")
		return data, err
	}
	if data, err := read(2); err != nil || string(data) != "base" {
		t.Errorf("replaced twice during the read: got %q, %v", data, err)
	}
	if _, err := read(1000); !errors.Is(err, syscall.ESTALE) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("always stale: got %v, want ESTALE alone", err)
	}
}
