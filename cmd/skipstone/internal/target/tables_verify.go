package target

import (
	"context"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

const repairTable = "open the database with no filter policy and compact it, which rewrites the table"

func (t tables) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	found, err := sst.Check(ctx, t.path, sst.CheckOptions{Progress: progress})
	v := report.Verification{Files: found.Tables + found.BlobFiles, Bytes: found.SizeBytes, Noun: "table"}
	if found.BlobFiles > 0 {
		v.Noun = "file"
	}
	for faults := found.Faults; len(faults) > 0; {
		n := 1
		for n < len(faults) && faults[n].File == faults[0].File {
			n++
		}
		v.Faults, faults = append(v.Faults, fileFaults(faults[:n], map[segment.Part]string{segment.PartFilter: repairTable})...), faults[n:]
	}
	for _, o := range found.NotChecked {
		v.NotChecked = append(v.NotChecked, report.Omission{File: o.File, Reason: o.Reason})
	}
	if err != nil && found.Tables > 0 && t.isDir {
		return &v, err // a file that could not be read does not end the report
	}
	return conclude(v, err)
}
