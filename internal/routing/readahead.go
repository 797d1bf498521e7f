package routing

import "context"

const (
	// handoverEntries is how many entries pass from one core to the other at once.
	handoverEntries = 16 << 10
	handoverBuffers = 4
)

// A readAhead runs a source on another goroutine, so that one core decodes and
// merges while the other encodes. Buffers go round: from free to the goroutine,
// through full to the caller, and back to free at the caller's next call.
type readAhead struct {
	free, full chan []entry
	held       []entry // the buffer that the caller has
	err        error   // why the goroutine ended; set before full is closed
	cancel     context.CancelFunc
}

// startReadAhead starts to read from next, which must heed ctx. The caller must
// call stop, which calls cancel to end ctx.
func startReadAhead(ctx context.Context, cancel context.CancelFunc, next nextBatch) *readAhead {
	r := &readAhead{
		free:   make(chan []entry, handoverBuffers),
		full:   make(chan []entry, handoverBuffers),
		cancel: cancel,
	}
	for range handoverBuffers {
		r.free <- batchBuffers.get()
	}
	go func() {
		defer close(r.full)
		r.err = r.fill(ctx, next)
	}()
	return r
}

// fill fills buffers until the entries end, a read fails or ctx ends.
func (r *readAhead) fill(ctx context.Context, next nextBatch) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case buffer := <-r.free:
			batch, err := gather(buffer[:0], next, handoverEntries)
			if err != nil || len(batch) == 0 {
				return err
			}
			r.full <- batch
		}
	}
}

func (r *readAhead) next() ([]entry, error) {
	if r.held != nil {
		r.free <- r.held
	}
	batch, open := <-r.full
	r.held = batch
	if !open {
		return nil, r.err
	}
	return batch, nil
}

// stop ends the goroutine, waits for it, and returns the buffers to their pool.
func (r *readAhead) stop() {
	r.cancel()
	for batch := range r.full {
		batchBuffers.put(batch)
	}
	for len(r.free) > 0 {
		batchBuffers.put(<-r.free)
	}
}
