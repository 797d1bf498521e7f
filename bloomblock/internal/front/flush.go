package front

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// stallPoll is how often a flush that would block looks again.
const stallPoll = 5 * time.Millisecond

// flush moves every earlier write into tables. Pebble's own Flush panics if it
// cannot start a new log, and never returns if it cannot write a table. A
// program that did not ask for this flush must suffer neither from a full disk.
func (f *Front) flush(ctx context.Context) error {
	select {
	case <-f.events.failed: // from before this flush
	default:
	}
	if err := f.checkWritable(); err != nil {
		return fmt.Errorf("cannot flush: %w", err)
	}
	if err := f.waitForRoom(ctx); err != nil {
		return err
	}

	flushed, err := f.engine.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
		return nil
	case err := <-f.events.failed:
		return fmt.Errorf("while flushing: %w", err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitForRoom waits until Pebble can start a memtable without blocking.
func (f *Front) waitForRoom(ctx context.Context) error {
	for {
		activity := f.engine.Activity()
		if activity.L0Full && f.db.NoCompactions {
			return errors.New("cannot flush: L0 is full, and automatic compactions are disabled")
		}
		if !activity.L0Full && !activity.MemtablesFull {
			return nil
		}
		select {
		case <-time.After(stallPoll):
		case err := <-f.events.failed:
			return fmt.Errorf("while waiting to flush: %w", err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkWritable makes and removes a small file in the database's folder.
func (f *Front) checkWritable() error {
	const blockBytes = 4 << 10
	path := f.db.FS.PathJoin(f.db.Dir, trialName)
	err := f.writeFile(path, func(file File) error {
		_, err := file.Write(make([]byte, blockBytes))
		return err
	})
	if err != nil {
		return err
	}
	return f.db.FS.Remove(path)
}
