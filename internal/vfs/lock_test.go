package vfs

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func heldLockFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "LOCK")
	lock, err := OS.Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lock.Close() })
	return path
}

func TestWaitsThatTimeOutLeaveNothing(t *testing.T) {
	path := heldLockFile(t)
	count := func() (goroutines, descriptors int) {
		open, _ := os.ReadDir("/dev/fd") // none where the system has no such list
		return runtime.NumGoroutine(), len(open)
	}
	goroutines, descriptors := count()
	for range 251 {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Microsecond)
		_, err := OS.Lock(ctx, path)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), path) {
			t.Fatalf("got %v, want a time-out that names the lock", err)
		}
	}
	// The goroutines of the last few contexts' timers may not have ended yet.
	if g, d := count(); g > goroutines+5 || d > descriptors {
		t.Errorf("goroutines went from %d to %d, and descriptors from %d to %d", goroutines, g, descriptors, d)
	}
}

func TestALongWaitSaysWhatItWaitsFor(t *testing.T) {
	path := heldLockFile(t)
	synctest.Test(t, func(t *testing.T) {
		for wait, want := range map[time.Duration]int{time.Second: 0, 4 * time.Second: 1, 15 * time.Second: 2} {
			var log strings.Builder
			ctx, cancel := context.WithTimeout(WithLogger(t.Context(), slog.New(slog.NewTextHandler(&log, nil))), wait)
			_, err := OS.Lock(ctx, path)
			cancel()
			if got := strings.Count(log.String(), "LOCK"); got != want || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("after %v: error %v and %d warnings, want %d:\n%s", wait, err, got, want, &log)
			}
		}
	})
}

func TestAWaitEndsWhenTheFileIsRemoved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("skipped: Windows does not remove a file that is locked")
	}
	path := heldLockFile(t)
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(time.Second, func() { _ = os.Remove(path) })
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		lock, err := OS.Lock(ctx, path)
		if err != nil {
			t.Fatal(err)
		}
		_ = lock.Close()
	})
}
