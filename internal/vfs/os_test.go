package vfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const lockVariable = "SKIPSTONE_TEST_HOLD_LOCK"

func TestALockExcludesOthersAndDiesWithItsProcess(t *testing.T) {
	if path := os.Getenv(lockVariable); path != "" {
		lock, err := OS.Lock(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = lock.Close() }()
		fmt.Println("locked")
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}

	path := filepath.Join(t.TempDir(), "LOCK")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), lockVariable+"="+path)
	_, stdinErr := child.StdinPipe()
	stdout, stdoutErr := child.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, child.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "locked\n" {
		t.Fatalf("the child said %q, %v", line, err)
	}

	impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := OS.Lock(impatient, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("locking a held lock: got %v", err)
	}

	// Neither the dead child nor the wait that was given up keeps the lock.
	_ = child.Process.Kill()
	_ = child.Wait()
	patient, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 2 {
		lock, err := OS.Lock(patient, path)
		if err == nil {
			err = lock.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// On Windows, this depends on how the file was opened.
func TestAReaderDoesNotKeepAFileFromBeingRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := OS.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := OS.Remove(path); err != nil {
		t.Error(err)
	}
	got := make([]byte, 1)
	if _, err := f.ReadAt(got, 0); errors.Join(err, f.Close()) != nil || string(got) != "x" {
		t.Errorf("read %q, %v", got, err)
	}
	if _, err := OS.Open(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("opening it again: got %v", err)
	}
}
