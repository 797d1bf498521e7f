package front

import (
	"bytes"
	"sync"
	"sync/atomic"
)

const (
	// maxEarlyBytes bounds the early keys, each with its slice's header.
	maxEarlyBytes    = 16 << 20
	sliceHeaderBytes = 24
)

// opening is all that the first scan must read: the tables as Pebble opened
// them, and the keys written since. With those it need not flush, and wait while
// compactions replace the tables that the saved filter knows.
//
// A write is noted before the guard hears of it, and a scan takes the opening
// after the guard has begun to send writes to its filter. So each write is in
// one of the two.
type opening struct {
	held atomic.Bool // listing is not nil; it spares later writes the mutex

	mu        sync.Mutex
	listing   *listing
	early     [][]byte
	sizeBytes int
}

// hold starts from a listing that has every key of the database.
func (o *opening) hold(l *listing) {
	o.listing = l
	o.held.Store(true)
}

// note keeps the keys of a write. If they are too many, it discards the opening.
func (o *opening) note(keys [][]byte) {
	if !o.held.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		o.sizeBytes += len(key) + sliceHeaderBytes
	}
	if o.listing == nil || o.sizeBytes > maxEarlyBytes {
		l, _ := o.takeLocked()
		l.close()
		return
	}
	for _, key := range keys {
		o.early = append(o.early, bytes.Clone(key))
	}
}

// take returns the opening to its first caller, and a nil listing to any other.
func (o *opening) take() (l *listing, early [][]byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.takeLocked()
}

func (o *opening) takeLocked() (l *listing, early [][]byte) {
	l, early = o.listing, o.early
	o.listing = nil
	o.early = nil
	o.held.Store(false)
	return l, early
}

// discard has the first scan flush and list, as any other does.
func (o *opening) discard() {
	l, _ := o.take()
	l.close()
}
