package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

var (
	modelKinds  = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}
	modelCodecs = []segment.Compression{segment.NoCompression, segment.S2, segment.Zstd}
	modelRules  = []segment.PrefixRule{
		segment.NoPrefix(), segment.FixedPrefix(3), segment.FixedPrefix(6), segment.DelimitedPrefix('/'), segment.WithoutSuffix(5),
	}
)

// TestModel drives whole stores at random against a plain table of what they
// should hold. The seed fixes the operations; salts and timing still vary.
func TestModel(t *testing.T) {
	operations := int64(150_000)
	switch {
	case testenv.Long():
		operations = 10_000_000
	case testing.Short():
		operations = 20_000
	}
	counts := &modelCounts{n: map[string]int64{}}
	// Only the writer's operations count towards the total, as it is they that
	// the seed fixes.
	for seed := uint64(0); counts.get("operations") < operations && !t.Failed(); seed++ {
		if err := newModelRun(seed, counts).play(t.Context()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Log(counts)
	if testing.Short() {
		return
	}
	for _, what := range []string{
		"compactions", "rebuilds", "segments dropped", "files cleaned", "snapshots expired", "concurrent reads",
		"filter skips", "false positives", "prefix skips", "unroutings", "routing filters", "pages read on demand", "upgrades",
		"restored manifests", "lost manifests", "half-copied manifests", "upkeep refused",
	} {
		if counts.get(what) == 0 {
			t.Errorf("the run had no %s", what)
		}
	}
}

type modelCounts struct {
	mu sync.Mutex
	n  map[string]int64
}

func (c *modelCounts) add(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n[what] += int64(n)
}

func (c *modelCounts) get(what string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.n[what]
}

func (c *modelCounts) String() string { return fmt.Sprint(c.n) }

// modelStep is one state in a store's history. The writer links it before the
// commit that leads to it, since a reader may see that commit at any moment.
type modelStep struct {
	modelState
	generation atomic.Uint64 // set once the commit has returned
	next       atomic.Pointer[modelStep]
}

// modelRun is the life of one store.
type modelRun struct {
	seed    uint64
	random  *rand.Rand
	counts  *modelCounts
	keys    keySpace
	connect func() store.Storage

	writer  *store.Store
	settled atomic.Pointer[modelStep]
	commits uint32
	// spans says which commits each segment may hold records of.
	spans     map[segment.ID][2]uint32
	snapshots []modelSnapshot
	backup    *modelBackup // of some earlier generation, or nil
}

func newModelRun(seed uint64, counts *modelCounts) *modelRun {
	r := &modelRun{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), counts: counts, spans: map[segment.ID][2]uint32{}}
	r.keys = newKeySpace(4+r.random.IntN(30), 2+r.random.IntN(20), 4)
	r.settled.Store(&modelStep{modelState: r.keys.emptyState()})
	mem, disk := storagetest.NewMem(), storagetest.NewDisk()
	if seed%2 == 0 {
		r.connect = func() store.Storage { return mem }
	} else {
		r.connect = func() store.Storage { return storagetest.DirOn(disk.Mount(nil), "store") }
	}
	return r
}

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (r *modelRun) play(ctx context.Context) error {
	const sessions = 3
	for session := range sessions {
		opts := randomReadOptions(r.random)
		opts.Create, opts.SegmentKeys, opts.BatchBytes = true, pickOne(r.random, 7, 40, 150, 0), pickOne[int64](r.random, 8<<10, 0, 0)
		// Each kind meets each codec in turn; the last opening inherits them.
		turn := int(r.seed)*2 + session
		if session < sessions-1 {
			opts.Segment = segment.Options{
				Filter:      r.randomFilter(modelKinds[turn%3]),
				Compression: modelCodecs[turn/3%3],
				BlockBytes:  pickOne(r.random, 256, 1024, 4096),
				PrefixRule:  modelRules[turn%len(modelRules)],
			}
		}
		err := r.session(ctx, opts)
		if err == nil {
			err = r.mishap(ctx)
		}
		if err != nil {
			return fmt.Errorf("session %d: %w", session, err)
		}
	}
	r.counts.add("stores", 1)
	return nil
}

func randomReadOptions(random *rand.Rand) store.Options {
	return store.Options{
		CacheBytes:       pickOne[int64](random, -1, 16<<10, 0, 0),
		MaxOpenFiles:     pickOne(random, 2, 0, 0),
		OverlapReads:     pickOne(random, 4, 0, 0),
		FilterCacheBytes: pickOne[int64](random, 1, 8<<10, 1<<20, 0, 0, 0),
		DisableFilters:   random.IntN(8) == 0,
		Logger:           silentLogger,
	}
}

func (r *modelRun) randomFilter(kind bloomblock.Kind) bloomblock.Options {
	if r.random.IntN(4) == 0 {
		return bloomblock.Options{Kind: kind, BitsPerKey: pickOne(r.random, 3, 9.5, 20)}
	}
	return bloomblock.Options{Kind: kind, FalsePositiveRate: pickOne(r.random, 0.4, 0.05, 0.001, 1e-5)}
}

// session opens the store, works on it beside two readers, and closes it.
func (r *modelRun) session(ctx context.Context, writerOpts store.Options) (err error) {
	if r.writer, err = store.Open(ctx, r.connect(), writerOpts); err != nil {
		return err
	}
	defer r.closeCounting(r.writer, writerOpts)
	r.writer.LimitMerges(pickOne[int64](r.random, 1<<20, 128<<20), pickOne[uint64](r.random, 200, 1<<20))
	r.snapshots = nil
	if err := r.settled.Load().checkAll(ctx, r.writer); err != nil {
		return fmt.Errorf("on opening: %w", err)
	}

	opts := randomReadOptions(r.random)
	opts.Create, opts.Strict = true, true
	other, err := store.Open(ctx, r.connect(), opts)
	if err != nil {
		return err
	}
	defer r.closeCounting(other, opts)
	readers := r.startReaders(ctx, r.writer, other)

	for step := 0; step < 30 && err == nil; step++ {
		readers.prod()
		if err = r.change(ctx); err == nil {
			err = r.read(ctx)
		}
		if err == nil && r.random.IntN(10) == 0 {
			r.backup, err = r.takeBackup(ctx)
		}
	}
	readErr := readers.stop()
	if err == nil {
		err = readErr
	}
	if err != nil {
		return err
	}
	if n := r.writer.Stats().UnfilteredSegments; n > 0 && !writerOpts.DisableFilters {
		return fmt.Errorf("%d sound filters are bypassed", n)
	}
	return checkVerifies(ctx, r.connect())
}

func (r *modelRun) closeCounting(s *store.Store, opts store.Options) {
	stats := s.Stats()
	r.counts.add("routing filters", stats.RoutingFilters)
	if opts.FilterCacheBytes > 0 {
		r.counts.add("pages read on demand", int(stats.FilterReads))
	}
	r.counts.add("filter skips", int(stats.FilterSkips))
	r.counts.add("false positives", int(stats.FalsePositives))
	r.counts.add("prefix skips", int(stats.PrefixSkips))
	_ = s.Close()
}

func (r *modelRun) change(ctx context.Context) error {
	state := r.settled.Load().modelState
	switch n := r.random.IntN(100); {
	case n < 66 || r.writer.Generation() == 0:
		return r.commitBatch(ctx, state)
	case n < 77:
		return r.advance("compactions", state, func() error {
			_, err := r.writer.Compact(ctx, store.CompactOptions{Tiered: n < 74})
			return err
		})
	case n < 79:
		return r.advance("upgrades", state, func() error {
			_, err := r.writer.Upgrade(ctx, store.UpgradeOptions{})
			return err
		})
	case n < 83:
		return r.rebuild(ctx, state)
	case n < 88:
		return r.dropOldest(ctx, state)
	case n < 94:
		for i := range r.snapshots {
			r.snapshots[i].mayExpire = true
		}
		return r.advance("clean-ups", state, func() error {
			info, err := r.writer.Clean(ctx, store.CleanOptions{Grace: -1})
			r.counts.add("files cleaned", info.Files)
			return err
		})
	default:
		return r.advance("unroutings", state, func() error { return r.writer.Unroute(ctx) })
	}
}

// advance runs a change that should lead to state.
func (r *modelRun) advance(what string, state modelState, change func() error) error {
	step := &modelStep{modelState: state}
	r.settled.Load().next.Store(step)
	if err := change(); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	step.generation.Store(r.writer.Generation())
	r.settled.Store(step)
	r.counts.add(what, 1)
	r.counts.add("operations", 1)
	r.trackSpans()
	return nil
}

// trackSpans credits new segments to the last batch, unless they replace others.
func (r *modelRun) trackSpans() {
	span, spans := [2]uint32{r.commits, 0}, map[segment.ID][2]uint32{}
	var fresh []segment.ID
	for _, s := range r.writer.Segments() {
		if known, ok := r.spans[s.Summary.ID]; ok {
			spans[s.Summary.ID] = known
			delete(r.spans, s.Summary.ID)
		} else {
			fresh = append(fresh, s.Summary.ID)
		}
	}
	if len(r.spans) == 0 {
		span[1] = r.commits
	}
	for _, gone := range r.spans {
		span = [2]uint32{min(span[0], gone[0]), max(span[1], gone[1])}
	}
	for _, id := range fresh {
		spans[id] = span
	}
	r.spans = spans
}

func (r *modelRun) commitBatch(ctx context.Context, state modelState) error {
	r.commits++
	// Some batches span all the keys, and some a narrow range.
	width := pickOne(r.random, len(r.keys), len(r.keys), 1+r.random.IntN(len(r.keys)))
	first, deletes := r.random.IntN(len(r.keys)-width+1), pickOne(r.random, 0, 0.2, 0.2, 1)
	writes := make([]modelWrite, r.random.IntN(pickOne(r.random, 3, 100, 400)))
	for i := range writes {
		writes[i].key = first + r.random.IntN(width)
		if r.random.Float64() >= deletes {
			writes[i].commit = r.commits
		}
	}
	policy, effective := store.KeepLast, slices.Clone(writes)
	if r.random.IntN(4) == 0 {
		policy = store.KeepFirst
		slices.Reverse(effective)
	}
	r.counts.add("writes", len(writes))
	r.counts.add("operations", len(writes))
	return r.advance("batches", state.after(effective), func() error { return r.keys.commit(ctx, r.writer, policy, writes) })
}

func (r *modelRun) rebuild(ctx context.Context, state modelState) error {
	opts := toWaste(pickOne(r.random, 0, 1e-6, 0.1, 0.9))
	if len(r.spans) > 0 && r.random.IntN(4) == 0 { // memory needs keys to share it
		opts.Budget = bloomblock.Budget{MemoryBytes: uint64(1+len(r.spans)) * 2000}
	}
	return r.advance("rebuilds", state, func() error {
		_, err := r.writer.Rebuild(ctx, opts)
		return err
	})
}

// dropOldest drops segments up to a point that divides the commits cleanly,
// since the model does not know which of a commit's records a segment holds.
func (r *modelRun) dropOldest(ctx context.Context, state modelState) error {
	segments := r.writer.Segments()
	n, last := 0, uint32(0)
	for atLeast := r.random.IntN(len(segments)/2 + 1); n < len(segments); n++ {
		span := r.spans[segments[n].Summary.ID]
		if n >= atLeast && span[0] > last {
			break
		}
		last = max(last, span[1])
	}
	r.counts.add("segments dropped", n)
	return r.advance("retentions", state.without(last), func() error {
		_, err := r.writer.DropOldest(ctx, n)
		return err
	})
}
