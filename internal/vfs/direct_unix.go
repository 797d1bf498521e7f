//go:build unix

package vfs

import "golang.org/x/sys/unix"

func (r osReader) Direct() Direct { return Direct{descriptor: r.Fd(), usable: true} }

func fillDirectly(descriptor uintptr, p []byte, offset int64) bool {
	n, err := unix.Pread(int(descriptor), p, offset)
	return err == nil && n == len(p)
}
