package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// Filters says which filters a run has.
type Filters string

// The first two of Skipstone's replace each filter that exists. The last leaves
// those alone, and gives one at addedRate to each other table where Get would ask it.
const (
	Today      Filters = "today"
	None       Filters = "none"
	SameMemory Filters = "same_memory"
	SameRate   Filters = "same_rate"
	Added      Filters = "added"

	addedRate = 0.01
)

// Variant is a choice of filters for the whole database.
type Variant struct {
	Filters Filters         `json:"filters"`
	Kind    bloomblock.Kind `json:"kind,omitempty"`
}

var variants = [...]Variant{
	todayRun: {Filters: Today}, unfilteredRun: {Filters: None},
	{SameMemory, bloomblock.Bloom}, {SameMemory, bloomblock.Blocked}, {SameMemory, bloomblock.Ribbon},
	{SameRate, bloomblock.Bloom}, {SameRate, bloomblock.Blocked}, {SameRate, bloomblock.Ribbon},
	{Added, bloomblock.Bloom}, {Added, bloomblock.Blocked}, {Added, bloomblock.Ribbon},
}

const todayRun, unfilteredRun = 0, 1

// answer is what a file says to a key. Bit i is a "no" from the filter of
// variants[i], so the zero answer is that of a file that is simply read.
type answer uint16

const (
	stored    answer = 1 << (len(variants) + iota) // the file has an entry for the key
	pastIndex                                      // the key is after every data block, so that none is read for it
	final                                          // Get looks no further
)

// trial is one file's part of a replay.
type trial struct {
	// answers are for the keys from first on.
	first   int
	answers []answer

	keys        uint64 // distinct, as a filter holds them
	filterBytes [len(variants)]uint64
	filterKind  string
	unfiltered  bool
	// Under unreadable, the file counts as read by every lookup that reaches it.
	// Under unusable, its filter lets every key through.
	unreadable, unusable error
}

func (t *trial) replaceable() bool { return t.keys > 0 && !t.unfiltered && t.unusable == nil }

func tryFile(ctx context.Context, file *lsm.TableFile, keys [][]byte, rateProbes int) *trial {
	first, end := len(keys), 0
	for _, p := range file.Placements {
		from, to := p.Reach(keys)
		first, end = min(first, from), max(end, to)
	}
	keys = keys[first:end]
	t := &trial{first: first, answers: make([]answer, len(keys))}
	if err := t.run(ctx, file, keys, rateProbes); err != nil {
		return &trial{first: first, answers: make([]answer, len(keys)), unreadable: err}
	}
	return t
}

func (t *trial) run(ctx context.Context, file *lsm.TableFile, keys [][]byte, rateProbes int) error {
	if err := file.CheckBounds(); err != nil {
		return err
	}
	table, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	filter, err := table.ReadFilter(ctx)
	t.filterKind, t.unfiltered, t.unusable = filter.Kind, filter.Policy == "", err
	if err == nil && !t.unfiltered && !filter.Answers() {
		t.unusable = fmt.Errorf("%s: its filter policy %.64q, or its prefix extractor, is unknown", file.Path, filter.Policy)
	}
	hashes, isEmpty, err := t.scan(ctx, table, filter, keys)
	if err != nil {
		return err
	}
	if err := t.markRangeDeletions(ctx, table, keys); err != nil {
		return err
	}
	t.keys = uint64(len(hashes))
	for i := len(keys) - 1; i >= 0 && (isEmpty || table.Comparer.Compare(keys[i], table.Data[len(table.Data)-1].Separator) > 0); i-- {
		t.answers[i] |= pastIndex
	}
	if isEmpty { // as is a table of only range deletions, which has no use for a filter
		t.unfiltered, t.unusable = false, nil
		return nil
	}
	return t.tryVariants(file, table, filter, hashes, keys, rateProbes)
}

func (t *trial) tryVariants(file *lsm.TableFile, table *lsm.Table, filter *lsm.Filter, hashes []uint64, keys [][]byte, rateProbes int) (err error) {
	todayBytes, todayRate := uint64(filter.SizeBytes), 1.0
	replaceable := t.replaceable()
	if replaceable {
		todayRate = filter.Rate(rateProbes)
		for i, key := range keys {
			if !filter.MayContain(key) {
				t.answers[i] |= 1 << todayRun
			}
		}
	}
	asked := slices.ContainsFunc(file.Placements, func(p *lsm.Placement) bool { return !p.Bypassed })
	for run, v := range variants {
		switch {
		case v.Filters == None:
		case v.Filters == SameMemory && replaceable:
			err = t.tryFilter(run, sizing.SameMemory(v.Kind, todayBytes), table, hashes, keys, asked)
		case v.Filters == SameRate && replaceable:
			err = t.tryFilter(run, sizing.SameRate(v.Kind, todayRate), table, hashes, keys, asked)
		case v.Filters == Added && t.unfiltered && asked:
			err = t.tryFilter(run, sizing.SameRate(v.Kind, addedRate), table, hashes, keys, asked)
		default:
			t.filterBytes[run] = todayBytes
			for i, a := range t.answers {
				t.answers[i] |= a >> todayRun & 1 << run
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scan marks the keys that the table holds, and returns the hashes for its filter.
func (t *trial) scan(ctx context.Context, table *lsm.Table, filter *lsm.Filter, keys [][]byte) (hashes []uint64, isEmpty bool, err error) {
	// A filter of prefixes under the default comparer's name shows in a few keys.
	const spotChecks = 1000
	compare, next := table.Comparer.Compare, 0
	s := table.NewScanner(ctx)
	for isEmpty = true; s.Next(); isEmpty = false {
		if filterKey, ok := table.FilterKey(s.Key); ok {
			if hash := bloomblock.Hash(filterKey); len(hashes) == 0 || hash != hashes[len(hashes)-1] {
				hashes = append(hashes, hash)
			}
		}
		for next < len(keys) && compare(keys[next], s.Key) < 0 {
			next++
		}
		isAsked := next < len(keys) && compare(keys[next], s.Key) == 0
		if isAsked {
			if t.answers[next] |= stored; s.Kind() != lsm.KindMerge {
				t.answers[next] |= final
			}
		}
		if (isAsked || len(hashes) <= spotChecks) && t.unusable == nil && !filter.MayContain(s.Key) {
			t.unusable = fmt.Errorf("%s: its filter hides a key that it holds, as under a comparer with a Split and the default name", table.Path)
		}
	}
	return hashes, isEmpty, s.Err()
}

func (t *trial) markRangeDeletions(ctx context.Context, table *lsm.Table, keys [][]byte) error {
	return table.WalkRangeDeletions(ctx, func(start, end []byte) {
		i, _ := slices.BinarySearchFunc(keys, start, table.Comparer.Compare)
		for ; i < len(keys) && table.Comparer.Compare(keys[i], end) < 0; i++ {
			t.answers[i] |= final
		}
	})
}

// tryFilter builds a filter and probes it. One that is never asked is only sized.
func (t *trial) tryFilter(run int, opts bloomblock.Options, table *lsm.Table, hashes []uint64, keys [][]byte, asked bool) error {
	if !asked {
		estimate, err := bloomblock.Estimate(t.keys, opts)
		t.filterBytes[run] = estimate.Bytes
		return err
	}
	builder, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return err
	}
	for _, hash := range hashes {
		builder.AddHash(hash)
	}
	block, err := builder.Finish(nil)
	if err != nil {
		return err
	}
	filter, err := bloomblock.Open(block)
	t.filterBytes[run] = uint64(len(block))
	for i, key := range keys {
		if filterKey, ok := table.FilterKey(key); ok && !filter.MayContain(filterKey) {
			t.answers[i] |= 1 << run
		}
	}
	return err
}
