package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// Detach returns a context for work that must go on after its caller has
// cancelled: resolving a commit, publishing it, removing files.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}

// Pending is a commit in the making. It owns the files written for it, until
// the manifest does. It serves one goroutine at a time.
type Pending struct {
	Log  *Log
	Base *Manifest // the newest when it began

	last        File // the newest file; its Writer is also the commit's ID
	files       map[File]struct{}
	hasSegments bool
}

// Begin reads the newest manifest, because the last one seen may be from an
// epoch long past.
func (l *Log) Begin(ctx context.Context) (*Pending, error) {
	base, err := l.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return l.BeginFrom(base), nil
}

// BeginFrom is Begin for a caller that has just read the manifest.
func (l *Log) BeginFrom(base *Manifest) *Pending {
	p := &Pending{Log: l, Base: base, last: File{Epoch: base.epoch, Writer: newWriterID(base.id())}, files: map[File]struct{}{}}
	if base.Format > 1 {
		p.last.Generation = base.Generation
	}
	return p
}

// Create starts one of the commit's files.
func (p *Pending) Create(ctx context.Context, kind Kind) (File, *stored.Upload, error) {
	p.last.Kind = kind
	p.last.Sequence++
	upload, err := p.Log.Storage.Create(ctx, p.last.Name())
	if err == nil {
		p.files[p.last] = struct{}{} // an upload that fails may appear all the same
		p.hasSegments = p.hasSegments || kind == SegmentFile
	}
	return p.last, upload, err
}

// CanCommit reports whether a file that Create gave is still of use. A filter
// file from before a clean-up must be written again.
func (p *Pending) CanCommit(f File) bool { return f.Epoch == p.last.Epoch }

// rebase checks that the commit's segments can be committed on top of base.
func (p *Pending) rebase(base *Manifest) error {
	switch {
	case !base.MayDescendFrom(p.Base):
		return fmt.Errorf("%w: the store was replaced by another", ErrConflict)
	case base.Format < p.Base.Format && p.hasSegments:
		return fmt.Errorf("%w: the store was created meanwhile, in format %d", ErrConflict, base.Format)
	case base.epoch != p.last.Epoch && p.hasSegments:
		return errAbandoned
	}
	p.last.Epoch = base.epoch
	return nil
}

// Explain returns the conflict that lies behind a failure to write or read one
// of the commit's files, or else the error that it was given.
func (p *Pending) Explain(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fault.ErrExpired) || errors.Is(err, fault.ErrDamaged) {
		return err
	}
	if m, readErr := p.Log.Latest(ctx); readErr == nil && m.epoch != p.Base.epoch {
		return errAbandoned
	}
	return err
}

var errAbandoned = fmt.Errorf("%w: a clean-up has given this commit's files up as abandoned", ErrConflict)

// Discard removes the files that p still owns. Those that resist are left for Clean.
func (p *Pending) Discard(ctx context.Context) error {
	files := slices.Collect(maps.Keys(p.files))
	clear(p.files)
	return p.Log.removeQuietly(ctx, files)
}

// removeQuietly removes files even if ctx is done, and logs a failure.
func (l *Log) removeQuietly(ctx context.Context, files []File) error {
	if len(files) == 0 {
		return nil
	}
	ctx, cancel := Detach(ctx)
	defer cancel()
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name()
	}
	err := l.Storage.Remove(ctx, names)
	if err != nil {
		l.Logger.WarnContext(ctx, "cannot remove a file that nothing needs", "error", err)
	}
	return err
}
