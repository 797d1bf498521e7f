package pebblev1

import (
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

// FrontOf lets tests start builds and saves.
func FrontOf(db *DB) *front.Front { return db.front }

// FileSystem lets tests use one interface for both versions of Pebble.
func FileSystem(files vfs.FS) front.FS { return fileSystem{files} }
