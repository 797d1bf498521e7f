package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
)

// maxSettleFailures is how many calls may fail before an outcome is unknown.
const maxSettleFailures = 6

// swap replaces base with next, and sets next's version. It returns nil if
// next is durable, ErrCommitUnknown if that cannot be told, and any other
// error only if next can never take effect.
func (s *Store) swap(ctx context.Context, base, next *manifest) error {
	data, err := next.encode()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	version, err := s.storage.SwapManifest(ctx, base.version, data)
	switch {
	case err == nil:
		next.version = version
		return nil
	case fault.IsNotBegun(err) && errors.Is(err, ErrConflict):
		return errLostRace
	case fault.IsNotBegun(err):
		return fault.IO(manifestName, fault.NoOffset, err)
	}

	ctx, cancel := aftermath(ctx)
	defer cancel()
	doubt := settlement{storage: s.storage, base: base, next: next, data: data}
	for attempt, failures := 0, 0; failures < maxSettleFailures; attempt++ {
		stepErr := doubt.step(ctx)
		if stepErr == nil || errors.Is(stepErr, errLostRace) {
			return stepErr
		}
		// Conflicts with a manifest that moves on are progress, not failure.
		if !doubt.moved || !errors.Is(stepErr, ErrConflict) {
			failures++
			err = stepErr
		}
		if errors.Is(stepErr, errForgotten) || backOff(ctx, attempt, time.Since(start)/4) != nil {
			break
		}
		start = time.Now()
	}
	// The cause is quoted, not wrapped: a caller who saw ErrConflict or a
	// cancellation in it would take the commit for failed.
	return fmt.Errorf("%s: generation %d: %w: %s", storageName(s.storage), next.generation, ErrCommitUnknown, err.Error())
}

var errForgotten = errors.New("too many commits have followed to tell who made it")

// settlement finds out what became of a swap that returned an error.
//
// Reading the manifest is not enough. If the commit is absent, its request may
// still be on its way; if present, the sync that follows the rename may have
// failed. Only a swap that succeeds proves anything, or a rival's commit in
// the same generation.
type settlement struct {
	storage    Storage
	base, next *manifest
	data       []byte

	tookEffect bool    // next has been seen to be part of the store
	seen       Version // at the last read
	moved      bool    // since the read before that
}

// step returns nil or errLostRace once the outcome is certain.
func (t *settlement) step(ctx context.Context) error {
	data, version, err := t.storage.ReadManifest(ctx, "")
	if errors.Is(err, fs.ErrNotExist) && t.base.version == "" {
		version, err = "", nil
	}
	if err != nil {
		return err
	}
	t.seen, t.moved = version, version != t.seen

	if version == t.base.version {
		// Send it again. At most one of the requests can match the token.
		t.next.version, err = t.storage.SwapManifest(ctx, version, t.data)
		return err
	}
	current, err := decodeManifest(data)
	if err != nil {
		return err
	}
	if err := t.lookFor(current); err != nil {
		return err
	}
	// Writing the same bytes back makes them durable, and disturbs nobody.
	if version, err = t.storage.SwapManifest(ctx, version, data); err != nil {
		return err
	}
	if t.next.version = unknownVersion; current.generation == t.next.generation {
		t.next.version = version
	}
	return nil
}

// unknownVersion is the version of a manifest that was replaced before its own
// version was learnt. It is never sent to a Storage.
const unknownVersion Version = "\x00"

// lookFor returns nil if current descends from next.
func (t *settlement) lookFor(current *manifest) error {
	id, _ := t.next.madeBy(t.next.generation)
	maker, known := current.madeBy(t.next.generation)
	switch {
	case current.generation < t.next.generation, known && maker != id:
		return errLostRace
	case known:
		t.tookEffect = true
	default:
		// The ID has been pushed out, but the commit's files carry it too.
		// Orphans prove nothing: they were never committed here.
		committed := *current
		committed.retired = slices.DeleteFunc(slices.Clone(current.retired), retiredFile.kept)
		committed.visitFiles(func(file fileID) { t.tookEffect = t.tookEffect || file.writer == id })
	}
	if !t.tookEffect {
		return errForgotten
	}
	return nil
}
