package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/storage"
)

// maxResolveFailures is how many calls may fail before an outcome is unknown.
const maxResolveFailures = 6

// swap replaces base with next, and sets next's version. It returns nil if
// next is durable, ErrCommitUnknown if that cannot be told, and any other
// error only if next can never take effect.
func (l *Log) swap(ctx context.Context, base, next *Manifest, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	version, err := l.Files.SwapManifest(ctx, base.version, data)
	switch {
	case err == nil:
		next.version = version
		return nil
	case fault.IsNotBegun(err) && errors.Is(err, storage.ErrConflict):
		return errLostRace
	case fault.IsNotBegun(err):
		return fault.IO(Name, fault.NoOffset, err)
	}

	ctx, cancel := Detach(ctx)
	defer cancel()
	if vfs.IsFull(err) {
		l.makeRoom(ctx, false)
	}
	r := resolution{log: l, base: base, next: next, data: data}
	for attempt, failures := 0, 0; failures < maxResolveFailures; attempt++ {
		stepErr := r.step(ctx)
		if stepErr == nil || errors.Is(stepErr, errLostRace) {
			return stepErr
		}
		// Conflicts with a manifest that moves on are progress, not failure.
		if !r.moved || !errors.Is(stepErr, storage.ErrConflict) {
			failures++
			err = stepErr
		}
		if errors.Is(stepErr, errForgotten) {
			break
		}
		if timedOut := backOff(ctx, attempt, time.Since(start)/4); timedOut != nil {
			break
		}
		start = time.Now()
	}
	// The cause is quoted, not wrapped: a caller who saw ErrConflict or a
	// cancellation in it would take the commit for failed.
	unknown := fmt.Errorf("%s: generation %d: %w: %s", l.Files.Name, next.Generation, ErrCommitUnknown, err.Error())
	if vfs.IsFull(err) {
		return fullDisk{unknown}
	}
	return unknown
}

// fullDisk keeps that one cause of an unknown outcome visible, for Clean.
type fullDisk struct{ error }

func (e fullDisk) Unwrap() []error { return []error{e.error, syscall.ENOSPC} }

var errForgotten = errors.New("too many commits have followed to tell who made it")

// resolution finds out what became of a swap that returned an error.
//
// Reading the manifest is not enough. If the commit is absent, its request may
// still be on its way; if present, the sync that follows the rename may have
// failed. Only a swap that succeeds proves anything, or a rival's commit in
// the same generation.
type resolution struct {
	log        *Log
	base, next *Manifest
	data       []byte

	tookEffect bool            // next has been seen to be part of the store
	seen       storage.Version // at the last read
	moved      bool            // since the read before that
}

// step returns nil or errLostRace once the outcome is certain.
func (r *resolution) step(ctx context.Context) error {
	data, version, err := r.log.Files.ReadManifest(ctx, "")
	if errors.Is(err, fs.ErrNotExist) && r.base.version == "" {
		version, err = "", nil
	}
	if err != nil {
		return err
	}
	r.moved = version != r.seen
	r.seen = version

	if version == r.base.version {
		// Send it again. At most one of the requests can match the token.
		r.next.version, err = r.log.Files.SwapManifest(ctx, version, r.data)
		return err
	}
	current, err := r.log.decode(ctx, data, r.base)
	if err != nil {
		return err
	}
	if err := r.lookFor(current); err != nil {
		return err
	}
	// Writing the same bytes back makes them durable, and disturbs nobody.
	if version, err = r.log.Files.SwapManifest(ctx, version, data); err != nil {
		return err
	}
	r.next.version = unknownVersion
	if current.Generation == r.next.Generation {
		r.next.version = version
	}
	return nil
}

// unknownVersion is the version of a manifest that was replaced before its own
// version was learnt. It is never sent to a storage.
const unknownVersion = "\x00"

// lookFor returns nil if current descends from next.
func (r *resolution) lookFor(current *Manifest) error {
	id, _ := r.next.madeBy(r.next.Generation)
	maker, known := current.madeBy(r.next.Generation)
	switch {
	case current.Generation < r.next.Generation, known && maker != id:
		return errLostRace
	case known:
		r.tookEffect = true
	default:
		// The ID has been pushed out, but the commit's files carry it too.
		r.tookEffect = r.tookEffect || slices.ContainsFunc(current.committedFiles(), func(f File) bool { return f.Writer == id })
	}
	if !r.tookEffect {
		return errForgotten
	}
	return nil
}
