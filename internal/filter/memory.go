package filter

import "unsafe"

// hugeBytes is the size from which a probe waits longer for the page tables
// than for its own line, unless pages are huge.
const hugeBytes = 4 << 20

// allocate returns n zero bytes for a filter's body.
func allocate(n int) []byte {
	b := make([]byte, n)
	if n >= hugeBytes {
		preferHugePages(b)
	}
	return b
}

// Allocate returns n zero bytes that start a cache line, in huge pages if they
// are many. They are on the Go heap, so they last while any reader has them.
func Allocate(n int) []byte {
	// The heap aligns whole lines already, but it does not promise to.
	wholeLines := (n + lineBytes - 1) &^ (lineBytes - 1)
	b := allocate(wholeLines)
	if bytesTo(lineBytes, b) == 0 {
		return b[:n]
	}

	b = allocate(n + lineBytes - 1)
	return b[bytesTo(lineBytes, b):][:n]
}

// bytesTo is the distance from b's start to a multiple of a power of two.
func bytesTo(multiple uintptr, b []byte) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % multiple)
}
