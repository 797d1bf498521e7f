package target

import (
	"context"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

// tableRepairs are the repairs that need no backup.
var tableRepairs = map[segment.Part]string{
	segment.PartFilter: "open the database with no filter policy and compact it, which rewrites the table",
}

// Verify checks the table, or all of the database's files.
func (t tables) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	found, err := sst.Check(ctx, t.path, sst.CheckOptions{Progress: progress})
	v := report.Verification{Files: found.Tables + found.BlobFiles, Bytes: found.SizeBytes, Noun: "table"}
	if found.BlobFiles > 0 {
		v.Noun = "file"
	}

	// The faults of one file are together, and share a repair.
	for rest := found.Faults; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].File == rest[0].File {
			n++
		}
		v.Faults = append(v.Faults, fileFaults(rest[:n], tableRepairs)...)
		rest = rest[n:]
	}
	for _, o := range found.NotChecked {
		v.NotChecked = append(v.NotChecked, report.Omission(o))
	}

	if err != nil && found.Tables > 0 && t.isDir {
		return &v, err // a file that could not be read does not end the report
	}
	return conclude(v, err)
}
