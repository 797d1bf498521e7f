//go:build !(linux || openbsd || dragonfly || solaris || darwin || freebsd || netbsd)

package dataset

import (
	"io/fs"
	"time"
)

func changeOf(info fs.FileInfo) (changed time.Time, inode uint64) { return info.ModTime(), 0 }
