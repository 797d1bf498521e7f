package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/blob"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Database checks the manifest against the files, and every live table and blob
// file. One that cannot be read is listed, and the rest are still checked. The
// error is the first failure to read, or else the format of the tables if none
// of them is in a format that this build knows.
func Database(ctx context.Context, d *lsm.Database, progress func(done, total int64)) (Report, error) {
	var r Report
	checkFolder(ctx, d, &r)
	logs := d.LogOmissions() // now, while they are those of this version

	checks := planChecks(d, &r)
	if err := runChecks(ctx, checks, progress); err != nil {
		return Report{}, err
	}
	var replaced map[string]bool
	if slices.ContainsFunc(checks, func(c fileCheck) bool { return !c.found.clean() }) {
		replaced = d.Replaced(ctx)
	}

	var unread, unsupported error
	for _, c := range checks {
		found := c.found
		switch {
		case !found.clean() && replaced[found.path]:
			found = findings{path: found.path}
			found.omit("the running database replaced it before it was read")
		case found.err == nil:
			r.count(c)
		case errors.Is(found.err, fs.ErrNotExist):
			r.count(c)
			found.note(segment.PartSummary, fault.Damaged(found.path, fault.NoOffset, "the manifest lists it, but the file does not exist"))
		case errors.Is(found.err, errors.ErrUnsupported):
			unsupported = cmp.Or(unsupported, found.err)
			found.omit("%s", reasonOf(found.path, found.err))
		default:
			unread = cmp.Or(unread, found.err)
			found.omit("%s", reasonOf(found.path, found.err))
		}
		r.add(found)
	}
	r.NotChecked = append(r.NotChecked, logs...)

	if r.Tables == 0 {
		return r, cmp.Or(unread, unsupported)
	}
	return r, unread
}

// fileCheck is the check of one of a database's files.
type fileCheck struct {
	file   *lsm.File
	isBlob bool
	run    func(ctx context.Context) findings
	found  findings
}

func (r *Report) count(c fileCheck) {
	r.SizeBytes += c.file.SizeBytes
	if c.isBlob {
		r.BlobFiles++
	} else {
		r.Tables++
	}
}

// planChecks lists the files to read, and reports those that are elsewhere.
func planChecks(d *lsm.Database, r *Report) []fileCheck {
	var checks []fileCheck
	add := func(c fileCheck) {
		if c.file.Elsewhere {
			r.omit(c.file.Path, "it is kept outside this folder")
			return
		}
		checks = append(checks, c)
	}

	for _, file := range d.Files {
		add(fileCheck{file: &file.File, run: func(ctx context.Context) findings {
			c := tableCheck{findings: findings{path: file.Path}, file: file, blobFilesChecked: len(d.BlobFiles) > 0}
			c.run(ctx)
			return c.findings
		}})
	}
	for _, file := range d.BlobFiles {
		add(fileCheck{file: &file.File, isBlob: true, run: func(ctx context.Context) findings {
			found := findings{path: file.Path}
			found.note(segment.PartData, checkBlobFile(ctx, file, d.Engine))
			return found
		}})
	}
	return checks
}

func runChecks(ctx context.Context, checks []fileCheck, progress func(done, total int64)) error {
	var totalBytes int64
	for _, c := range checks {
		totalBytes += c.file.SizeBytes
	}
	meter := parallel.NewProgress(progress, totalBytes)
	return parallel.OnCores(ctx, len(checks), func(i int) error {
		checks[i].found = checks[i].run(ctx)
		meter.Add(checks[i].file.SizeBytes)
		return ctx.Err()
	})
}

func checkBlobFile(ctx context.Context, listed *lsm.BlobFile, engine lsm.Engine) error {
	file, closer, err := listed.OpenBlocks()
	if err != nil {
		return err
	}
	defer func() { _ = closer.Close() }()

	switch {
	case file.Size != listed.SizeBytes:
		return errWrongSize(file.Path, file.Size, listed.SizeBytes)
	case engine == lsm.RocksDB:
		return blob.CheckRocksDB(ctx, &file, listed.Family)
	default:
		return blob.CheckPebble(ctx, &file)
	}
}
