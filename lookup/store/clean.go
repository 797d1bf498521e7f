package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const defaultGrace = time.Hour

// CleanOptions configure [Store.Clean].
type CleanOptions struct {
	_ [0]func()

	// Grace is how long a file stays after it has left the store, and how long
	// a writer may go without writing before it is taken for dead. It should
	// exceed the life of any snapshot and the skew between writers' clocks.
	// The default is an hour; a negative value means no wait.
	Grace time.Duration
}

// CleanInfo describes what [Store.Clean] did.
type CleanInfo struct {
	_         [0]func()
	Files     int   // removed
	SizeBytes int64 // of those files
	Waiting   int   // files that the store does not need, left for a later Clean
}

// Clean removes the files that have left the store, and those that dead
// writers never committed. It leaves alone files that a store would not name.
// It also keeps, with a warning, those that were there when the store was
// created and look like an earlier store that lost its manifest.
//
// No grace is too short for safety. A snapshot that loses a file fails with
// ErrSnapshotExpired. Before removing uncommitted files, Clean makes every
// commit that is under way fail with ErrConflict; it puts that off while it
// sees a writer at work.
func (s *Store) Clean(ctx context.Context, opts CleanOptions) (CleanInfo, error) {
	// List first. A listed file that a later manifest lacks is not committed,
	// and one whose epoch that manifest has left behind never will be.
	files, err := listFiles(ctx, s.storage)
	if err != nil {
		return CleanInfo{}, err
	}
	d, err := s.newDraft(ctx)
	if err != nil {
		return CleanInfo{}, err
	}
	grace := cmp.Or(opts.Grace, defaultGrace)
	now := s.now()
	overdue := func(t time.Time) bool { return grace < 0 || now.Sub(t) >= grace }

	// Even when the manifest would not change, removal waits for a commit: the
	// one that made the files garbage may be visible and not yet durable.
	sweep := planSweep(d.base, files, overdue)
	if len(sweep.orphans) > 0 {
		s.logger.WarnContext(ctx, "keeping files from before the store was created: restore their MANIFEST, or remove them yourself",
			"files", len(sweep.orphans), "first", sweep.orphans[0])
	}
	if d.base.generation == 0 || len(sweep.files) == 0 && len(sweep.retired) == len(d.base.retired) {
		return CleanInfo{Waiting: sweep.waiting + len(sweep.files)}, nil
	}
	_, err = s.commit(ctx, d, func(next *manifest) error {
		sweep = planSweep(next, files, overdue)
		next.retired, next.epoch = sweep.retired, sweep.epoch
		return nil
	})
	if err != nil {
		return CleanInfo{}, err
	}

	info := CleanInfo{Files: len(sweep.files), Waiting: sweep.waiting}
	names := make([]string, len(sweep.files))
	for i, f := range sweep.files {
		names[i] = f.Name
		info.SizeBytes += f.SizeBytes
	}
	if err := s.remove(ctx, names); err != nil {
		return CleanInfo{}, err
	}
	return info, nil
}

// sweep is the files to remove, once a manifest has this epoch and these
// retired files.
type sweep struct {
	files   []FileInfo
	waiting int
	orphans []string
	epoch   uint64
	retired []retiredFile
}

func planSweep(m *manifest, files []FileInfo, overdue func(time.Time) bool) sweep {
	plan := sweep{epoch: m.epoch}
	known, expired, kept := map[fileID]bool{}, map[fileID]bool{}, map[fileID]bool{}
	m.visitFiles(func(file fileID) { known[file] = true })
	for _, r := range m.retired {
		switch {
		case r.kept():
			// The entry outlasts the file, which may be away for a restore.
			kept[r.file] = true
		case overdue(time.UnixMilli(r.unixMilli)):
			expired[r.file] = true
			continue
		default:
			plan.waiting++
		}
		plan.retired = append(plan.retired, r)
	}

	var abandoned []FileInfo // but still able to be committed
	writing := false
	for _, f := range files {
		file, ok := parseFileName(f.Name)
		switch {
		case ok && kept[file]:
			plan.orphans = append(plan.orphans, f.Name)
		case !ok, known[file] && !expired[file]:
		case expired[file], file.epoch < m.epoch && overdue(f.ModTime):
			plan.files = append(plan.files, f)
		case file.epoch == m.epoch && overdue(f.ModTime):
			abandoned = append(abandoned, f)
		default:
			writing = writing || file.epoch == m.epoch
			plan.waiting++
		}
	}
	if writing {
		plan.waiting += len(abandoned)
	} else if len(abandoned) > 0 {
		plan.epoch++
		plan.files = append(plan.files, abandoned...)
	}
	return plan
}

// expirePacks forgets some packs that were retired before cutoff, and returns
// their names. Every commit does this, so that a store which only grows needs
// no Clean: a reader that misses a pack loses nothing but time.
func (m *manifest) expirePacks(cutoff time.Time) (names []string) {
	m.retired = slices.DeleteFunc(m.retired, func(r retiredFile) bool {
		expired := r.isPack && r.unixMilli < cutoff.UnixMilli() && len(names) < 4*packFanIn
		if expired {
			names = append(names, r.file.packName())
		}
		return expired
	})
	return names
}
