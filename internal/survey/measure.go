package survey

import (
	"context"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

// Experiment says which keys to measure with: the given ones, or so many
// generated ones.
type Experiment struct {
	Generate int
	Keys     [][]byte
	// Progress, if set, is called from several goroutines.
	Progress func(done, total int64)
}

// MaxKeys bounds an experiment, which holds all of its keys in memory.
const MaxKeys = 10_000_000

// outcome is what an experiment found. Only keys that no file holds count.
type outcome struct {
	Absent uint64
	// Present counts the given keys that were left out because a file holds
	// them or their tombstone.
	Present uint64
	// FalsePositives has, for each file, the absent keys that its filter
	// passed, in its range or not.
	FalsePositives []uint64
	// WastedReads counts the times that an absent key passed both a range and
	// a filter.
	WastedReads uint64
}

// Measures reports whether the experiment has any keys to try.
func (e Experiment) Measures() bool { return e.Generate > 0 || len(e.Keys) > 0 }

// Validate refuses an experiment that is ambiguous or too large.
func (e Experiment) Validate() error {
	if e.Generate != 0 && len(e.Keys) > 0 {
		return fault.Invalid("measure with generated keys or with given ones, not both")
	}
	if n := e.Generate + len(e.Keys); n < 0 || n > MaxKeys {
		return fault.Invalid("cannot measure with %d keys: the limit is %d", n, MaxKeys)
	}
	return nil
}

// run carries out the experiment. An empty one reads nothing. A key given
// twice counts once, since it is no second trial.
func (e Experiment) run(ctx context.Context, files []File, routers ...Router) (outcome, error) {
	result := outcome{FalsePositives: make([]uint64, len(files))}
	if err := e.Validate(); err != nil || !e.Measures() {
		return result, err
	}

	absent, present, err := e.chooseKeys(ctx, files)
	if err != nil {
		return result, err
	}
	result.Absent = uint64(len(absent.keys))
	result.Present = uint64(present)

	var wasted atomic.Uint64
	err = e.eachFile(ctx, files, func(i int) error {
		passed, reads := absent.tryFilter(files[i])
		result.FalsePositives[i] = passed
		if !files[i].Routed {
			wasted.Add(reads)
		}
		return nil
	})
	if err != nil {
		return result, err
	}
	for _, router := range routers {
		wasted.Add(absent.tryRouter(router, files))
	}
	result.WastedReads = wasted.Load()
	return result, nil
}

// chooseKeys returns the absent keys to try, and how many of the given ones it left out.
func (e Experiment) chooseKeys(ctx context.Context, files []File) (absent probes, present int, err error) {
	if e.Generate > 0 {
		absent, err = e.generateAbsent(ctx, files)
		return absent, 0, err
	}
	given := newProbes(e.Keys)
	absent, err = e.absentOnly(ctx, files, given)
	return absent, len(given.keys) - len(absent.keys), err
}

// AbsentKeys returns the keys that an experiment with Generate would try, in order.
func (e Experiment) AbsentKeys(ctx context.Context, files []File) ([][]byte, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	absent, err := e.generateAbsent(ctx, files)
	return absent.keys, err
}

// generateAbsent makes keys like the files' own and inside their ranges, in
// rounds, until enough have proved absent. The same files give the same keys.
func (e Experiment) generateAbsent(ctx context.Context, files []File) (probes, error) {
	// The first round is a small trial, which shows whether keys must be longer.
	const firstRound = 1000
	sample, err := sampleKeys(ctx, files)
	if err != nil {
		return probes{}, err
	}
	generator := NewGenerator(sample, rangesOf(files))

	var absent [][]byte
	for round := min(e.Generate, firstRound); round > 0; round = e.Generate - len(absent) {
		keys := generator.Keys(round)
		if len(keys) == 0 {
			break
		}
		found, err := e.absentOnly(ctx, files, newProbes(keys))
		if err != nil {
			return probes{}, err
		}
		if 2*len(found.keys) < len(keys) { // most of this shape exist
			generator.Lengthen()
		}
		absent = append(absent, found.keys...)
	}
	return newProbes(absent), nil
}

// absentOnly resolves every "maybe" by an exact read, and drops the keys found.
func (e Experiment) absentOnly(ctx context.Context, files []File, p probes) (probes, error) {
	present := make([]atomic.Bool, len(p.keys))
	err := e.eachFile(ctx, files, func(i int) error { return p.markPresent(ctx, files[i], present) })
	if err != nil {
		return probes{}, err
	}

	var absent probes
	for i, key := range p.keys {
		if !present[i].Load() {
			absent.keys = append(absent.keys, key)
			absent.hashes = append(absent.hashes, p.hashes[i])
		}
	}
	return absent, nil
}

// eachFile runs do for every file, on all cores, and reports the progress.
func (e Experiment) eachFile(ctx context.Context, files []File, do func(i int) error) error {
	progress := parallel.NewProgress(e.Progress, int64(len(files)))
	return parallel.OnCores(ctx, len(files), func(i int) error {
		defer progress.Add(1)
		return do(i)
	})
}
