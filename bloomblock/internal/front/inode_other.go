//go:build !(linux || openbsd || darwin || freebsd || netbsd)

package front

import "io/fs"

// inodeOf reports that this platform tells no inode and change time.
func inodeOf(fs.FileInfo) (inode, bool) { return inode{}, false }
