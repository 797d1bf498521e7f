package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/store"
)

// commitKey commits a key as its own value.
func commitKey(ctx context.Context, s *store.Store, key string) error {
	batch := s.NewBatch(ctx)
	if err := batch.Set([]byte(key), []byte(key)); err != nil {
		return err
	}
	_, err := batch.Commit(ctx)
	return err
}

func wantKeys(t *testing.T, s *store.Store, keys ...string) {
	t.Helper()
	for _, key := range keys {
		if value, _, err := s.Get(t.Context(), []byte(key)); err != nil || string(value) != key {
			t.Errorf("get %q: %q, %v", key, value, err)
		}
	}
}

func openDirStore(t *testing.T, fsys vfs.FS, root string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), storagetest.DirOn(fsys, root), store.Options{Create: true})
	storagetest.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// writerProcess is the present test run again, with a directory and a role.
type writerProcess struct {
	stdin io.Closer
	lines *bufio.Scanner
	cmd   *exec.Cmd
}

const writerRootVariable, writerRoleVariable = "SKIPSTONE_TEST_WRITER_ROOT", "SKIPSTONE_TEST_WRITER_ROLE"

func startWriterProcess(t *testing.T, root, role string) writerProcess {
	if runtime.GOOS == "windows" {
		t.Skip("skipped: Windows does not remove a file that is locked")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), writerRootVariable+"="+root, writerRoleVariable+"="+role)
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	storagetest.Must(t, errors.Join(stdinErr, stdoutErr, cmd.Start()))
	return writerProcess{stdin, bufio.NewScanner(stdout), cmd}
}

// finish closes the process's input, and returns the keys that it committed.
func (p writerProcess) finish(t *testing.T) (keys []string) {
	t.Helper()
	_ = p.stdin.Close()
	var other []string
	for p.lines.Scan() {
		if key, ok := strings.CutPrefix(p.lines.Text(), "committed "); ok {
			keys = append(keys, key)
		} else {
			other = append(other, p.lines.Text())
		}
	}
	if err := p.cmd.Wait(); err != nil {
		t.Errorf("a writer failed: %v: %q", err, other)
	}
	return keys
}

// pausingFS stops in its first swap, before the call that is named, until its
// process's input is closed.
type pausingFS struct {
	vfs.FS
	before string
}

func (p *pausingFS) pause(call, path string) {
	if strings.Contains(filepath.Base(path), "MANIFEST") && call == p.before {
		p.before = ""
		fmt.Println("paused")
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

func (p *pausingFS) Create(path string) (vfs.Writer, error) {
	p.pause("create", path)
	return p.FS.Create(path)
}

func (p *pausingFS) Rename(oldPath, newPath string) error {
	p.pause("rename", newPath)
	return p.FS.Rename(oldPath, newPath)
}

func TestAPausedProcessWhoseLockIsRemovedLosesNoCommit(t *testing.T) {
	if root := os.Getenv(writerRootVariable); root != "" {
		s := openDirStore(t, &pausingFS{vfs.OS, os.Getenv(writerRoleVariable)}, root)
		storagetest.Must(t, commitKey(t.Context(), s, "paused"))
		return
	}
	for _, before := range []string{"create", "rename"} {
		root := t.TempDir()
		s := openDirStore(t, vfs.OS, root)
		storagetest.Must(t, commitKey(t.Context(), s, "base"))
		child := startWriterProcess(t, root, before)
		child.lines.Scan()
		if child.lines.Text() != "paused" {
			t.Fatalf("the child said %q", child.lines.Text())
		}
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := store.Dir(root).SwapManifest(impatient, "", nil)
		cancel()
		storagetest.WantError(t, "a swap while the lock is held", err, context.DeadlineExceeded)

		storagetest.Must(t, os.Remove(filepath.Join(root, "LOCK")))
		storagetest.Must(t, commitKey(t.Context(), s, "overtaking"))
		child.finish(t)
		wantKeys(t, openDirStore(t, vfs.OS, root), "base", "overtaking", "paused")
	}
}

func TestACommitThatWaitsLongWarnsTheStoresLogger(t *testing.T) {
	root := t.TempDir()
	lock, err := vfs.OS.Lock(t.Context(), filepath.Join(root, "LOCK"))
	storagetest.Must(t, err)
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s, err := store.Open(t.Context(), store.Dir(root), store.Options{Create: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		storagetest.Must(t, err)
		time.AfterFunc(5*time.Second, func() { _ = lock.Close() })
		storagetest.Must(t, errors.Join(commitKey(t.Context(), s, "patient"), s.Close()))
		if got := log.String(); strings.Count(got, "waiting for another writer") != 1 || !strings.Contains(got, "LOCK") {
			t.Errorf("the log holds %q, want one warning that names the lock", got)
		}
	})
}

func TestProcessesCommitWhileTheLockKeepsBeingRemoved(t *testing.T) {
	const writers, commits = 3, 25
	if root := os.Getenv(writerRootVariable); root != "" {
		s := openDirStore(t, vfs.OS, root)
		for i := range commits {
			key := fmt.Sprint(os.Getenv(writerRoleVariable), "-", i)
			if err := commitKey(t.Context(), s, key); err == nil {
				fmt.Println("committed", key)
			} else if !errors.Is(err, store.ErrCommitUnknown) {
				t.Fatal(err)
			}
		}
		return
	}
	root := t.TempDir()
	storagetest.Must(t, commitKey(t.Context(), openDirStore(t, vfs.OS, root), "base"))
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Microsecond) {
			_ = os.Remove(filepath.Join(root, "LOCK"))
		}
	}()
	var children []writerProcess
	for i := range writers {
		children = append(children, startWriterProcess(t, root, fmt.Sprint(i)))
	}
	var acknowledged []string
	for _, child := range children {
		acknowledged = append(acknowledged, child.finish(t)...)
	}
	if len(acknowledged) < writers*commits/2 {
		t.Errorf("only %d of %d commits were acknowledged", len(acknowledged), writers*commits)
	}
	wantKeys(t, openDirStore(t, vfs.OS, root), acknowledged...)
	if left, err := filepath.Glob(filepath.Join(root, "*.tmp")); err != nil || len(left) > 0 {
		t.Errorf("temporary files are left: %q, %v", left, err)
	}
}

// staleDisk answers as NFS does for a file that another machine has removed.
func staleDisk(disk *storagetest.Disk) vfs.FS {
	return disk.Mount(func(call *storagetest.Call) error {
		if call.Op == storagetest.Read {
			if _, err := disk.Mount(nil).Open(call.Name); err != nil {
				return &fs.PathError{Op: "read", Path: call.Name, Err: syscall.ESTALE}
			}
		}
		return call.Do()
	})
}

func TestAStaleSegmentMovesAReaderOn(t *testing.T) {
	ctx, disk := t.Context(), storagetest.NewDisk()
	writer, err := store.Open(ctx, storagetest.DirOn(disk.Mount(nil), "store"), store.Options{Create: true})
	storagetest.Must(t, err)
	defer func() { _ = writer.Close() }()
	for _, key := range []string{"a", "b"} {
		storagetest.Must(t, commitKey(ctx, writer, key))
	}
	reader, err := store.Open(ctx, storagetest.DirOn(staleDisk(disk), "store"), store.Options{CacheBytes: -1})
	storagetest.Must(t, err)
	defer func() { _ = reader.Close() }()
	wantKeys(t, reader, "a", "b") // and now holds both files open

	_, err = writer.Compact(ctx, store.CompactOptions{})
	storagetest.Must(t, err)
	_, err = writer.Clean(ctx, store.CleanOptions{Grace: -1})
	storagetest.Must(t, err)
	wantKeys(t, reader, "a", "b")
	if got, want := reader.Generation(), writer.Generation(); got != want {
		t.Errorf("the reader is at generation %d, want %d", got, want)
	}
}
