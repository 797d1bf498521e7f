//go:build !(linux || openbsd || dragonfly || solaris || darwin || freebsd || netbsd || windows)

package vfs

import "io/fs"

func statusOf(info fs.FileInfo) Status { return portableStatus(info) }
