package sst

import (
	"context"
	"os"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// CheckOptions adjust Check.
type CheckOptions struct {
	_ [0]func()

	// Progress, if set, is told the bytes of a database that are done.
	Progress func(done, total int64)
}

// Report is what Check found. The target is sound if both lists are empty.
type Report struct {
	_ [0]func()

	// These count the files that were checked.
	Tables, BlobFiles int
	SizeBytes         int64
	// Faults in a manifest, or between it and a file, are of segment.PartSummary.
	Faults     []segment.Fault
	NotChecked []Omission
}

// Omission is something that could not be checked. It is no fault.
type Omission struct {
	_ [0]func()

	File, Reason string
}

// Check checks the table or the database at path. In a table, that is every
// block's checksum, the count of entries and, under a known comparer, their
// order, the index, and that the filter lets each key through. In a database it
// is also the manifest against the files, and the checksums of the blob files.
//
// Damage is never an error. An error means that the check could not be finished,
// and comes with what was found. A database's file that cannot be read is listed
// in NotChecked, and the others are still checked.
func Check(ctx context.Context, path string, opts CheckOptions) (Report, error) {
	found, err := checkPath(ctx, path, opts)
	r := Report{Tables: found.Tables, BlobFiles: found.BlobFiles, SizeBytes: found.SizeBytes, Faults: found.Faults}
	for _, o := range found.NotChecked {
		r.NotChecked = append(r.NotChecked, Omission{File: o.File, Reason: o.Reason})
	}
	return r, err
}

func checkPath(ctx context.Context, path string, opts CheckOptions) (lsm.Report, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return lsm.Report{}, fault.IO(path, fault.NoOffset, err)
	}
	if !stat.IsDir() {
		return lsm.VerifyFile(ctx, path)
	}
	database, err := lsm.ReadDatabase(ctx, path)
	if err != nil {
		return lsm.Report{}, err
	}
	return database.Verify(ctx, opts.Progress)
}

// Verify returns the faults that [Check] finds in the table at path.
func Verify(ctx context.Context, path string) ([]segment.Fault, error) {
	found, err := lsm.VerifyFile(ctx, path)
	return found.Faults, err
}
