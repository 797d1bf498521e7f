// Package verify checks the tables and databases of LevelDB, RocksDB and Pebble.
//
// It keeps to one rule. A fault needs proof, such as a checksum that fails. A
// report with nothing in it needs every check that the engine itself makes when
// it opens the database. Whatever is not understood is an omission, with its reason.
package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Report is what a check found. The target is sound if both lists are empty.
type Report struct {
	// These count the files that were checked.
	Tables, BlobFiles int
	SizeBytes         int64
	// Faults in a manifest, or between it and a file, are of segment.PartSummary.
	Faults     []segment.Fault
	NotChecked []lsm.Omission
}

func (r *Report) add(f findings) {
	r.Faults = append(r.Faults, f.faults...)
	r.NotChecked = append(r.NotChecked, f.notChecked...)
}

// findings are what the check of one file found.
type findings struct {
	path       string
	faults     []segment.Fault
	notChecked []lsm.Omission
	// err is why the check could not be finished. It is never damage.
	err error
}

// note records an error, if there is one: damage as a fault, and any other as the end of the check.
func (f *findings) note(part segment.Part, err error) {
	switch {
	case errors.Is(err, fault.ErrDamaged), errors.Is(err, fault.ErrNewerVersion):
		f.faults = append(f.faults, segment.Fault{Part: part, File: f.path, Err: err})
	case f.err == nil:
		f.err = err
	}
}

func (f *findings) omit(format string, args ...any) {
	f.notChecked = append(f.notChecked, lsm.Omission{File: f.path, Reason: fmt.Sprintf(format, args...)})
}

// clean reports whether the check has so far met no fault and no error.
func (f *findings) clean() bool { return len(f.faults) == 0 && f.err == nil }

// reasonOf words an error without the path that it starts with.
func reasonOf(path string, err error) string {
	return strings.TrimLeft(strings.TrimPrefix(err.Error(), path), ": ")
}

func errWrongSize(path string, sizeBytes, listedBytes int64) error {
	return fault.Damaged(path, fault.NoOffset, "the file has %d bytes, and the manifest says %d", sizeBytes, listedBytes)
}
