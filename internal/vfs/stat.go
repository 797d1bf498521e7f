package vfs

import (
	"io/fs"
	"os"
	"time"
)

// Status is what the system says of a file, with what fs.FileInfo leaves out.
type Status struct {
	Mode      fs.FileMode
	SizeBytes int64
	Modified  time.Time
	// Changed moves with every write and rename, and no ordinary tool restores it.
	// Where the system has no such time, it is Modified.
	Changed time.Time
	// Device and Inode identify the file while it exists. They are 0 if unknown.
	Device, Inode uint64
}

// Stat describes what a path leads to.
func Stat(path string) (Status, error) { return stat(path) }

// StatIn describes what a name in an open folder leads to.
func StatIn(dir *os.File, name string) (Status, error) { return statIn(dir, name) }

// StatFile describes an open file.
func StatFile(f *os.File) (Status, error) { return statFile(f) }

// portableStatus has all that every system tells.
func portableStatus(info fs.FileInfo) Status {
	return Status{Mode: info.Mode(), SizeBytes: info.Size(), Modified: info.ModTime(), Changed: info.ModTime()}
}
