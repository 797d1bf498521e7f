package vfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// statIn spares the system the walk to the folder, which is half the time of a stat.
func statIn(dir *os.File, name string) (Status, error) {
	var system unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), name, &system, 0)
	if err != nil || system.Mode&unix.S_IFMT != unix.S_IFREG {
		return stat(filepath.Join(dir.Name(), name))
	}
	return Status{
		Mode:      fs.FileMode(system.Mode).Perm(),
		SizeBytes: system.Size,
		Modified:  time.Unix(system.Mtim.Unix()),
		Changed:   time.Unix(system.Ctim.Unix()),
		Device:    uint64(system.Dev), //nolint:unconvert // its type depends on the platform
		Inode:     system.Ino,
	}, nil
}
