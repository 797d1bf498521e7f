//go:build unix && !aix && !linux

package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBack avoids File.Sync, which on macOS also flushes the disk's cache.
func writeBack(f *os.File) { _ = unix.Fsync(int(f.Fd())) }
