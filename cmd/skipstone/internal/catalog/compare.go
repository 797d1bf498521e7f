package catalog

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
)

const (
	defaultLookups = 1000
	// runTime ends a run that looks keys up one at a time, unless it has a number to make.
	runTime = 3 * time.Second
)

// Comparison says what to look up with the index and without it.
type Comparison struct {
	// Keys are the user's own. Without them, MissRatio of the keys are made to be
	// absent, and the others are sampled from the files.
	Keys      [][]byte
	MissRatio float64
	// Lookups, if set, is how many each run makes, however long that takes.
	Lookups  int
	Progress func(done, total int64)
}

// Compare makes the same lookups with the index and without it, one at a time
// and all at once, and fails if any two answers differ.
func (c *Catalog) Compare(ctx context.Context, how Comparison) (*report.IndexBench, error) {
	listing, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := c.chooseKeys(ctx, listing, how)
	if err != nil {
		return nil, err
	}
	r := &report.IndexBench{Location: c.source.Index, Files: len(listing.Files), Uncovered: len(listing.Uncovered())}
	t := trial{catalog: c, listing: listing, keys: keys, timed: how.Lookups == 0}
	// The scan goes first, and so leaves the files as warm as they can be for all.
	runs := []struct {
		name             string
		noFilters, batch bool
	}{{"no index, one batch", true, true}, {"index, one batch", false, true}, {"no index", true, false}, {"index", false, false}}
	for i, run := range runs {
		how.Progress(int64(i), int64(len(runs)))
		result, err := t.run(ctx, run.noFilters, run.batch)
		if err != nil {
			return nil, err
		}
		result.Name = run.name
		r.Runs = slices.Insert(r.Runs, 0, result)
	}
	return r, nil
}

func (c *Catalog) chooseKeys(ctx context.Context, l *Listing, how Comparison) ([][]byte, error) {
	if len(how.Keys) > 0 {
		return repeat(how.Keys, cmp.Or(how.Lookups, len(how.Keys))), nil
	}
	present, err := c.Sample(ctx, l)
	if err != nil {
		return nil, err
	}
	n := cmp.Or(how.Lookups, defaultLookups)
	keys, err := c.AbsentKeys(ctx, l, present, int(how.MissRatio*float64(n)+0.5))
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(1, 2))
	shuffle := func(keys [][]byte) [][]byte {
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		return keys
	}
	return shuffle(append(keys, repeat(shuffle(present), n-len(keys))...)), nil
}

func repeat(keys [][]byte, n int) [][]byte {
	return slices.Repeat(keys[:min(n, len(keys))], (n+len(keys)-1)/len(keys))[:n]
}

type trial struct {
	catalog *Catalog
	listing *Listing
	keys    [][]byte
	timed   bool
	answers []uint64 // a digest of each key's rows, from the first run
}

func (t *trial) run(ctx context.Context, noFilters, batch bool) (run report.IndexRun, _ error) {
	f, err := t.catalog.NewFinder(t.listing, FindOptions{NoFilters: noFilters})
	if err != nil {
		return run, err
	}
	size := 1
	if batch {
		size = len(t.keys)
	}
	var (
		times []float64
		spent time.Duration
	)
	for keys := range slices.Chunk(t.keys, size) {
		began := time.Now()
		if err := t.lookUp(ctx, f, int(f.Lookups), keys); err != nil {
			return run, err
		}
		took := time.Since(began)
		if times, spent = append(times, float64(took)/float64(size)), spent+took; t.timed && spent > runTime {
			break
		}
	}
	slices.Sort(times)
	return report.IndexRun{
		Lookups: f.Lookups, Found: f.Found, FilesOpened: f.FilesOpened, BytesRead: f.BytesRead,
		NsPerLookup: float64(spent) / float64(f.Lookups), P50: times[len(times)/2], P99: times[len(times)*99/100],
	}, nil
}

func (t *trial) lookUp(ctx context.Context, f *Finder, first int, keys [][]byte) error {
	digests := make([]uint64, len(keys))
	err := f.FindAll(ctx, keys, func(m Match) error {
		digests[m.Position] = 31*digests[m.Position] + (xxhash.Sum64String(m.File) ^ xxhash.Sum64(m.Row))
		return nil
	})
	if err != nil {
		return err
	}
	if t.answers == nil {
		t.answers = digests
	}
	for i, key := range keys {
		if digests[i] != t.answers[first+i] {
			return fault.Damaged(t.catalog.source.Index, fault.NoOffset, "two runs found different rows for %.80q: unless the files changed meanwhile, run verify", key)
		}
	}
	return nil
}
