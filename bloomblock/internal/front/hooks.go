package front

import (
	"errors"
	"io"
	"strings"
	"sync"
)

// events is what Pebble has told the front through its file system and its
// event listener. None of it decides whether the filter holds a key, but for
// the logs of a read-only database, and the last tables before closing.
type events struct {
	// failed holds the latest of Pebble's background errors that nobody has read.
	failed chan error

	mu    sync.Mutex
	locks []io.Closer
	logs  []string // those that a read-only opening replayed

	// These are values of committedKeys: when the mutable memtable was made, when
	// the last of those that are being flushed was sealed, and the last that were.
	sealedKeys, flushingKeys, flushedKeys uint64

	closing   bool
	compacted []Table // made since closing began
}

// HoldLock takes over a lock that Pebble has taken on the folder, and returns
// what Pebble may close in its place. The folder is then still locked while the
// filter is saved, after Pebble has closed.
func (f *Front) HoldLock(lock io.Closer) io.Closer {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	f.events.locks = append(f.events.locks, lock)
	return io.NopCloser(nil)
}

func (f *Front) releaseLocks() error {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	var err error
	for _, lock := range f.events.locks {
		err = errors.Join(err, lock.Close())
	}
	f.events.locks = nil
	return err
}

// NoteOpened must be told of each file that Pebble opens to read.
func (f *Front) NoteOpened(path string) {
	if !f.db.ReadOnly || !strings.HasSuffix(path, logSuffix) {
		return
	}
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	f.events.logs = append(f.events.logs, path)
}

// NoteNewLog is for Pebble's event WALCreated, which comes with a new memtable.
func (f *Front) NoteNewLog() {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	f.events.sealedKeys = f.committedKeys.Load()
}

// NoteFlushBegin is for Pebble's event FlushBegin.
func (f *Front) NoteFlushBegin() {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	if f.db.NoLog {
		f.events.sealedKeys = f.committedKeys.Load() // the nearest event to a new memtable
	}
	f.events.flushingKeys = f.events.sealedKeys
}

// NoteFlushEnd is for Pebble's event FlushEnd.
func (f *Front) NoteFlushEnd() {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	f.events.flushedKeys = f.events.flushingKeys
}

// unflushedKeys returns about how many covered keys the memtables hold.
func (f *Front) unflushedKeys() uint64 {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	return f.committedKeys.Load() - f.events.flushedKeys
}

// NoteCompacted must be told of each table that a successful compaction has made live.
func (f *Front) NoteCompacted(number uint64) {
	f.events.mu.Lock()
	defer f.events.mu.Unlock()
	if f.events.closing {
		f.events.compacted = append(f.events.compacted, Table{Number: number})
	}
}

// NoteBackgroundError is for Pebble's event BackgroundError.
func (f *Front) NoteBackgroundError(err error) {
	if errors.Is(err, f.db.ErrCancelledCompaction) {
		return // an ingestion has cancelled a compaction or a flush, and Pebble starts it again
	}
	select {
	case f.events.failed <- err:
	default:
	}
}
