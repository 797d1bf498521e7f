// Package sst reads and checks the tables and databases of Pebble, RocksDB and
// LevelDB, and writes tables for Pebble, so that data can move between those
// engines and segments.
//
//   - [Identify] tells whether a path is theirs, and [ReadDir] lists a database's tables.
//   - [Check] says whether a table or a database is sound.
//   - [Inspect] describes its filters, and what a miss costs.
//   - [Replay] says whether other filters would pay.
//   - [Open] gives a table's records as a segment.Source.
//   - [Export] writes tables for DB.Ingest.
//
// Only Export writes anything. The others take no lock, so the database may be running.
//
// It reads Pebble's table formats 1 to 7, RocksDB's block-based formats 2 to 7,
// and LevelDB's format. No stored length is trusted.
package sst

import "github.com/skipstone/skipstone/internal/fault"

// Classes of error, shared by all of Skipstone's packages.
var (
	// ErrDamaged reports a file that is not an intact table.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion reports one of Skipstone's filters that is newer than this build.
	ErrNewerVersion = fault.ErrNewerVersion
	// ErrIO reports a failed read or write. Its cause stays visible to errors.Is.
	ErrIO = fault.ErrIO
	// ErrInvalid reports bad input. For a table whose format cannot be read, or
	// whose records a segment cannot hold, errors.ErrUnsupported matches too.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed reports a use after Close.
	ErrClosed = fault.ErrClosed
)
