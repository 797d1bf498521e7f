package routing

import (
	"sync"
	"unsafe"
)

// A pool keeps buffers from one commit for the next. Fresh memory costs about
// as much in page faults as the work that is done in it.
type pool[T any] struct{ sync.Pool }

var (
	byteBuffers    pool[byte]
	builderBuffers pool[entry]
	batchBuffers   pool[entry]
)

// get returns an empty buffer, which may have no capacity.
func (p *pool[T]) get() []T {
	if buffer, ok := p.Get().(*[]T); ok {
		return (*buffer)[:0]
	}
	return nil
}

func (p *pool[T]) put(buffer []T) {
	const maxPooledBytes = 16 << 20
	if cap(buffer) > 0 && uintptr(cap(buffer))*unsafe.Sizeof(buffer[0]) <= maxPooledBytes {
		p.Put(&buffer)
	}
}
