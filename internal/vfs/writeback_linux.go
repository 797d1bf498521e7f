package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBack spares the journal and the disk's cache where it can, which is several times
// as fast. A file system that lies over another, such as overlayfs, passes on only fsync.
func writeBack(f *os.File) {
	const writeAndWait = unix.SYNC_FILE_RANGE_WAIT_BEFORE | unix.SYNC_FILE_RANGE_WRITE | unix.SYNC_FILE_RANGE_WAIT_AFTER

	fd := int(f.Fd())
	var system unix.Statfs_t
	ownsPages := unix.Fstatfs(fd, &system) == nil && (system.Type == unix.EXT4_SUPER_MAGIC || system.Type == unix.XFS_SUPER_MAGIC)
	if !ownsPages || unix.SyncFileRange(fd, 0, 0, writeAndWait) != nil {
		_ = unix.Fsync(fd)
	}
}
