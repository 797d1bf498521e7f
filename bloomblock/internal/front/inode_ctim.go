//go:build linux || openbsd

package front

import (
	"io/fs"
	"syscall"
	"time"
)

// inodeOf returns a file's inode, if its file system tells.
func inodeOf(info fs.FileInfo) (inode, bool) {
	stat, isLocal := info.Sys().(*syscall.Stat_t)
	if !isLocal {
		return inode{}, false
	}
	return inode{number: stat.Ino, changed: time.Unix(stat.Ctim.Unix())}, true
}
