package files

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// UpdateOptions say which files an update reads besides the uncovered ones.
type UpdateOptions struct {
	// Rebuild reads every file again.
	Rebuild bool
	// Repair checks the whole index first, and reads again the files whose entries are damaged.
	Repair bool
	// Progress, if set, is told how many bytes of the files have been read.
	Progress func(doneBytes, totalBytes int64)
	// RepairProgress, if set, is told how many bytes of the index Repair has checked.
	RepairProgress func(doneBytes, totalBytes int64)
}

// UpdateInfo is what an update did.
type UpdateInfo struct {
	// Files is how many the paths lead to, those that failed included.
	Files int
	// Added, Changed and Removed count the files whose entries were written or dropped.
	Added, Changed, Removed int
	// KeyColumns are the names that the key's column had in the files that were read.
	KeyColumns []string
	// Warnings are what was odd in the files that were read.
	Warnings []Warning
	// Failures are the files that could not be indexed. They stay uncovered.
	Failures []Failure
}

// Warning is something odd that has one reading, such as keys with spaces around them.
type Warning struct {
	Text string
	// File is the first file that it is about, and Files is how many there are.
	File  string
	Files int
}

// Update brings the index up to date in one atomic commit, and stores the settings
// in place of the old ones. It reads the uncovered files, and forgets those that
// have gone. If nothing has changed, it commits nothing.
//
// A file that cannot be read is no error, and is among the Failures. A new path
// that leads to nothing, or an [Input] that suits none of the files, is a
// [store.ErrInvalid] and changes nothing.
func (x *Index) Update(ctx context.Context, settings Settings, opts UpdateOptions) (UpdateInfo, error) {
	u, err := x.planUpdate(ctx, settings, opts)
	if err != nil {
		return UpdateInfo{}, err
	}

	batch := x.index.NewBatch(ctx)
	defer func() { _ = batch.Abort() }()
	if err := u.readFiles(ctx, batch, opts.Progress); err != nil {
		return UpdateInfo{}, err
	}
	if err := u.checkInputSuits(); err != nil {
		return UpdateInfo{}, err
	}

	info := u.summarise()
	if err := u.commit(ctx, batch, info); err != nil {
		return UpdateInfo{}, err
	}

	_, err = x.index.Clean(ctx, store.CleanOptions{})
	if err != nil && ctx.Err() == nil {
		x.opts.Logger.WarnContext(ctx, "the index is up to date, but its unused files stay until the next run: "+err.Error())
	}
	return info, nil
}

// update is one call of Update.
type update struct {
	index            *Index
	settings, stored Settings
	listing          listing
	reads            []fileUpdate // in the order of the files
}

// planUpdate lists the files, and chooses those to read.
func (x *Index) planUpdate(ctx context.Context, settings Settings, opts UpdateOptions) (*update, error) {
	settings, err := settings.completed()
	if err != nil {
		return nil, err
	}

	var damaged map[string]bool
	if opts.Repair && !opts.Rebuild {
		faults, err := x.index.Verify(ctx, store.VerifyOptions{Progress: opts.RepairProgress})
		if err != nil {
			return nil, err
		}
		damaged = affectedFiles(faults)
	}

	stored, err := x.Settings()
	if err != nil {
		return nil, err
	}
	listed, err := x.listPaths(ctx, settings, stored)
	if err != nil {
		return nil, err
	}

	u := &update{index: x, settings: settings, stored: stored, listing: compare(listed.Files, x.index.Files(), settings)}
	digests := newDigests(settings.Input)
	for _, f := range u.listing.files {
		if f.Status != Covered || opts.Rebuild || damaged[f.listed.Name] {
			u.reads = append(u.reads, fileUpdate{file: f, digest: digests.of(f.listed.Name)})
		}
	}
	return u, nil
}

// readFiles adds the entries of the chosen files to the batch.
func (u *update) readFiles(ctx context.Context, batch *index.Batch, report func(doneBytes, totalBytes int64)) error {
	var totalBytes int64
	for _, r := range u.reads {
		totalBytes += r.file.SizeBytes
	}
	progress := parallel.NewProgress(report, totalBytes)

	reader := u.index.newReader(u.settings)
	return reader.each(ctx, len(u.reads), func(i int) error {
		if err := u.reads[i].run(ctx, reader, batch, progress); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// checkInputSuits fails an update that read every file and got no key for want of
// the right Input, so that a slip of the finger does not replace a good index.
func (u *update) checkInputSuits() error {
	if len(u.reads) < len(u.listing.files) || slices.ContainsFunc(u.reads, fileUpdate.hasKeys) {
		return nil
	}
	if i := slices.IndexFunc(u.reads, fileUpdate.failedForInput); i >= 0 {
		return u.reads[i].err
	}

	// JSON has no list of columns, so there a wrong name shows only as rows without a key.
	replacesKeys := u.stored.Input.Key != u.settings.Input.Key && u.index.Stats().Entries > 0
	withRows := slices.IndexFunc(u.reads, func(r fileUpdate) bool { return r.rows > 0 })
	if !replacesKeys || withRows < 0 {
		return nil
	}
	option := "Input.Key"
	if u.index.opts.FlagNames {
		option = "--key"
	}
	return fault.Invalid("no row of any file has a key in %q; check %s", u.reads[withRows].keyColumn, option)
}

// goneFiles returns the full names of the indexed files that are no longer there.
func (u *update) goneFiles() []string {
	gone := slices.Clone(u.listing.gone)
	for _, r := range u.reads {
		if r.vanished() && r.file.Status != Added {
			gone = append(gone, r.file.listed.Name)
		}
	}
	return gone
}

func (u *update) summarise() UpdateInfo {
	info := UpdateInfo{Files: len(u.listing.files), Removed: len(u.goneFiles()), Warnings: u.warnings()}
	for _, r := range u.reads {
		switch {
		case r.vanished():
			info.Files--
		case r.err != nil:
			info.Failures = append(info.Failures, Failure{File: r.file.Name, Err: r.err})
		case r.file.Status == Added:
			info.Added++
		default:
			info.Changed++
		}
		if r.keyColumn != "" && !slices.Contains(info.KeyColumns, r.keyColumn) {
			info.KeyColumns = append(info.KeyColumns, r.keyColumn)
		}
	}
	return info
}

// warnings has each text once, however many files it is about.
func (u *update) warnings() []Warning {
	var warnings []Warning
	positions := map[string]int{}
	for _, r := range u.reads {
		for _, text := range r.warnings {
			text = strings.TrimPrefix(text, r.file.Name+": ")
			position, seen := positions[text]
			if !seen {
				position = len(warnings)
				positions[text] = position
				warnings = append(warnings, Warning{Text: text, File: r.file.Name})
			}
			warnings[position].Files++
		}
	}
	return warnings
}

// commit adds to the batch what has failed and what has gone, and commits it if
// that changes anything.
func (u *update) commit(ctx context.Context, batch *index.Batch, info UpdateInfo) error {
	newFailures, err := u.recordFailures(batch)
	if err != nil {
		return err
	}
	for _, name := range u.goneFiles() {
		if err := batch.Remove(name); err != nil {
			return err
		}
	}
	metadata, err := u.settings.marshal()
	if err != nil {
		return err
	}

	filesChange := info.Added+info.Changed+info.Removed+newFailures > 0
	settingsChange := !bytes.Equal(metadata, u.index.index.Metadata())
	budget := u.index.opts.WastedReads
	budgetChanges := budget != 0 && budget != u.index.Stats().MaxWastedReads
	if !filesChange && !settingsChange && !budgetChanges {
		return nil
	}

	if err := batch.SetMetadata(metadata); err != nil {
		return err
	}
	return batch.Commit(ctx)
}

// recordFailures stamps the files that have newly failed, and returns how many there are.
func (u *update) recordFailures(batch *index.Batch) (int, error) {
	noKeys := func(func(part int64, key []byte) error) error { return nil }

	recorded := 0
	for _, r := range u.reads {
		if r.err == nil || r.vanished() || r.file.Status == Failed {
			continue
		}
		if err := batch.Add(index.File{Name: r.file.listed.Name, Version: failedStamp}, noKeys); err != nil {
			return 0, err
		}
		recorded++
	}
	return recorded, nil
}
