package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// faultScenario is an operation on a store that has had some commits.
type faultScenario struct {
	name    string
	commits uint32
	mode    store.Options                                            // its filter cache
	setUp   func(context.Context, *store.Store, store.Storage) error // optional, after the commits
	run     func(context.Context, *store.Store) error
	effect  func(modelState) modelState // nil if it changes no answer
}

func faultKeys() keySpace {
	if testenv.Long() {
		return newKeySpace(8, 4, 4)
	}
	return newKeySpace(2, 2, 3)
}

// faultWrites are those of one commit: a third of the keys, some deleted.
func faultWrites(keys keySpace, commit uint32) (writes []modelWrite) {
	for key := int(commit % 3); key < len(keys); key += 3 {
		w := modelWrite{key, commit}
		if (key+int(commit))%5 == 0 {
			w.commit = 0
		}
		writes = append(writes, w)
	}
	return writes
}

func faultState(commits uint32) modelState {
	state := faultKeys().emptyState()
	for commit := range commits {
		state = state.after(faultWrites(state.keys, commit+1))
	}
	return state
}

func faultOptions(mode store.Options, segmentKeys int) store.Options {
	mode.Create, mode.SegmentKeys, mode.CacheBytes, mode.Logger, mode.Segment.BlockBytes = true, segmentKeys, -1, silentLogger, 256
	return mode
}

func faultScenarios() []faultScenario {
	keys := faultKeys()
	batch := func(name string, commits uint32, policy store.DuplicatePolicy, count int) faultScenario {
		writes := faultWrites(keys, commits+1)
		writes = writes[:min(count, len(writes))]
		return faultScenario{
			name: name, commits: commits,
			run:    func(ctx context.Context, s *store.Store) error { return keys.commit(ctx, s, policy, writes) },
			effect: func(m modelState) modelState { return m.after(writes) },
		}
	}
	compact := func(ctx context.Context, s *store.Store) error {
		_, err := s.Compact(ctx, store.CompactOptions{})
		return err
	}
	in := func(mode store.Options, scenario faultScenario) faultScenario {
		scenario.mode = mode
		return scenario
	}
	read := func(ctx context.Context, s *store.Store) error { return readOnPastErrors(ctx, s, faultState(4)) }
	onDemand := store.Options{FilterCacheBytes: 4 << 10}
	unroute := func(ctx context.Context, s *store.Store, _ store.Storage) error { return s.Unroute(ctx) }
	afterUnrouting := batch("commit that routes older segments", 2, store.KeepLast, 2)
	afterUnrouting.setUp = unroute
	return []faultScenario{
		batch("first load", 0, store.KeepLast, len(keys)),
		batch("load that looks for duplicates", 1, store.Reject, len(keys)),
		afterUnrouting,
		in(onDemand, batch("commit that merges routing filters", 7, store.KeepLast, len(keys))),
		{name: "upgrade", commits: 2, setUp: unroute, run: func(ctx context.Context, s *store.Store) error {
			_, err := s.Upgrade(ctx, store.UpgradeOptions{})
			return err
		}},
		{name: "compact", commits: 4, run: compact},
		{name: "rebuild", commits: 3, run: func(ctx context.Context, s *store.Store) error {
			_, err := s.Rebuild(ctx, store.RebuildOptions{Budget: bloomblock.Budget{WastedReads: 1e-6}})
			return err
		}},
		{name: "retention", commits: 3, effect: func(m modelState) modelState { return m.without(1) },
			run: func(ctx context.Context, s *store.Store) error {
				_, err := s.DropOldest(ctx, 1)
				return err
			}},
		{name: "clean", commits: 2,
			setUp: func(ctx context.Context, s *store.Store, storage store.Storage) error {
				abandoned := storagetest.WriteFile(ctx, storage, "segments/1-00000000000000ff-000001.seg", []byte("of a dead writer"))
				return errors.Join(abandoned, compact(ctx, s))
			},
			run: func(ctx context.Context, s *store.Store) error {
				_, err := s.Clean(ctx, store.CleanOptions{Grace: -1})
				return err
			}},
		{name: "open and get", commits: 4, run: read},
		{name: "open and get on demand", commits: 4, mode: onDemand, run: read},
		{name: "open and get unrouted", commits: 4, setUp: unroute, run: read},
	}
}

// readOnPastErrors reads in every way. A wrong answer or a claim of damage
// outranks the errors before it.
func readOnPastErrors(ctx context.Context, s *store.Store, state modelState) error {
	all := make([]int, len(state.keys))
	var errs []error
	for key := range all {
		all[key] = key
		errs = append(errs, state.checkGet(ctx, s, key))
	}
	return errors.Join(append(errs, state.checkMultiGet(ctx, s, all), state.checkScan(ctx, s, lookup.ScanOptions{}))...)
}

// faultOutcome is a state in which a store may be left.
type faultOutcome struct {
	modelState
	// fingerprint tells apart states that give the same answers.
	fingerprint string
}

// faultTrial is a scenario made ready, with what it does when nothing fails.
type faultTrial struct {
	faultScenario
	medium        faultMedium
	before, after faultOutcome
}

func (scenario faultScenario) prepare(ctx context.Context, medium faultMedium) (trial faultTrial, err error) {
	trial = faultTrial{faultScenario: scenario, medium: medium}
	s, err := store.Open(ctx, medium.connect(nil), faultOptions(scenario.mode, 0))
	if err != nil {
		return trial, err
	}
	defer func() { _ = s.Close() }()
	keys := faultKeys()
	for commit := range scenario.commits {
		if err := keys.commit(ctx, s, store.KeepLast, faultWrites(keys, commit+1)); err != nil {
			return trial, err
		}
	}
	if scenario.setUp != nil {
		if err := scenario.setUp(ctx, s, medium.connect(nil)); err != nil {
			return trial, err
		}
	}
	trial.before = faultOutcome{faultState(scenario.commits), storeFingerprint(s)}

	done, err := trial.openAndRun(ctx, medium.clone().connect(nil))
	if err != nil {
		return trial, err
	}
	trial.after = faultOutcome{trial.before.modelState, storeFingerprint(done)}
	if scenario.effect != nil {
		trial.after.modelState = scenario.effect(trial.before.modelState)
	}
	return trial, done.Close()
}

// openAndRun returns the Store if it could be opened, whatever came next.
func (trial faultTrial) openAndRun(ctx context.Context, storage store.Storage) (*store.Store, error) {
	s, err := store.Open(ctx, storage, faultOptions(store.Options{FilterCacheBytes: trial.mode.FilterCacheBytes}, len(faultKeys())/7))
	if err != nil {
		return nil, err
	}
	return s, trial.run(ctx, s)
}

func storeFingerprint(s *store.Store) string {
	var text strings.Builder
	fmt.Fprintf(&text, "format %d, and segments of", s.FormatVersion())
	for _, segment := range s.Segments() {
		fmt.Fprint(&text, " ", segment.Summary.Keys)
	}
	return text.String()
}

// matchOutcome returns the one of allowed that s is in.
func matchOutcome(ctx context.Context, s *store.Store, allowed []faultOutcome) (faultOutcome, error) {
	fingerprint := storeFingerprint(s)
	err := fmt.Errorf("the store has %s; want %s", fingerprint, allowed[0].fingerprint)
	for _, outcome := range allowed {
		if outcome.fingerprint == fingerprint {
			if err = outcome.checkAll(ctx, s); err == nil {
				return outcome, nil
			}
		}
	}
	return faultOutcome{}, err
}

// checkRecovers checks that a store opens in an allowed state with no manual
// step, is sound, takes a commit, and can be cleaned of all that was left behind.
func checkRecovers(ctx context.Context, storage store.Storage, allowed []faultOutcome) (faultOutcome, error) {
	s, err := store.Open(ctx, storage, faultOptions(store.Options{}, 0))
	if err != nil {
		return faultOutcome{}, err
	}
	defer func() { _ = s.Close() }()
	outcome, err := matchOutcome(ctx, s, allowed)
	if err != nil {
		return outcome, err
	}
	writes := []modelWrite{{key: 1, commit: 1001}}
	if err := outcome.keys.commit(ctx, s, store.KeepLast, writes); err != nil {
		return outcome, fmt.Errorf("the next commit: %w", err)
	}
	if _, err := s.Clean(ctx, store.CleanOptions{Grace: -1}); err != nil {
		return outcome, fmt.Errorf("cleaning: %w", err)
	}
	if files, err := storage.List(ctx, "segments"); err != nil || len(files) != len(s.Segments()) {
		return outcome, errors.Join(err, fmt.Errorf("Clean left %d files for %d segments", len(files), len(s.Segments())))
	}
	return outcome, checkVerifies(ctx, storage)
}
