// Package sst reads, checks and writes Pebble's tables, the .sst files, so that
// data can move between a Pebble database and segments.
//
// [Open] gives a [Table], which describes itself and its filter and yields its
// records as a segment.Source. [Verify] checks a table, [ReadDir] lists those
// of a database without opening or locking it, and [Export] writes tables for
// DB.Ingest. Only Export writes anything.
//
// It reads Pebble's table formats 1 to 7 and RocksDB's format 2. Pebble's
// parser trusts its input, so each block's place, checksum and lengths are
// checked before Pebble sees it, and a panic in Pebble becomes ErrDamaged.
package sst

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/skipstone/skipstone/internal/fault"
)

// Classes of error, shared by all of this module's packages.
var (
	// ErrDamaged reports a file that is not an intact table.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion reports one of this module's filters that is newer than this build.
	ErrNewerVersion = fault.ErrNewerVersion
	// ErrIO reports a failed read or write. Its cause stays visible to errors.Is.
	ErrIO = fault.ErrIO
	// ErrInvalid reports bad input. For a table whose format cannot be read, or
	// whose records a segment cannot hold, errors.ErrUnsupported matches too.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed reports a use after Close.
	ErrClosed = fault.ErrClosed
)

func unsupported(path, format string, args ...any) error {
	return fault.Invalid("%s: %w: %s", path, errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// guarded runs Pebble's parser on the file at path. That follows stored
// offsets with unsafe pointers, so a memory fault is caught like a panic.
func guarded(path string, offset int64, parse func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fault.Damaged(path, offset, "Pebble cannot parse the table: %.200s", fmt.Sprint(r))
		}
	}()
	if err = parse(); err == nil {
		return nil
	}
	if placed, ok := errors.AsType[*fault.Error](err); ok {
		return placed
	}
	if errors.Is(err, ErrInvalid) || errors.Is(err, ErrClosed) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Damaged(path, offset, "%.200s", err.Error())
}
