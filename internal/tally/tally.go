// Package tally counts events on paths so short that two cores sharing one
// counter's cache line would cost more than the work counted.
package tally

import (
	"sync/atomic"
	"unsafe"
)

const (
	stripeBits = 6
	lineBytes  = 64
	// A goroutine's stack is at least 2 KiB, so the bits above these differ
	// between goroutines.
	stackBits = 11
	// golden is 2^32 divided by the golden ratio. The top bits of a product with it
	// spread neighbouring numbers far apart.
	golden = 0x9e3779b1
)

// Counter is a sum spread over cache lines. The zero value is ready.
type Counter struct {
	stripes [1 << stripeBits]struct {
		_ [lineBytes - 8]byte
		n atomic.Uint64
	}
	_ [lineBytes - 8]byte
}

// Add adds n to a stripe chosen by the address of the caller's stack, which
// tends to keep each goroutine on a line of its own. Any choice is correct.
func (c *Counter) Add(n uint64) {
	var local byte
	stack := uint32(uintptr(unsafe.Pointer(&local)) >> stackBits)
	stripe := stack * golden >> (32 - stripeBits)
	c.stripes[stripe].n.Add(n)
}

// Load returns a sum that includes every Add that has returned.
func (c *Counter) Load() uint64 {
	var sum uint64
	for i := range c.stripes {
		sum += c.stripes[i].n.Load()
	}
	return sum
}
