//go:build darwin || freebsd || netbsd

package dataset

import (
	"io/fs"
	"syscall"
	"time"
)

func changeOf(info fs.FileInfo) (changed time.Time, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return time.Unix(stat.Ctimespec.Unix()), stat.Ino
}
