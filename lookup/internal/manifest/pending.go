package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/storage"
)

// Detach returns a context for work that must go on after its caller has
// cancelled: resolving a commit, publishing it, removing files.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}

// Pending is a commit in the making. It owns the files written for it, until the
// manifest does. Several goroutines may call Create at once; nothing else may overlap.
type Pending struct {
	Log  *Log
	Base *Manifest // the newest when it began

	checked         time.Time // when it last read the manifest, if ever
	skipsCheckpoint bool      // for want of space; the root grows instead

	mu     sync.Mutex
	last   File // the newest file; its Writer is also the commit's ID
	files  map[File]struct{}
	marker *File // of a first commit
	// bound means that it has files which cannot be written again under a later epoch.
	bound bool
}

// Begin starts a commit. It reads the newest manifest, because the last one seen
// may be from an epoch long past.
func (l *Log) Begin(ctx context.Context) (*Pending, error) {
	base, err := l.Latest(ctx)
	if err != nil {
		return nil, err
	}
	p := l.BeginFrom(base)
	p.checked = time.Now()
	return p, nil
}

// BeginFrom starts a commit without I/O, from a manifest that may be out of date.
func (l *Log) BeginFrom(base *Manifest) *Pending {
	first := File{Epoch: base.Epoch, Writer: newWriterID(base.id()), Generation: base.Generation}
	return &Pending{Log: l, Base: base, last: first, files: map[File]struct{}{}}
}

// Create starts one of the commit's files.
func (p *Pending) Create(ctx context.Context, kind Kind) (File, *stored.Upload, error) {
	file, err := p.nameFile(ctx, kind)
	if err != nil {
		return File{}, nil, err
	}
	upload, err := p.Log.Files.Create(ctx, file.Name())
	if err != nil {
		return File{}, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[file] = struct{}{} // an upload that fails may appear all the same
	return file, upload, nil
}

// nameFile returns the commit's next file, after whatever must come before one of its kind.
func (p *Pending) nameFile(ctx context.Context, kind Kind) (File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	binds := kind == SegmentFile || kind == AttachmentFile
	if binds && p.checked.IsZero() {
		if _, err := p.catchUp(ctx); err != nil {
			return File{}, err
		}
	}
	if kind == SegmentFile && p.Base.Generation == 0 && p.marker == nil {
		if err := p.writeMarker(ctx); err != nil {
			return File{}, err
		}
	}
	p.bound = p.bound || binds
	p.last.Kind = kind
	p.last.Sequence++
	return p.last, nil
}

// writeMarker shows that the commit's segments are not those of a store that lost its manifest.
func (p *Pending) writeMarker(ctx context.Context) error {
	marker := File{Kind: markerFile, Epoch: p.last.Epoch, Writer: p.last.Writer}
	upload, err := p.Log.Files.Create(ctx, marker.Name())
	if err != nil {
		return err
	}
	p.marker = &marker
	return upload.Finish(ctx, nil)
}

// CanCommit reports whether a file that Create gave is still of use. A filter
// from before a clean-up must be written again.
func (p *Pending) CanCommit(f File) bool { return f.Epoch == p.last.Epoch }

// catchUp reads the newest manifest, and checks that the commit can go on top of it.
func (p *Pending) catchUp(ctx context.Context) (*Manifest, error) {
	base, err := p.Log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	p.checked = time.Now()
	return base, p.rebase(base)
}

// rebase checks that the commit's files can be committed on top of base.
func (p *Pending) rebase(base *Manifest) error {
	switch {
	case !base.MayDescendFrom(p.Base):
		return fmt.Errorf("%w: the store was replaced by another", storage.ErrConflict)
	case base.Epoch != p.last.Epoch && p.bound:
		return errAbandoned
	}
	p.last.Epoch = base.Epoch
	return nil
}

// Explain returns the conflict that lies behind a failure to write or read one
// of the commit's files, or else the error that it was given.
func (p *Pending) Explain(ctx context.Context, err error) error {
	vanished := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrExpired)
	if !vanished || errors.Is(err, fault.ErrDamaged) {
		return err
	}
	if m, readErr := p.Log.Latest(ctx); readErr == nil && m.Epoch != p.Base.Epoch {
		return errAbandoned
	}
	return err
}

var errAbandoned = fmt.Errorf("%w: a clean-up has given this commit's files up as abandoned", storage.ErrConflict)

// Discard removes the files that p still owns. Those that resist are left for a clean-up.
func (p *Pending) Discard(ctx context.Context) error {
	var files []File
	for f := range p.files {
		files = append(files, f)
	}
	marker := p.marker
	p.disown()
	if err := p.Log.removeQuietly(ctx, files); err != nil || marker == nil {
		return err
	}
	return p.Log.removeQuietly(ctx, []File{*marker})
}

// disown leaves the commit's files where they are.
func (p *Pending) disown() {
	clear(p.files)
	p.marker = nil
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
	err := l.Files.Remove(ctx, names)
	if err != nil {
		l.Logger.WarnContext(ctx, "cannot remove a file that nothing needs", "error", err)
	}
	return err
}
