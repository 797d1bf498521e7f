//go:build linux || openbsd || dragonfly || solaris

package vfs

import (
	"io/fs"
	"syscall"
	"time"
)

func statusOf(info fs.FileInfo) Status {
	system := info.Sys().(*syscall.Stat_t)
	status := portableStatus(info)
	status.Changed = time.Unix(system.Ctim.Unix())
	status.Device = uint64(system.Dev) //nolint:unconvert // its type depends on the platform
	status.Inode = system.Ino
	return status
}
