package rig

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// Meter counts an engine's I/O, and can slow its reads down. The zero value is
// ready, and it is safe for concurrent use.
type Meter struct {
	opens, reads, bytes atomic.Uint64
	latency             atomic.Int64
}

// SetLatency makes each later read wait for d.
func (m *Meter) SetLatency(d time.Duration) { m.latency.Store(int64(d)) }

// Opened counts the opening of a file of records.
func (m *Meter) Opened() { m.opens.Add(1) }

// Read counts a read that is about to be made, and waits out the latency.
func (m *Meter) Read(ctx context.Context, sizeBytes int) error {
	m.reads.Add(1)
	m.bytes.Add(uint64(sizeBytes))
	if d := time.Duration(m.latency.Load()); d > 0 {
		return wait(ctx, d)
	}
	return nil
}

// wait returns after d, to within microseconds. A timer alone would not do: it
// fires up to a millisecond late, which turns 100 µs into 1.1 ms. So the last
// stretch is spent yielding, which still lets concurrent reads overlap.
func wait(ctx context.Context, d time.Duration) error {
	const timerSlack = 1500 * time.Microsecond
	began := time.Now()
	if d > timerSlack {
		select {
		case <-time.After(d - timerSlack):
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil && time.Since(began) < d {
		runtime.Gosched()
	}
	return ctx.Err()
}
