package fronttest

import (
	"io"
	"sync"
	"sync/atomic"
)

// Action is a class of I/O call.
type Action int

// The classes.
const (
	// Reading is any call that changes nothing.
	Reading Action = iota
	// Writing is any call that changes a file or a folder, or syncs one.
	Writing
	// Scanning is the filter reading the start of a table, where its keys are.
	Scanning
)

// Hook runs before an I/O call, and fails the call by returning an error.
type Hook func(action Action, path string) error

// Watch sees the I/O of a disk's databases. The zero value is ready.
type Watch struct {
	hook atomic.Pointer[Hook]
	// scans and scannedBytes count the filter's own reads of tables.
	scans, scannedBytes atomic.Uint64
}

// Before must be called before each I/O call, which fails with its error.
func (w *Watch) Before(action Action, path string) error {
	if hook := w.hook.Load(); hook != nil {
		return (*hook)(action, path)
	}
	return nil
}

// ReadTable must make each read of a table that the filter has opened itself.
func (w *Watch) ReadTable(path string, file io.ReaderAt, dst []byte, offset int64) (int, error) {
	if offset == 0 {
		w.scans.Add(1)
		if err := w.Before(Scanning, path); err != nil {
			return 0, err
		}
	}
	n, err := file.ReadAt(dst, offset)
	w.scannedBytes.Add(uint64(n))
	return n, err
}

func (w *Watch) set(hook Hook) { w.hook.Store(&hook) }
func (w *Watch) clear()        { w.hook.Store(nil) }

// trap holds up the first call that it matches.
type trap struct {
	reached  chan struct{}
	released chan struct{}
	release  func()
}

func (w *Watch) trap(matches func(action Action, path string) bool) *trap {
	t := &trap{reached: make(chan struct{}), released: make(chan struct{})}
	t.release = sync.OnceFunc(func() { close(t.released) })
	var sprung atomic.Bool
	w.set(func(action Action, path string) error {
		if !matches(action, path) {
			return nil
		}
		if first := !sprung.Swap(true); first {
			close(t.reached)
			<-t.released
		}
		return nil
	})
	return t
}

func isScan(action Action, _ string) bool { return action == Scanning }
