package store

import "github.com/skipstone/skipstone/internal/vfs"

// DirOn is Dir on another file system.
func DirOn(fsys vfs.FS, path string) Storage { return dirOn(fsys, path) }
