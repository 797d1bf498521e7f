package sst

import (
	"context"
	"os"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/verify"
)

// CheckOptions adjust Check.
type CheckOptions struct {
	// Progress, if set, is told the bytes of a database that are done.
	Progress func(done, total int64)
}

// Report is what Check found: how many Tables and BlobFiles of what SizeBytes it
// read, the Faults, and what was NotChecked. The target is sound if both lists are empty.
type Report = verify.Report

// Omission is something in a File that could not be checked, for a Reason. It is no fault.
type Omission = lsm.Omission

// Check checks the table or the database at path. In a table, that is every
// block's checksum, the count of entries and, under a known comparer, their
// order, the index, and that the filter lets each key through. In a database it
// is also the checksums of the blob files, and what the engine checks when it
// opens: the manifest, and the files against it.
//
// Damage is never an error. An error means that the check could not be finished,
// and comes with what was found. A database's file that cannot be read is listed
// in NotChecked, and the others are still checked.
func Check(ctx context.Context, path string, opts CheckOptions) (Report, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return Report{}, fault.IO(path, fault.NoOffset, err)
	}
	if !stat.IsDir() {
		file := lsm.TableAt(path)
		file.SizeBytes = stat.Size()
		return verify.Table(ctx, file)
	}

	db, err := lsm.OpenDatabase(ctx, path)
	if err != nil {
		return Report{}, err
	}
	defer db.Close()
	return verify.Database(ctx, db, opts.Progress)
}
