package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// modelBackup is a copy of a store, and of what the model knew of it.
type modelBackup struct {
	manifest []byte
	files    map[string][]byte
	live     []string // segments
	state    modelState
	spans    map[segment.ID][2]uint32
}

func (r *modelRun) takeBackup(ctx context.Context) (b *modelBackup, err error) {
	storage := r.connect()
	b = &modelBackup{files: map[string][]byte{}, state: r.settled.Load().modelState, spans: maps.Clone(r.spans)}
	for _, s := range r.writer.Segments() {
		b.live = append(b.live, s.Name)
	}
	for _, dir := range []string{"segments", "filters", "checkpoints"} {
		files, err := storage.List(ctx, dir)
		for i := 0; err == nil && i < len(files); i++ {
			b.files[files[i].Name], err = storagetest.ReadRange(ctx, storage, files[i].Name, 0, int(files[i].SizeBytes))
		}
		if err != nil {
			return nil, err
		}
	}
	b.manifest, _, err = storage.ReadManifest(ctx, "")
	return b, err
}

func overwriteManifest(ctx context.Context, storage store.Storage, data []byte) error {
	_, version, _ := storage.ReadManifest(ctx, "") // which may be absent
	_, err := storage.SwapManifest(ctx, version, data)
	return err
}

// mishap does to the manifest what an operator might, and runs upkeep meanwhile.
// No segment that is live before may be lost. It leaves a sound store, which
// is the one that it found or that of an earlier backup.
func (r *modelRun) mishap(ctx context.Context) error {
	newest, err := r.takeBackup(ctx)
	if err != nil {
		return err
	}
	what, goOnFrom := "restored manifests", r.backup
	switch n := r.random.IntN(4); {
	case n == 0:
		what, goOnFrom, err = "half-copied manifests", newest, r.cutManifest(ctx, newest)
	case n == 1 || r.backup == nil:
		what, goOnFrom, err = "lost manifests", newest, r.loseManifest(ctx, newest)
	default:
		err = r.restoreManifest(ctx)
	}
	// Upkeep may merge away the segments that a restored manifest lists itself.
	atStake := slices.DeleteFunc(slices.Clone(newest.live), func(name string) bool {
		return goOnFrom != newest && slices.Contains(goOnFrom.live, name)
	})
	if err == nil {
		err = r.checkStored(ctx, atStake)
	}
	if err == nil {
		err = r.restoreWhole(ctx, goOnFrom)
	}
	if err == nil {
		err = r.checkStored(ctx, atStake)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	r.counts.add(what, 1)
	return nil
}

func (r *modelRun) cutManifest(ctx context.Context, newest *modelBackup) error {
	// Its size varies with the salt, so it must not use up the run's chance.
	size := int(r.random.Float64() * float64(len(newest.manifest)))
	if err := overwriteManifest(ctx, r.connect(), newest.manifest[:size]); err != nil {
		return err
	}
	if _, err := store.Open(ctx, r.connect(), store.Options{Create: true}); !errors.Is(err, store.ErrDamaged) {
		return wrongAnswer(fmt.Sprintf("Open of %d bytes of the manifest gave %v", size, err))
	}
	return nil
}

func (r *modelRun) loseManifest(ctx context.Context, newest *modelBackup) error {
	storage, filtersToo := r.connect(), r.random.IntN(2) == 0
	err := storage.Delete(ctx, storagetest.ManifestName)
	for name := range newest.files {
		if filtersToo && strings.HasPrefix(name, "filters/") {
			err = errors.Join(err, storage.Delete(ctx, name))
		}
	}
	if err != nil {
		return err
	}
	err = r.withStore(ctx, store.Options{Create: true}, func(*store.Store) error { return nil })
	if len(newest.live) > 0 && !errors.Is(err, store.ErrDamaged) {
		return wrongAnswer(fmt.Sprintf("creating a store over %d segments gave %v", len(newest.live), err))
	}
	return nil
}

// restoreManifest copies back none of the files that the manifest needs.
func (r *modelRun) restoreManifest(ctx context.Context) error {
	commits := r.random.IntN(3)
	if err := overwriteManifest(ctx, r.connect(), r.backup.manifest); err != nil {
		return err
	}
	err := r.withStore(ctx, store.Options{}, func(s *store.Store) error { return r.writeAndTidy(ctx, s, commits, r.backup.state) })
	if errors.Is(err, store.ErrDamaged) {
		r.counts.add("restores that lacked files", 1)
		return nil
	}
	return err
}

// writeAndTidy commits, runs upkeep twice with the default grace, and reads everything.
func (r *modelRun) writeAndTidy(ctx context.Context, s *store.Store, commits int, state modelState) error {
	for key := range commits {
		writes := []modelWrite{{key: key, commit: r.commits + 1}}
		if err := r.keys.commit(ctx, s, store.KeepLast, writes); err != nil {
			return err
		}
		state = state.after(writes)
	}
	for run := range 2 {
		_, mergeErr := s.Compact(ctx, store.CompactOptions{})
		s.ShiftClock(time.Duration(run+1) * 2 * time.Hour)
		_, cleanErr := s.Clean(ctx, store.CleanOptions{})
		for _, err := range []error{mergeErr, cleanErr} {
			if errors.Is(err, store.ErrDamaged) {
				r.counts.add("upkeep refused", 1)
			} else if err != nil {
				return err
			}
		}
	}
	return state.checkAll(ctx, s)
}

// restoreWhole copies a backup over the store, and accepts the rollback.
func (r *modelRun) restoreWhole(ctx context.Context, b *modelBackup) error {
	storage := r.connect()
	for name, data := range b.files {
		if _, err := storagetest.ReadRange(ctx, storage, name, 0, 1); err == nil {
			continue
		}
		if err := storagetest.WriteFile(ctx, storage, name, data); err != nil {
			return err
		}
	}
	if err := overwriteManifest(ctx, storage, b.manifest); err != nil {
		return err
	}
	r.spans, r.backup = maps.Clone(b.spans), nil
	return r.withStore(ctx, store.Options{}, func(s *store.Store) error {
		s.ShiftClock(2 * time.Hour)
		_, err := s.Clean(ctx, store.CleanOptions{})
		if errors.Is(err, store.ErrDamaged) {
			_, err = s.Clean(ctx, store.CleanOptions{})
		}
		err = errors.Join(err, s.Refresh(ctx))
		step := &modelStep{modelState: b.state}
		step.generation.Store(s.Generation())
		r.settled.Store(step)
		return errors.Join(err, b.state.checkAll(ctx, s), checkVerifies(ctx, storage))
	})
}

func (r *modelRun) withStore(ctx context.Context, opts store.Options, use func(*store.Store) error) error {
	opts.Logger = silentLogger
	s, err := store.Open(ctx, r.connect(), opts)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

func (r *modelRun) checkStored(ctx context.Context, names []string) error {
	for _, name := range names {
		if _, err := storagetest.ReadRange(ctx, r.connect(), name, 0, 1); err != nil {
			return fmt.Errorf("the only copy of a commit is lost: %w", err)
		}
	}
	return nil
}
