package lsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm/blob"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/manifest"
)

// Report is what the check of a table or a database found.
type Report struct {
	// These count the files that were read.
	Tables, BlobFiles int
	SizeBytes         int64

	Faults     []segment.Fault
	NotChecked []Omission
}

// VerifyFile checks the table at path by itself.
func VerifyFile(ctx context.Context, path string) (Report, error) {
	source, sizeBytes, err := openFile(path)
	if err != nil {
		return Report{}, err
	}
	f := VerifyTable(ctx, path, source, sizeBytes)
	return Report{Tables: 1, SizeBytes: sizeBytes, Faults: f.Faults, NotChecked: f.NotChecked}, f.Err
}

// fileCheck is the check of one of a database's files.
type fileCheck struct {
	sizeBytes int64
	isBlob    bool
	run       func() Findings
}

// Verify checks the manifest against the files, and every live table and blob
// file. One that cannot be read is listed, and the rest are still checked. The
// error is the first failure to read, or else the format of the tables if none
// of them is in a format that this build knows.
func (d *Database) Verify(ctx context.Context, progress func(done, total int64)) (Report, error) {
	var r Report
	checks := d.planChecks(ctx, &r)
	var total int64
	for _, c := range checks {
		total += c.sizeBytes
	}
	found, meter := make([]Findings, len(checks)), parallel.NewProgress(progress, total)
	err := parallel.OnCores(ctx, len(checks), func(i int) error {
		found[i] = checks[i].run()
		meter.Add(checks[i].sizeBytes)
		return ctx.Err()
	})
	if err != nil {
		return Report{}, err
	}
	var unsupported error
	explain := d.Explainer(ctx)
	for i, f := range found {
		switch {
		case f.Err == nil:
			r.count(checks[i])
		case errors.Is(explain(f.path, f.Err), errReplaced):
			f.omit("%v", errReplaced)
		case errors.Is(f.Err, fs.ErrNotExist):
			r.count(checks[i])
			f.note(segment.PartSummary, fault.Damaged(f.path, fault.NoOffset, "the manifest lists it, but the file does not exist"))
		case errors.Is(f.Err, errors.ErrUnsupported):
			unsupported = cmp.Or(unsupported, f.Err)
			f.omit("%s", reasonOf(f.path, f.Err))
		default:
			err = cmp.Or(err, f.Err)
			f.omit("%s", reasonOf(f.path, f.Err))
		}
		r.Faults, r.NotChecked = append(r.Faults, f.Faults...), append(r.NotChecked, f.NotChecked...)
	}
	r.NotChecked = append(r.NotChecked, d.LogOmissions()...)
	if r.Tables == 0 {
		err = cmp.Or(err, unsupported)
	}
	return r, err
}

func (r *Report) count(c fileCheck) {
	if r.SizeBytes += c.sizeBytes; c.isBlob {
		r.BlobFiles++
	} else {
		r.Tables++
	}
}

func reasonOf(path string, err error) string {
	return strings.TrimLeft(strings.TrimPrefix(err.Error(), path), ": ")
}

// planChecks lists the files to read, and reports on the manifest.
func (d *Database) planChecks(ctx context.Context, r *Report) (checks []fileCheck) {
	const elsewhere = "it is kept outside this folder"
	omit := func(file, reason string) { r.NotChecked = append(r.NotChecked, Omission{file, reason}) }
	switch err := d.ManifestErr; {
	case errors.Is(err, fault.ErrDamaged):
		placed, _ := errors.AsType[*fault.Error](err)
		r.Faults = append(r.Faults, segment.Fault{Part: segment.PartSummary, File: placed.File, Err: err})
	case errors.Is(err, errors.ErrUnsupported):
		omit(d.Path, "the manifest against the files: "+reasonOf(d.Path, err))
	case d.Unfinished:
		omit(d.Path, "an unfinished edit at its end, which the engine drops")
	}
	for _, file := range d.Files {
		if file.Elsewhere {
			omit(file.Path, elsewhere)
			continue
		}
		checks = append(checks, fileCheck{sizeBytes: file.SizeBytes, run: func() Findings {
			v := tableVerifier{Findings: Findings{path: file.Path}, database: d, file: file}
			v.open(ctx)
			return v.Findings
		}})
	}
	hasRemote := d.hasRemote()
	for _, b := range d.Blobs {
		path := d.blobPath(b)
		if hasRemote && !d.has(filepath.Base(path)) {
			omit(path, elsewhere)
			continue
		}
		checks = append(checks, fileCheck{sizeBytes: b.SizeBytes, isBlob: true, run: func() Findings {
			f := Findings{path: path}
			f.note(segment.PartData, d.checkBlob(ctx, b))
			return f
		}})
	}
	return checks
}

func (d *Database) blobPath(b manifest.Blob) string {
	return filepath.Join(d.Dir, fmt.Sprintf("%06d.blob", b.File))
}

func (d *Database) checkBlob(ctx context.Context, b manifest.Blob) error {
	path := d.blobPath(b)
	f, err := os.Open(path)
	if err != nil {
		return fault.IO(path, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()
	stat, err := f.Stat()
	switch {
	case err != nil:
		return fault.IO(path, fault.NoOffset, err)
	case stat.Size() != b.SizeBytes:
		return errWrongSize(path, stat.Size(), b.SizeBytes)
	case d.Engine == RocksDB:
		return blob.CheckRocksDB(ctx, path, f, b.SizeBytes, b.Family)
	}
	return blob.CheckPebble(ctx, &blocks.File{Path: path, Source: segment.NewFile(f), Size: b.SizeBytes})
}

func errWrongSize(path string, sizeBytes, listedBytes int64) error {
	return fault.Damaged(path, fault.NoOffset, "the file has %d bytes, and the manifest says %d", sizeBytes, listedBytes)
}

var errReplaced = errors.New("the running database replaced it before it was read")

// Explainer returns a function that tells a file which was compacted away from
// one that is lost: for the first, its error is no longer an fs.ErrNotExist. It
// reads the manifest again only once, so use it after all files were tried.
func (d *Database) Explainer(ctx context.Context) func(path string, err error) error {
	reread := sync.OnceValues(func() (*Database, error) { return ReadDatabase(ctx, d.Dir) })
	return func(path string, err error) error {
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if now, rereadErr := reread(); rereadErr != nil || now.ManifestErr != nil ||
			slices.ContainsFunc(now.Files, func(f *TableFile) bool { return f.Path == path }) ||
			slices.ContainsFunc(now.Blobs, func(b manifest.Blob) bool { return now.blobPath(b) == path }) {
			return err
		}
		return fault.IO(path, fault.NoOffset, errReplaced)
	}
}

// LogOmissions lists the write-ahead logs that may hold writes which are in no table.
func (d *Database) LogOmissions() (omissions []Omission) {
	for _, name := range d.names {
		// After a failover, Pebble's logs have a second number.
		stem, isLog := strings.CutSuffix(name, ".log")
		digits, _, _ := strings.Cut(stem, "-")
		number, err := strconv.ParseUint(digits, 10, 64)
		if !isLog || err != nil || number < d.FirstLog {
			continue
		}
		path := filepath.Join(d.Dir, name)
		if hasWrites, err := logHasWrites(path, number, d.Engine); hasWrites {
			omissions = append(omissions, Omission{path, "a write-ahead log, whose writes may be in no table yet"})
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			omissions = append(omissions, Omission{path, fmt.Sprintf("a write-ahead log that cannot be read: %v", err)})
		}
	}
	for _, dir := range d.LogDirs {
		omissions = append(omissions, Omission{dir, "write-ahead logs, which the options keep there"})
	}
	return omissions
}

func logHasWrites(path string, number uint64, engine Engine) (bool, error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	return manifest.HasWrites(f, number, engine)
}
