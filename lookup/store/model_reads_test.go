package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// modelSnapshot is a snapshot that the writer keeps while the store moves on.
type modelSnapshot struct {
	*store.Snapshot
	state     modelState
	mayExpire bool // a Clean has run since
}

// read checks the writer's store, and one of its old snapshots.
func (r *modelRun) read(ctx context.Context) error {
	state := r.settled.Load().modelState
	reads, err := state.checkSome(ctx, r.writer, r.random, 100)
	if err != nil {
		return err
	}
	r.counts.add("reads", reads)
	r.counts.add("operations", reads)

	if r.random.IntN(4) == 0 {
		snapshot, err := r.writer.Snapshot(ctx)
		if err != nil {
			return err
		}
		r.snapshots = append(r.snapshots, modelSnapshot{Snapshot: snapshot, state: state})
	}
	if len(r.snapshots) == 0 {
		return nil
	}
	// Whether it has expired depends on the salt, so it must not use up the run's chance.
	old, random := pickOne(r.random, r.snapshots...), rand.New(rand.NewPCG(r.random.Uint64(), 0))
	reads, err = old.state.checkSome(ctx, old, random, 10)
	r.counts.add("snapshot reads", reads)
	if old.mayExpire && errors.Is(err, store.ErrSnapshotExpired) {
		r.counts.add("snapshots expired", 1)
	} else if err != nil {
		return fmt.Errorf("a snapshot of generation %d: %w", old.Generation(), err)
	}
	return nil
}

// checkSome makes calls of every kind, and returns how many lookups and scans they held.
func (m modelState) checkSome(ctx context.Context, r modelReader, random *rand.Rand, calls int) (reads int, err error) {
	for ; calls > 0 && err == nil; calls-- {
		reads++
		switch key, n := random.IntN(len(m.keys)), random.IntN(100); {
		case n < 88:
			err = m.checkGet(ctx, r, key)
		case n < 91:
			var why lookup.Explanation
			if why, err = r.Explain(ctx, m.keys[key]); err == nil {
				err = m.checkAnswer(key, why.Value, why.Found)
			}
		case n < 96:
			keys := make([]int, 1+random.IntN(40))
			for i := range keys {
				keys[i] = random.IntN(len(m.keys))
			}
			reads += len(keys) - 1
			err = m.checkMultiGet(ctx, r, keys)
		default:
			err = m.checkScan(ctx, r, m.keys.randomScan(random))
		}
	}
	return reads, err
}

// randomScan chooses scans that each prefix rule covers, and ones that it does not.
func (keys keySpace) randomScan(random *rand.Rand) (opts lookup.ScanOptions) {
	at := random.IntN(len(keys))
	key := keys[at]
	switch random.IntN(8) {
	case 0:
		opts.Start, opts.End = key, keys[min(at+random.IntN(30), len(keys)-1)]
	case 1, 2:
		opts.SuffixBytes = min(len(key), pickOne(random, 5, 5, 4))
		opts.Prefix = key[:len(key)-opts.SuffixBytes]
	case 3:
		opts.Start = key
		fallthrough
	default:
		opts.Prefix = key[:min(len(key), 2+random.IntN(8))]
	}
	return opts
}

// modelReaders read while the writer works.
type modelReaders struct {
	group errgroup.Group
	prods []chan struct{}
}

func (r *modelRun) startReaders(ctx context.Context, stores ...*store.Store) *modelReaders {
	readers := &modelReaders{}
	for i, s := range stores {
		prods, random := make(chan struct{}, 1), rand.New(rand.NewPCG(r.random.Uint64(), 0))
		readers.prods = append(readers.prods, prods)
		readers.group.Go(func() error {
			for range prods {
				if err := r.readBeside(ctx, s, random); err != nil {
					return fmt.Errorf("reader %d: %w", i, err)
				}
			}
			return nil
		})
	}
	return readers
}

// prod starts a burst of reads in each reader that is idle.
func (m *modelReaders) prod() {
	for _, prods := range m.prods {
		select {
		case prods <- struct{}{}:
		default:
		}
	}
}

func (m *modelReaders) stop() error {
	for _, prods := range m.prods {
		close(prods)
	}
	return m.group.Wait()
}

// readBeside checks that each answer was true at some moment during its call,
// and that a snapshot is true to its generation throughout.
func (r *modelRun) readBeside(ctx context.Context, s *store.Store, random *rand.Rand) error {
	const gets = 40
	for range gets {
		step, key := r.settled.Load(), random.IntN(len(r.keys))
		value, found, err := s.Get(ctx, r.keys[key])
		if err != nil {
			return err
		}
		for step.checkAnswer(key, value, found) != nil && step.next.Load() != nil {
			step = step.next.Load()
		}
		if err := step.checkAnswer(key, value, found); err != nil {
			return err
		}
	}
	r.counts.add("concurrent reads", gets)

	step := r.settled.Load()
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return err
	}
	if snapshot.Generation() < step.generation.Load() {
		return wrongAnswer(fmt.Sprintf("a snapshot of generation %d, after %d had been committed", snapshot.Generation(), step.generation.Load()))
	}
	// Past the last step whose generation is known lies the one under way.
	for step.generation.Load() < snapshot.Generation() && step.next.Load() != nil {
		if next := step.next.Load(); next.generation.Load() == 0 {
			step = next
			break
		}
		step = step.next.Load()
	}
	reads, err := step.checkSome(ctx, snapshot, random, 20)
	r.counts.add("concurrent reads", reads)
	if errors.Is(err, store.ErrSnapshotExpired) {
		return nil
	}
	return err
}
