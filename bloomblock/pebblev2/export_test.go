package pebblev2

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

// FrontOf lets tests start builds and saves.
func FrontOf(db *DB) *front.Front { return db.front }

// FileSystem lets tests use one interface for both versions of Pebble.
func FileSystem(files vfs.FS) front.FS { return fileSystem{files} }
