package storebench

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

const (
	// batchKeys is how many keys are looked up at once, to learn their answers.
	batchKeys = 256
	// modelKeys real keys show the generator what absent ones should look like.
	modelKeys = 512
	// samplers is enough concurrent reads to hide a bucket's latency.
	samplers = 32
)

// storeKeys is the keySource of a user's store. It draws present keys from the data
// blocks, and makes absent keys after their pattern.
type storeKeys struct {
	subject  *subject
	progress rig.Progress
	limit    time.Duration // on each search for keys; zero for none

	random    *rand.Rand
	keysUpTo  []uint64    // by segment, cumulative
	indexes   []lazyIndex // by segment
	generator *survey.Generator
	// existing counts the generated keys that turned out to be present.
	existing int
}

// lazyIndex is a segment's index, read by the first sampler that needs it.
type lazyIndex struct {
	once  sync.Once
	index *table.Index
	err   error
}

func (b *benchmark) newStoreKeys() *storeKeys {
	k := &storeKeys{
		subject:  b.subject,
		progress: b.opts.Progress,
		limit:    b.timeLimit(searchLimit),
		random:   newRandom(),
		indexes:  make([]lazyIndex, len(b.subject.segments)),
	}
	var total uint64
	for _, seg := range b.subject.segments {
		total += seg.Summary.Keys
		k.keysUpTo = append(k.keysUpTo, total)
	}
	return k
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
		key := missing[i].Key
		explanation, err := s.store.Explain(ctx, key)
		if err != nil {
			return err
		}
		last := explanation.Steps[len(explanation.Steps)-1]
		if last.Outcome != lookup.Deleted {
			return fault.Damaged(s.storage.String(), fault.NoOffset,
				"key %.200q is stored but is not found; 'skipstone verify' says why", key)
		}
		return nil
	})
}

func (k *storeKeys) absent(ctx context.Context, n int) ([]rig.Lookup, error) {
	if k.generator == nil && n > 0 {
		if err := k.makeGenerator(ctx); err != nil {
			return nil, err
		}
	}
	return k.collect("making absent keys", n, func(n int) ([]rig.Lookup, error) {
		lookups, err := k.subject.answer(ctx, k.generator.Keys(n))
		if err != nil {
			return nil, err
		}
		absent, existing := split(lookups)
		k.existing += len(existing)
		if len(existing) > max(len(absent), batchKeys/8) {
			k.generator.Lengthen() // keys of this shape are nearly all taken
		}
		return absent, nil
	})
}

func (k *storeKeys) makeGenerator(ctx context.Context) error {
	models, err := k.sample(ctx, modelKeys)
	if err != nil {
		return err
	}
	var ranges []survey.Range
	for _, seg := range k.subject.segments {
		ranges = append(ranges, survey.Range{Smallest: seg.Summary.Smallest, Largest: seg.Summary.Largest, Keys: seg.Summary.Keys})
	}
	k.generator = survey.NewGenerator(models, ranges)
	return nil
}

// collect gathers n lookups from batches that may each yield fewer than they
// were asked for. It gives up at the time limit, or when batches stay empty.
func (k *storeKeys) collect(stage string, n int, batch func(n int) ([]rig.Lookup, error)) ([]rig.Lookup, error) {
	const minBatchKeys, maxEmptyBatches = batchKeys / 4, 8
	var lookups []rig.Lookup
	emptyBatches := 0
	deadline := deadlineAfter(k.limit)
	for len(lookups) < n && emptyBatches < maxEmptyBatches && !deadline.passed() {
		lacking := n - len(lookups)
		more, err := batch(min(batchKeys, max(minBatchKeys, lacking)))
		if err != nil {
			return nil, err
		}
		if len(more) == 0 {
			emptyBatches++
		} else {
			emptyBatches = 0
		}
		lookups = append(lookups, more[:min(len(more), lacking)]...)
		k.progress(stage, int64(len(lookups)), int64(n))
	}
	return lookups, nil
}

// sample takes each key from a block chosen for it alone. Neighbours from one
// block would be cheaper, but their lookups would then share a read.
func (k *storeKeys) sample(ctx context.Context, n int) ([][]byte, error) {
	keys := make([][]byte, n)
	seed := k.random.Uint64()
	err := parallel.Each(ctx, n, samplers, func(i int) (err error) {
		keys[i], err = k.sampleKey(ctx, rand.New(rand.NewPCG(seed, uint64(i))))
		return err
	})
	return keys, err
}

// sampleKey picks a segment in proportion to its keys, then one of its blocks, and then a key.
func (k *storeKeys) sampleKey(ctx context.Context, random *rand.Rand) (chosen []byte, err error) {
	i, _ := slices.BinarySearch(k.keysUpTo, 1+random.Uint64N(k.subject.keys))
	seg := k.subject.segments[i]
	lazy := &k.indexes[i]
	err = k.subject.withFile(ctx, seg, func(f segment.File) error {
		lazy.once.Do(func() { lazy.index, lazy.err = table.ReadIndex(ctx, f, refOf(seg)) })
		if lazy.err != nil || lazy.index.Blocks() == 0 {
			return lazy.err
		}

		// The nth key replaces the choice once in n times, which gives each the same chance.
		seen := 0
		block := random.IntN(lazy.index.Blocks())
		_, err := table.NewChecker(f, lazy.index).Check(ctx, block, func(key []byte, _ uint64, _ bool) {
			seen++
			if random.IntN(seen) == 0 {
				chosen = bytes.Clone(key)
			}
		})
		return err
	})
	return chosen, err
}
