//go:build darwin || freebsd || netbsd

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
	return inode{number: stat.Ino, changed: time.Unix(stat.Ctimespec.Unix())}, true
}
