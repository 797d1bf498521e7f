package files

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/store"
)

// UpdateOptions say which files an update reads besides the uncovered ones.
type UpdateOptions struct {
	// Rebuild reads every file again, and forgets those on a disk that is away.
	Rebuild bool
	// Repair checks the whole index first, and reads again the files whose entries are damaged.
	Repair bool
	// Progress, if set, is told how many bytes of the files have been read.
	Progress func(doneBytes, totalBytes int64)
	// RepairProgress, if set, is told how many bytes of the index Repair has checked.
	RepairProgress func(doneBytes, totalBytes int64)
}

// Update brings the index up to date in one atomic commit, and stores the settings
// in place of the old ones. It reads the uncovered files, and forgets those that
// have gone. If nothing has changed, it commits nothing.
//
// A file that cannot be read is no error, and is among the Failures. A new path
// that leads to nothing, a new key column that no file has, or an [Input] that suits
// none of the files, is a [store.ErrInvalid] and changes nothing.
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
		x.opts.Logger.WarnContext(ctx, "the index is up to date, but its unused files stay until the next run", "error", err)
	}
	return info, nil
}

// update is one call of Update.
type update struct {
	index  *Index
	stored storedSettings // as they were
	view   *View          // under the new settings

	reads    []*fileUpdate // in the order of the files
	kept     []*File       // the covered files that are not read
	forgets  []string      // the full names of the files that had gone by the listing
	reusable []index.File  // the indexed files whose entries may pass to those that are read
	excluded int

	ancestors *ancestors // the reusable files
	remarks   remarks
	warnings  []Warning // of the files as a whole
}

// planUpdate lists the files, and chooses those to read.
func (x *Index) planUpdate(ctx context.Context, settings Settings, opts UpdateOptions) (*update, error) {
	settings, err := settings.completed()
	if err != nil {
		return nil, err
	}

	var damaged map[string]bool
	if opts.Repair && !opts.Rebuild {
		faults, err := x.verifyIndex(ctx, store.VerifyOptions{Progress: opts.RepairProgress})
		if err != nil {
			return nil, err
		}
		damaged = affectedFiles(faults)
	}

	u := &update{index: x}
	u.stored, err = x.storedSettings()
	if err != nil {
		return nil, err
	}
	if err := u.list(ctx, settings, opts.Rebuild); err != nil {
		return nil, err
	}

	if !opts.Rebuild {
		u.reusable = slices.DeleteFunc(u.view.replaced(), func(f index.File) bool { return damaged[f.Name] })
	}
	digests := newDigests(settings.Input)
	u.remarks.keyColumns = make([]tally, len(settings.Input.columns()))
	for i := range u.view.files {
		f := &u.view.files[i]
		if f.Status != Covered || opts.Rebuild || damaged[f.listed.Name] {
			u.reads = append(u.reads, &fileUpdate{update: u, place: i, file: f, digest: digests.of(f.listed.Name)})
		} else {
			u.kept = append(u.kept, f)
		}
	}
	return u, nil
}

// list sets the view, and decides which files to forget.
func (u *update) list(ctx context.Context, settings Settings, forgetAway bool) error {
	x := u.index
	listed, err := u.listChecked(ctx, settings, forgetAway)
	if err != nil {
		return err
	}

	next := storedSettings{Version: settingsVersion, Settings: settings, Mounts: dataset.MountPoints(listed.Files)}
	if settings.dependsOnDir() {
		next.IndexDir = x.source.LocalIndex()
	}
	if forgetAway {
		listed.Vacancies = nil
	}
	u.view, err = x.newView(next, listed)
	if err != nil {
		return err
	}
	u.excluded = listed.Excluded

	stays := make([]bool, len(u.view.gone))
	for _, a := range u.view.absent {
		if !a.lasting {
			u.warnings = append(u.warnings, Warning{Text: "there is no longer any file there", File: a.name, Files: 1})
			continue
		}
		first, end := namesBelow(u.view.gone, a.name)
		for i := first; i < end; i++ {
			stays[i] = true
		}
		if at, found := slices.BinarySearch(u.view.gone, a.name); found {
			stays[at] = true
		}
	}
	for i, name := range u.view.gone {
		if !stays[i] {
			u.forgets = append(u.forgets, name)
		}
	}
	u.view.absent = slices.DeleteFunc(u.view.absent, func(a absence) bool { return !a.lasting })
	return nil
}

// readFiles adds the entries of the chosen files to the batch.
func (u *update) readFiles(ctx context.Context, batch *index.Batch, report func(doneBytes, totalBytes int64)) error {
	var totalBytes int64
	for _, r := range u.reads {
		totalBytes += r.file.SizeBytes
	}
	progress := parallel.NewProgress(report, totalBytes)

	// This view is no older than the batch, whose commit takes no entries that have changed since it began.
	filters, err := u.index.index.View(u.reusable)
	if err != nil {
		return err
	}
	u.ancestors = newAncestors(u.reusable, filters, u.view.settings.Input)

	reader := u.view.reader
	return reader.each(ctx, len(u.reads), func(i int) error {
		if err := u.reads[i].run(ctx, reader, batch, progress); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// goneFiles returns the full names of the indexed files that are no longer there.
func (u *update) goneFiles() []string {
	gone := slices.Clone(u.forgets)
	for _, r := range u.reads {
		if r.vanished() && r.file.Status != Added {
			gone = append(gone, r.file.listed.Name)
		}
	}
	return gone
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
	if u.view.settings.Input.byWords() { // nearly every line has an entry of its own
		if err := batch.ShortenHashes(); err != nil {
			return err
		}
	}
	metadata, err := json.Marshal(u.view.settings)
	if err != nil {
		return err
	}
	if err := batch.SetMetadata(metadata); err != nil {
		return err
	}

	filesChange := info.Added+info.Changed+info.Removed+newFailures > 0
	settingsChange := !bytes.Equal(metadata, u.index.index.Metadata())
	budget := u.index.opts.WastedReads
	budgetChanges := budget != 0 && budget != u.index.Stats().MaxWastedReads
	if !filesChange && !settingsChange && !budgetChanges {
		return nil
	}
	return batch.Commit(ctx)
}

// recordFailures stamps the files that have newly failed, and returns how many there are.
func (u *update) recordFailures(batch *index.Batch) (int, error) {
	noEntries := func(*index.FileWriter) error { return nil }

	recorded := 0
	for _, r := range u.reads {
		if r.err == nil || r.vanished() {
			continue
		}
		entry := index.File{Name: r.file.listed.Name, Version: newStamp(failedDigest, r.file.listed).String()}
		if entry.Version == r.file.stamp {
			continue
		}
		if err := batch.Put(entry, noEntries); err != nil {
			return 0, err
		}
		recorded++
	}
	return recorded, nil
}
