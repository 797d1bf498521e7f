package manifest

import (
	"cmp"
	"context"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/storage"
)

// DefaultGrace is how long a file stays after it has left the store.
const DefaultGrace = time.Hour

// Cleaned describes what Clean did.
type Cleaned struct {
	Committed *Manifest // nil if there was nothing to do
	Files     int       // removed
	SizeBytes int64     // of those files
	Waiting   int       // files that are not needed, left for a later Clean
}

// Clean removes the files that were retired, or abandoned by their writers, at
// least grace ago. Zero is the default, and a negative grace means no wait.
func (l *Log) Clean(ctx context.Context, grace time.Duration) (Cleaned, error) {
	// List first. A listed file that a later manifest lacks is not committed,
	// and one whose epoch that manifest has left behind never will be.
	files, err := l.Storage.List(ctx, SegmentDir, FilterDir)
	if err != nil {
		return Cleaned{}, err
	}
	p, err := l.Begin(ctx)
	if err != nil {
		return Cleaned{}, err
	}
	grace, now := cmp.Or(grace, DefaultGrace), l.Now()
	overdue := func(t time.Time) bool { return grace < 0 || now.Sub(t) >= grace }

	// Even when the manifest would not change, removal waits for a commit: the
	// one that made the files garbage may be visible and not yet durable.
	sweep := planSweep(p.Base, files, overdue)
	if len(sweep.kept) > 0 {
		l.Logger.WarnContext(ctx, "keeping files from before the store was created: restore their MANIFEST, or remove them yourself",
			"files", len(sweep.kept), "first", sweep.kept[0])
	}
	if p.Base.Generation == 0 || len(sweep.files)+len(sweep.edit.forget) == 0 {
		return Cleaned{Waiting: sweep.waiting + len(sweep.files)}, nil
	}
	committed, err := p.Commit(ctx, func(base *Manifest) (Edit, error) {
		sweep = planSweep(base, files, overdue)
		return sweep.edit, nil
	})
	if err != nil {
		return Cleaned{}, err
	}

	done := Cleaned{Committed: committed, Files: len(sweep.files), Waiting: sweep.waiting}
	names := make([]string, len(sweep.files))
	for i, f := range sweep.files {
		names[i] = f.Name
		done.SizeBytes += f.SizeBytes
	}
	return done, l.Storage.Remove(ctx, names)
}

// sweep is the files to remove once an edit is committed.
type sweep struct {
	edit    Edit
	files   []storage.FileInfo
	waiting int
	kept    []string
}

func planSweep(m *Manifest, files []storage.FileInfo, overdue func(time.Time) bool) (plan sweep) {
	const needed, expired, kept = 1, 2, 3
	states := map[File]int{}
	for f := range m.liveFiles() {
		states[f] = needed
	}
	for _, f := range m.Kept { // the entry outlasts the file, which may be away for a restore
		states[f] = kept
	}
	for _, r := range m.retired() {
		if overdue(time.UnixMilli(r.unixMilli)) {
			states[r.file], plan.edit.forget = expired, append(plan.edit.forget, r.file)
		} else {
			states[r.file] = needed
			plan.waiting++
		}
	}

	var abandoned []storage.FileInfo // but still able to be committed
	writing := false
	for _, f := range files {
		file, ours := ParseName(f.Name)
		switch state := states[file]; {
		case !ours, state == needed:
		case state == kept:
			plan.kept = append(plan.kept, f.Name)
		case state == expired, file.Epoch < m.epoch && overdue(f.ModTime):
			plan.files = append(plan.files, f)
		case file.Epoch == m.epoch && overdue(f.ModTime):
			abandoned = append(abandoned, f)
		default:
			writing = writing || file.Epoch == m.epoch
			plan.waiting++
		}
	}
	if writing {
		plan.waiting += len(abandoned)
	} else if len(abandoned) > 0 {
		plan.edit.advanceEpoch = true
		plan.files = append(plan.files, abandoned...)
	}
	return plan
}
