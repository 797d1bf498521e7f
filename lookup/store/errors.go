package store

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/storage"
)

// The classes of error that a store shares with the packages beneath it.
var (
	ErrDamaged      = fault.ErrDamaged      // stored bytes are wrong, or a live file is missing
	ErrNewerVersion = fault.ErrNewerVersion // a newer format than this build reads
	ErrIO           = fault.ErrIO           // a Storage call failed
	ErrInvalid      = fault.ErrInvalid      // a bad option, key or value
	ErrClosed       = fault.ErrClosed       // the Store or Batch is finished
)

var (
	// ErrNoStore means that the storage has no manifest.
	ErrNoStore = manifest.ErrNoStore

	// ErrCommitUnknown means that a commit may or may not have taken effect,
	// and may yet. Its files are kept. Any other error from a commit means
	// that it did not take effect and never will.
	ErrCommitUnknown = manifest.ErrCommitUnknown

	// ErrConflict means that another writer changed what an operation relied
	// on. The operation changed nothing, and can be run again from its start.
	ErrConflict = storage.ErrConflict

	// ErrUnchanged is how a Storage says that the manifest is as last read.
	ErrUnchanged = storage.ErrUnchanged

	// ErrSnapshotExpired means that a snapshot or cursor needs a segment that
	// has since left the store and been removed by Clean.
	ErrSnapshotExpired = fault.ErrExpired
)

// DuplicateError reports a key written twice to a batch whose policy is
// Reject. It matches ErrInvalid.
type DuplicateError struct {
	Key []byte
}

func (e *DuplicateError) Error() string { return fmt.Sprintf("duplicate key %.200q", e.Key) }

// Unwrap returns ErrInvalid.
func (e *DuplicateError) Unwrap() error { return ErrInvalid }
