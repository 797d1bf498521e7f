package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"
)

const (
	minLockPause = 200 * time.Microsecond
	maxLockPause = 20 * time.Millisecond
	// longLockWait is far longer than a running writer holds a lock.
	longLockWait = 3 * time.Second
)

type loggerKey struct{}

// WithLogger returns a context under which a long wait in Lock is logged.
func WithLogger(ctx context.Context, logger *slog.Logger) context.Context {
	return context.WithValue(ctx, loggerKey{}, logger)
}

// Lock polls, because a blocking system call cannot be cancelled: it would keep
// a thread and a descriptor for as long as the holder kept the lock. Each try
// opens the file anew, so a wait also ends when the file is removed.
func (osFS) Lock(ctx context.Context, path string) (io.Closer, error) {
	logger, _ := ctx.Value(loggerKey{}).(*slog.Logger)
	start := time.Now()
	warnAfter := longLockWait
	for {
		lock, err := lockIfFree(path)
		if !errors.Is(err, errLockHeld) {
			return lock, err
		}

		waited := time.Since(start)
		if logger != nil && waited >= warnAfter {
			logger.WarnContext(ctx, "waiting for another writer to release the lock: if it is stopped, resume it or end it",
				"file", path, "waited", waited.Round(time.Second))
			warnAfter *= 4
		}

		// The pause grows with the wait, and is jittered so that waiters take turns.
		pause := min(max(waited/16, minLockPause), maxLockPause)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for another writer to release %s: %w", path, ctx.Err())
		}
	}
}

var errLockHeld = errors.New("another holds the lock")

// lockIfFree takes the lock, or fails at once with errLockHeld.
func lockIfFree(path string) (io.Closer, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := tryLock(f); err != nil {
		_ = f.Close()
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return heldLock{f}, nil
}

type heldLock struct{ file *os.File }

// Close unlocks first, because a child process that has been forked but not
// yet replaced shares the descriptor and would prolong the lock.
func (l heldLock) Close() error {
	unlockErr := unlock(l.file)
	return errors.Join(unlockErr, l.file.Close())
}
