package bench

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

const (
	batchKeys = 256
	// modelKeys real keys show the generator what absent ones should look like.
	modelKeys = 512
	// samplers is enough concurrent reads to hide a bucket's latency.
	samplers = 32
)

// answer looks keys up, to learn what every run must return.
func (s *subject) answer(ctx context.Context, keys [][]byte) ([]rig.Lookup, error) {
	results, err := s.store.MultiGet(ctx, keys)
	lookups := make([]rig.Lookup, len(results))
	for i, result := range results {
		lookups[i] = rig.NewLookup(keys[i], result.Value, result.Found)
	}
	return lookups, err
}

// storeKeys draws keys from the data blocks of a store, and makes absent keys
// after their pattern.
type storeKeys struct {
	subject  *subject
	progress rig.Progress
	deadline func() deadline

	random    *rand.Rand
	keysUpTo  []uint64 // by segment, cumulative
	indexes   []lazyIndex
	generator *survey.Generator
	// existing counts the generated keys that turned out to be present.
	existing int
}

type lazyIndex struct {
	once  sync.Once
	index *table.Index
	err   error
}

func newStoreKeys(s *subject, progress rig.Progress, deadline func() deadline) *storeKeys {
	k := &storeKeys{subject: s, progress: progress, deadline: deadline, random: newRandom(), indexes: make([]lazyIndex, len(s.segments))}
	var total uint64
	for _, seg := range s.segments {
		total += seg.Summary.Keys
		k.keysUpTo = append(k.keysUpTo, total)
	}
	return k
}

// pickSegment favours segments in proportion to their keys.
func (k *storeKeys) pickSegment(random *rand.Rand) int {
	i, _ := slices.BinarySearch(k.keysUpTo, 1+random.Uint64N(k.subject.keys))
	return i
}

func (k *storeKeys) present(ctx context.Context, n int) ([]rig.Lookup, error) {
	return k.collect("sampling present keys", n, func(n int) ([]rig.Lookup, error) {
		keys, err := k.sample(ctx, n)
		if err != nil {
			return nil, err
		}
		lookups, err := k.subject.answer(ctx, keys)
		if err != nil {
			return nil, err
		}
		missing, present := split(lookups)
		return present, k.subject.checkDeleted(ctx, missing)
	})
}

// checkDeleted makes sure that a tombstone, and not a wrong filter, is why keys
// from the store's own blocks were not found.
func (s *subject) checkDeleted(ctx context.Context, missing []rig.Lookup) error {
	return parallel.Each(ctx, len(missing), samplers, func(i int) error {
		e, err := s.store.Explain(ctx, missing[i].Key)
		if err == nil && e.Steps[len(e.Steps)-1].Outcome != lookup.Deleted {
			err = fault.Damaged(s.storage.String(), fault.NoOffset, "key %.200q is stored but is not found; 'skipstone verify' says why", missing[i].Key)
		}
		return err
	})
}

func (k *storeKeys) absent(ctx context.Context, n int) ([]rig.Lookup, error) {
	if k.generator == nil && n > 0 {
		models, err := k.sample(ctx, modelKeys)
		if err != nil {
			return nil, err
		}
		var ranges []survey.Range
		for _, seg := range k.subject.segments {
			ranges = append(ranges, survey.Range{Smallest: seg.Summary.Smallest, Largest: seg.Summary.Largest, Keys: seg.Summary.Keys})
		}
		k.generator = survey.NewGenerator(models, ranges)
	}
	return k.collect("making absent keys", n, func(n int) ([]rig.Lookup, error) {
		lookups, err := k.subject.answer(ctx, k.generator.Keys(n))
		absent, existing := split(lookups)
		k.existing += len(existing)
		if len(existing) > max(len(absent), batchKeys/8) {
			k.generator.Lengthen() // keys of this shape are nearly all taken
		}
		return absent, err
	})
}

// collect gathers n lookups from batches that may each yield fewer than they
// were asked for. It gives up at the deadline, or when batches stay empty.
func (k *storeKeys) collect(stage string, n int, batch func(n int) ([]rig.Lookup, error)) ([]rig.Lookup, error) {
	const maxEmptyBatches = 8
	var lookups []rig.Lookup
	for empty, end := 0, k.deadline(); len(lookups) < n && empty < maxEmptyBatches && !end.passed(); {
		more, err := batch(min(batchKeys, max(batchKeys/4, n-len(lookups))))
		if err != nil {
			return nil, err
		}
		if empty++; len(more) > 0 {
			empty = 0
		}
		lookups = append(lookups, more[:min(len(more), n-len(lookups))]...)
		k.progress(stage, int64(len(lookups)), int64(n))
	}
	return lookups, nil
}

// sample takes each key from a block chosen for it alone. Neighbours from one
// block would be cheaper, but their lookups would then share a read.
func (k *storeKeys) sample(ctx context.Context, n int) ([][]byte, error) {
	keys, seed := make([][]byte, n), k.random.Uint64()
	err := parallel.Each(ctx, n, samplers, func(i int) (err error) {
		keys[i], err = k.sampleKey(ctx, rand.New(rand.NewPCG(seed, uint64(i))))
		return err
	})
	return keys, err
}

func (k *storeKeys) sampleKey(ctx context.Context, random *rand.Rand) (chosen []byte, err error) {
	i := k.pickSegment(random)
	seg, lazy := k.subject.segments[i], &k.indexes[i]
	err = k.subject.withFile(ctx, seg, func(f segment.File) error {
		lazy.once.Do(func() { lazy.index, lazy.err = table.ReadIndex(ctx, f, refOf(seg)) })
		if lazy.err != nil || lazy.index.Blocks() == 0 {
			return lazy.err
		}
		seen := 0
		_, err := table.NewChecker(f, lazy.index).Check(ctx, random.IntN(lazy.index.Blocks()), func(key []byte, _ uint64, _ bool) {
			if seen++; random.IntN(seen) == 0 {
				chosen = bytes.Clone(key)
			}
		})
		return err
	})
	return chosen, err
}
