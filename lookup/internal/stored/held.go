package stored

import (
	"context"
	"sync"

	"github.com/skipstone/skipstone/segment"
)

// Held is a file for many small reads. It is opened at the first, and is a
// PerRead again once it has been released.
type Held struct {
	PerRead

	mu       sync.RWMutex
	file     segment.File
	released bool
}

// ReadAt fills p from an offset, and keeps the file open until Release.
func (h *Held) ReadAt(ctx context.Context, p []byte, offset int64) error {
	for {
		h.mu.RLock()
		if h.file != nil {
			defer h.mu.RUnlock()
			return h.file.ReadAt(ctx, p, offset)
		}
		released := h.released
		h.mu.RUnlock()
		if released {
			return h.PerRead.ReadAt(ctx, p, offset)
		}
		file, err := h.Open(ctx, h.Name)
		if err != nil {
			return err
		}
		h.keep(file)
	}
}

func (h *Held) keep(file segment.File) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.file == nil && !h.released {
		h.file = file
	} else {
		_ = file.Close()
	}
}

// Release closes the file, once the reads that are under way have ended.
func (h *Held) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	if h.file != nil {
		_ = h.file.Close()
		h.file = nil
	}
}
