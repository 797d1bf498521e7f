package front

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/skipstone/skipstone/lookup/guard"
)

// FileName is the name of the saved filter, in the database's folder. Pebble
// leaves files alone whose names it does not know.
const FileName = "SKIPSTONE-FILTER"

const (
	temporaryName = FileName + ".tmp"
	trialName     = FileName + ".trial"

	// A save is due once the saved filter lacks one part in lackingShare of the
	// tables' bytes, which is what opening after a kill would read.
	lackingShare = 5
	// Saves wait until Pebble has written so many bytes for each of theirs.
	writtenPerSaved = 25
)

// saves is what is known of the saved filter.
type saves struct {
	mu     sync.Mutex // held throughout a save
	files  knownFiles // the live files that it knows, or nil if it is of no use
	builds uint64     // the guard's count when it was saved
	// spentBytes is what this run's saves have cost, or would have if they failed.
	spentBytes uint64
	owed       debt
}

// debt is what the saves of a run that was killed, or was without us, have left undone.
// A save that pays it is that run's, and so neither waits for Pebble's writes nor counts as spent.
type debt int

const (
	noDebt debt = iota
	// owesTables follows an opening that had tables to read. Without a save, the
	// next kill would cost those again.
	owesTables
	// owesGrowth follows that save. The filter may be too small for the keys that it has
	// gained, and openings would soon find it outgrown, unless the next one built is saved too.
	owesGrowth
)

func (s *saves) adopt(files []identity, owed debt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed = owed
	s.adoptLocked(files)
}

func (s *saves) adoptLocked(files []identity) {
	s.files = knownFiles{}
	for _, file := range files {
		s.files[file.number] = file
	}
}

func (s *saves) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = nil
	s.owed = owesTables
}

// charge accounts for a save that is about to be made. The caller holds mu.
func (s *saves) charge(stats guard.Stats) {
	switch {
	case s.owed == owesTables && stats.Builds == 0:
		s.owed = owesGrowth
	case s.owed == owesTables, s.owed == owesGrowth && stats.Builds != s.builds:
		s.owed = noDebt
	default:
		s.spentBytes += uint64(stats.FilterBytes)
	}
}

// keepSaving saves the filter whenever that is due, until ctx ends.
func (f *Front) keepSaving(ctx context.Context) {
	ticker := time.NewTicker(f.opts.CheckInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if f.saveIsDue() {
			err := f.Save(ctx)
			if ctx.Err() == nil {
				f.reportSave(err)
			}
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (f *Front) reportSave(err error) {
	if err != nil && !errors.Is(err, guard.ErrNotCurrent) {
		f.opts.Logger.Warn("cannot save the filter; the next opening will read more tables", "dir", f.db.Dir, "error", err)
	}
}

func (f *Front) saveIsDue() bool {
	stats := f.guard.Stats()
	if !stats.Current {
		return false
	}
	l, err := f.list()
	if err != nil {
		return false
	}
	defer l.close()
	allowedBytes := f.engine.Activity().WrittenBytes / writtenPerSaved
	filterBytes := uint64(stats.FilterBytes)

	f.saves.mu.Lock()
	defer f.saves.mu.Unlock()
	var lackingBytes uint64
	for _, table := range l.tables {
		if _, known := f.saves.files[table.Number]; !known {
			lackingBytes += table.SizeBytes
		}
	}
	if f.saves.owed == owesTables && lackingBytes > filterBytes {
		return true
	}
	if stats.Building {
		return false // the filter is about to be replaced
	}
	// After a build, the saved filter is of the wrong size.
	rebuilt := stats.Builds != f.saves.builds
	if f.saves.owed != noDebt && rebuilt {
		return true
	}
	muchLacking := lackingBytes > max(l.sizeBytes()/lackingShare, filterBytes)
	return (muchLacking || rebuilt) && f.saves.spentBytes+filterBytes <= allowedBytes
}

// Save saves the filter now, if it is trusted.
func (f *Front) Save(ctx context.Context) error {
	return f.save(ctx, func() ([]identity, error) {
		l, err := f.list()
		if err != nil {
			return nil, err
		}
		defer l.close()
		return f.identifyAll(l.tables)
	})
}

// identifyAll leaves out the files that have no proof, or have gone.
func (f *Front) identifyAll(tables []Table) ([]identity, error) {
	var files []identity
	for _, table := range tables {
		file, proved, err := f.identify(table.Number)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if proved {
			files = append(files, file)
		}
	}
	return files, nil
}

// save replaces the saved filter, or leaves it as it was. The guard calls
// liveFiles before it copies the filter.
func (f *Front) save(ctx context.Context, liveFiles func() ([]identity, error)) error {
	f.saves.mu.Lock()
	defer f.saves.mu.Unlock()
	stats := f.guard.Stats()
	f.saves.charge(stats)

	var files []identity
	mark := func() ([]byte, error) {
		var err error
		files, err = liveFiles()
		return encodeMark(&f.coverage, files), err
	}
	temporary := f.db.FS.PathJoin(f.db.Dir, temporaryName)
	if err := f.writeFile(temporary, func(file File) error { return f.guard.Save(ctx, file, mark) }); err != nil {
		return err
	}
	if err := f.db.FS.Rename(temporary, f.db.FS.PathJoin(f.db.Dir, FileName)); err != nil {
		_ = f.db.FS.Remove(temporary) // or else the next save replaces it
		return err
	}
	f.saves.adoptLocked(files)
	f.saves.builds = stats.Builds
	return f.syncDir(f.db.Dir)
}

// writeFile makes a file and syncs it. After an error it leaves none.
func (f *Front) writeFile(path string, write func(File) error) error {
	file, err := f.db.FS.Create(path)
	if err != nil {
		return err
	}
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = f.db.FS.Remove(path) // or else the next Create replaces it
	}
	return err
}

func (f *Front) syncDir(path string) error {
	dir, err := f.db.FS.OpenDir(path)
	if err != nil {
		return err
	}
	err = dir.Sync()
	return errors.Join(err, dir.Close())
}

// closeAndSave closes Pebble, and saves a filter that knows every table that the
// next opening will find. It returns only Pebble's error.
//
// The guard has been stopped, so the filter stays the same one throughout. The
// list is made of the live tables, and of those that compactions make live while
// Pebble closes: it waits for them, and cannot be asked afterwards.
func (f *Front) closeAndSave() error {
	ctx := context.Background()
	// The next opening would flush the log, to a table that is on no list.
	if f.written.Load() || f.engine.Activity().LogBytes > 0 {
		f.reportSave(f.flush(ctx))
	}

	f.events.mu.Lock()
	f.events.closing = true
	f.events.mu.Unlock()
	f.engine.Activity() // waits for Pebble's mutex, and so for a compaction that it has just announced
	l, listErr := f.list()
	l.close()
	closeErr := f.engine.Close()

	if listErr == nil {
		f.reportSave(f.saveLast(ctx, l.tables))
	}
	return closeErr
}

// saveLast saves the filter of a closed database, unless that would change nothing.
func (f *Front) saveLast(ctx context.Context, listed []Table) error {
	f.events.mu.Lock()
	tables := slices.Concat(listed, f.events.compacted)
	f.events.mu.Unlock()

	files, err := f.identifyAll(tables)
	if err != nil {
		return err
	}
	if f.saves.upToDate(files, f.guard.Stats().Builds) {
		return nil
	}
	return f.save(ctx, func() ([]identity, error) { return files, nil })
}

func (s *saves) upToDate(files []identity, builds uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		if s.files[file.number] != file {
			return false
		}
	}
	return s.files != nil && s.builds == builds
}

// LinkSaved gives a checkpoint the last saved filter, if there is one, so that
// opening the checkpoint reads few tables. A failure costs only that, and is logged.
func (f *Front) LinkSaved(checkpoint string) {
	f.saves.mu.Lock()
	defer f.saves.mu.Unlock()
	err := f.db.FS.LinkOrCopy(f.db.FS.PathJoin(f.db.Dir, FileName), f.db.FS.PathJoin(checkpoint, FileName))
	if err == nil {
		err = f.syncDir(checkpoint)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.opts.Logger.Warn("cannot give the checkpoint the saved filter", "dir", checkpoint, "error", err)
	}
}
