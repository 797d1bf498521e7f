package vfs

import "io"

// Direct reads an open file of the operating system with the system call alone. Among
// a thousand files, each wrapper on the way to that call is a miss in the processor's
// cache, and together they cost a fifth as much as the read.
//
// It is only a shortcut: it gives no errors, and leaves those to the file's own ReadAt.
// It must not be used once the file may have been closed. The zero value reads nothing.
type Direct struct {
	descriptor uintptr
	usable     bool
}

// DirectOf returns the shortcut that a file offers by a method named Direct, or the zero
// value. A wrapper passes it on only if it has nothing to do in a read that succeeds.
func DirectOf(file io.Closer) Direct {
	if offers, ok := file.(interface{ Direct() Direct }); ok {
		return offers.Direct()
	}
	return Direct{}
}

// Fill fills p from an offset, and reports whether it could.
func (d Direct) Fill(p []byte, offset int64) bool {
	return d.usable && fillDirectly(d.descriptor, p, offset)
}
