package front

import (
	"io"
	"io/fs"
)

// Engine is an open Pebble database, of either version.
type Engine interface {
	// Get is Pebble's Get.
	Get(key []byte) ([]byte, io.Closer, error)
	// AsyncFlush is Pebble's AsyncFlush.
	AsyncFlush() (<-chan struct{}, error)
	// Close is Pebble's Close.
	Close() error

	// List returns the live tables. Until pin is closed, Pebble keeps the files
	// of all but the very newest. A table with a synthetic prefix or suffix is
	// an error that is errors.ErrUnsupported.
	List() (tables []Table, pin io.Closer, err error)
	// OpenTable opens a table's file, apart from Pebble's caches.
	OpenTable(path string) (TableReader, error)
	// Activity reads Pebble's metrics.
	Activity() Activity
}

// Table is a live table.
type Table struct {
	// Number names the file that backs the table.
	Number uint64
	// SizeBytes is the table's part of that file.
	SizeBytes uint64
	// Virtual is true if the file may hold keys beyond the table's bounds.
	Virtual bool
	// Remote is true if the file is not in the database's folder.
	Remote bool
	// Smallest and Largest bound the table's keys, both inclusive.
	Smallest, Largest []byte
}

// TableReader reads one table's file.
type TableReader interface {
	// Properties returns the file's [StampProperty], or "", and its number of sets and merges.
	Properties() (stamp string, entries uint64, err error)
	// Keys calls yield with the key of each set and merge, in order, until it
	// returns false. It starts at from, or at the first key if from is nil.
	Keys(from []byte, yield func(key []byte) bool) error
	// Close closes the file.
	Close() error
}

// Activity is what Pebble has done since it was opened, and what it is doing.
type Activity struct {
	// WrittenBytes is all that has gone to logs and tables.
	WrittenBytes uint64
	// LogBytes is the size of the batches that opening would replay.
	LogBytes uint64
	// Memtables is how many there are, the mutable one included.
	Memtables int64
	// MemtablesFull and L0Full each mean that a flush would block until
	// Pebble's background work has made room.
	MemtablesFull, L0Full bool
}

// Batch is a Pebble batch that is about to be committed.
type Batch interface {
	// AppendKeys appends the key of each set and merge.
	AppendKeys(dst [][]byte) ([][]byte, error)
}

// FS is the file system of a database. Its methods do what Pebble's do.
type FS interface {
	Open(path string) (File, error)
	Create(path string) (File, error)
	OpenDir(path string) (File, error)
	Stat(path string) (fs.FileInfo, error)
	Rename(from, to string) error
	Remove(path string) error
	LinkOrCopy(from, to string) error
	PathJoin(elements ...string) string
	PathBase(path string) string
}

// File is an open file or folder.
type File interface {
	io.ReadWriteCloser
	Sync() error
}

// Database is what a front must know of a database before it is opened.
type Database struct {
	// FS and Dir say where it is.
	FS  FS
	Dir string
	// Comparer orders its keys.
	Comparer Comparer

	// ReadOnly, NoLog and NoCompactions are Pebble's options ReadOnly,
	// DisableWAL and DisableAutomaticCompactions.
	ReadOnly, NoLog, NoCompactions bool
	// LogsElsewhere is true if Pebble may replay logs that [Front.NoteOpened] is not told of.
	LogsElsewhere bool

	// ErrNotFound, ErrClosed and ErrCancelledCompaction are Pebble's errors of those names.
	ErrNotFound, ErrClosed, ErrCancelledCompaction error
}
