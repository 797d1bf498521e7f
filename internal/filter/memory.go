package filter

import "unsafe"

// hugeBytes is the size from which a probe waits longer for the page tables
// than for its own line, unless pages are huge.
const hugeBytes = 16 << 20

// allocate returns n zero bytes for a filter's body.
func allocate(n int) []byte {
	b := make([]byte, n)
	if n >= hugeBytes {
		preferHugePages(b)
	}
	return b
}

// allocateLines returns n zero bytes that start a cache line. The allocator's
// do already when n is a multiple of a line, but it does not promise so.
func allocateLines(n int) []byte {
	if b := allocate(n); bytesTo(lineBytes, b) == 0 {
		return b
	}
	b := allocate(n + lineBytes - 1)
	return b[bytesTo(lineBytes, b):][:n]
}

// bytesTo is the distance from b's start to a multiple of a power of two.
func bytesTo(multiple uintptr, b []byte) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % multiple)
}
