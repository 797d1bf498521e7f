package replay

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/segment/sst/internal/filters"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// answer is what a file says to one key. The zero answer is that of a file that
// is read and does not have the key.
type answer struct {
	// refusedBy has bit i set if the filter of variant i says "no".
	refusedBy uint16
	// hasEntry says that the file has a point entry for the key, and conclusive
	// that one of them is no merge, so that Get looks no further.
	hasEntry, conclusive bool
	// rangeDeleted says that one of the file's range deletions covers the key.
	rangeDeleted bool
	// pastIndex says that the key is after every data block, so that none is read for it.
	pastIndex bool
}

func (a answer) refused(variant int) bool { return a.refusedBy>>variant&1 != 0 }

func (a *answer) refuse(variant int) { a.refusedBy |= 1 << variant }

// filterState is what a file has for a filter today.
type filterState int

const (
	// needless is for a file without a point key, or one that could not be read.
	needless filterState = iota
	absent
	usable
	// unusable is for a filter that is damaged or unknown, and so is taken to pass every key.
	unusable
)

// trial is one file's part of a replay.
type trial struct {
	// answers are for the lookups' keys from position first on.
	first   int
	answers []answer
	// stored are the positions of the lookups' keys of which the file has some version.
	stored []int
	// filterBytes is by variant.
	filterBytes []uint64

	// wholeKeys counts the distinct keys, and filterKeys what a filter holds of them.
	wholeKeys, filterKeys uint64
	shape                 shape

	state        filterState
	problem      error // why the filter is unusable
	rate         float64
	isRibbon     bool
	onlyPrefixes bool
	// These are the sizes of the engine's own Bloom filter at ownBitsPerKey, and
	// of RocksDB's own ribbon at today's rate.
	ownBloomBytes, ownRibbonBytes uint64

	// unreadable is set if the file counts as read by every lookup that reaches it.
	unreadable error
}

func (r *replay) tryFile(ctx context.Context, file *lsm.TableFile) *trial {
	first, end := len(r.lookups.keys), 0
	for _, p := range file.Placements {
		from, to := p.Reach(r.lookups.keys)
		first = min(first, from)
		end = max(end, to)
	}
	keys := r.lookups.keys[first:max(first, end)]
	newTrial := func() *trial {
		return &trial{first: first, answers: make([]answer, len(keys)), filterBytes: make([]uint64, len(r.variants))}
	}

	reader := fileReader{trial: newTrial(), replay: r, file: file, keys: keys}
	if err := reader.run(ctx); err != nil {
		blank := newTrial()
		blank.unreadable = err
		return blank
	}
	return reader.trial
}

// fileReader fills in a trial.
type fileReader struct {
	*trial
	replay *replay
	file   *lsm.TableFile
	keys   [][]byte // those that the answers are for

	table  *lsm.Table
	filter *lsm.Filter
	hashes []uint64 // of what a filter holds of the file's keys
	// unmatched is the position of the first of the lookups' keys that markStored has yet to pass.
	unmatched int
}

func (f *fileReader) run(ctx context.Context) error {
	if err := f.file.CheckBounds(); err != nil {
		return err
	}
	table, err := f.file.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	f.table = table

	f.readFilter(ctx)
	if err := f.scan(ctx); err != nil {
		return err
	}
	if err := f.markRangeDeletions(ctx); err != nil {
		return err
	}
	f.markPastIndex()
	if f.wholeKeys == 0 { // as in a table of only range deletions
		f.state = needless
		return nil
	}

	f.tryToday()
	for position, v := range f.replay.variants {
		if err := f.tryVariant(position, v); err != nil {
			return err
		}
	}
	return nil
}

func (f *fileReader) readFilter(ctx context.Context) {
	var err error
	f.filter, err = f.table.ReadFilter(ctx)
	switch {
	case err != nil:
		f.distrust(err)
	case f.filter.Policy == "":
		f.state = absent
	case !f.filter.Answers():
		f.distrust(fmt.Errorf("%s: its filter policy %.64q, or its prefix extractor, is unknown", f.file.Path, f.filter.Policy))
	default:
		f.state = usable
	}
}

func (f *fileReader) distrust(problem error) {
	f.state = unusable
	f.problem = problem
}

// scan marks the keys that the table has, and collects what its filter holds.
func (f *fileReader) scan(ctx context.Context) error {
	// A filter of prefixes under the default comparer's name shows in a few keys.
	const spotChecks = 1000
	compare := f.table.Comparer.Compare
	next := 0 // the first of keys that is not before the entry

	s := f.table.NewScanner(ctx)
	for s.Next() {
		if s.IsNewKey {
			f.addKey(s.Key)
		}

		for next < len(f.keys) && compare(f.keys[next], s.Key) < 0 {
			next++
		}
		isAsked := next < len(f.keys) && compare(f.keys[next], s.Key) == 0
		if isAsked {
			a := &f.answers[next]
			a.hasEntry = true
			a.conclusive = a.conclusive || !s.Kind().IsMerge()
		}

		if f.state == usable && (isAsked || f.wholeKeys <= spotChecks) && !f.filter.MayContain(s.Key) {
			f.distrust(fmt.Errorf("%s: %w", f.file.Path, lsm.ErrHiddenKey))
		}
	}
	f.filterKeys = uint64(len(f.hashes))
	return s.Err()
}

// markStored notes the lookups that are for key or another version of it. It goes
// through all of them, since such a version may lie outside the table's range.
func (f *fileReader) markStored(key []byte) {
	order, keys := &f.table.Comparer, f.replay.lookups.keys
	prefix := order.Prefix(key)
	compareAt := func(i int) int { return order.Compare(order.Prefix(keys[i]), prefix) }
	if f.wholeKeys == 0 {
		f.unmatched = sort.Search(len(keys), func(i int) bool { return compareAt(i) >= 0 })
	}

	for ; f.unmatched < len(keys); f.unmatched++ {
		switch place := compareAt(f.unmatched); {
		case place > 0:
			return
		case place == 0:
			f.stored = append(f.stored, f.unmatched)
		}
	}
}

func (f *fileReader) addKey(key []byte) {
	f.markStored(key)
	f.wholeKeys++
	f.shape.add(key)

	filterKey, ok := f.table.FilterKey(key)
	if !ok {
		return
	}
	hash := bloomblock.Hash(filterKey)
	if len(f.hashes) == 0 || hash != f.hashes[len(f.hashes)-1] {
		f.hashes = append(f.hashes, hash)
	}
}

func (f *fileReader) markRangeDeletions(ctx context.Context) error {
	compare := f.table.Comparer.Compare
	return f.table.WalkRangeDeletions(ctx, func(start, end []byte) {
		i, _ := slices.BinarySearchFunc(f.keys, start, compare)
		for ; i < len(f.keys) && compare(f.keys[i], end) < 0; i++ {
			f.answers[i].rangeDeleted = true
		}
	})
}

func (f *fileReader) markPastIndex() {
	first := 0
	if f.wholeKeys > 0 {
		last := f.table.Data[len(f.table.Data)-1].Separator
		first = sort.Search(len(f.keys), func(i int) bool { return f.table.Comparer.Compare(f.keys[i], last) > 0 })
	}
	for i := first; i < len(f.answers); i++ {
		f.answers[i].pastIndex = true
	}
}

// tryToday probes the file's own filter, and sizes those that its engine could write instead.
func (f *fileReader) tryToday() {
	f.filterBytes[todayVariant] = uint64(f.filter.SizeBytes)
	f.ownBloomBytes = ownBloomBytes(f.table, f.wholeKeys)
	f.ownRibbonBytes = uint64(f.filter.SizeBytes)
	if f.state != usable {
		return
	}

	f.rate = f.filter.Rate(lsm.RateProbes(len(f.replay.family.Files)))
	f.isRibbon = f.filter.Kind == lsm.RibbonKind
	f.onlyPrefixes = f.filter.OnlyPrefixes()
	f.ownRibbonBytes, _ = f.filter.AsRibbon(max(f.filterKeys, f.table.Properties.FilterEntries()), f.rate)
	for i, key := range f.keys {
		if !f.filter.MayContain(key) {
			f.answers[i].refuse(todayVariant)
		}
	}
}

// ownBloomBytes sizes the engine's own Bloom filter at ownBitsPerKey.
func ownBloomBytes(table *lsm.Table, keys uint64) uint64 {
	sizeBytes := keys * ownBitsPerKey / 8
	if table.Writer() != lsm.LevelDB {
		return sizeBytes
	}
	// LevelDB has a filter for each data block, and an offset for each 2 KiB of the file.
	const leastFilterBytes, offsetBytes, stretchBytes = 8, 4, 2 << 10
	dataBlocks := uint64(len(table.Data))
	return max(sizeBytes, leastFilterBytes*dataBlocks) + dataBlocks + offsetBytes*uint64(table.Size)/stretchBytes
}

// replaceable reports whether there is a filter whose size and rate another could match.
func (t *trial) replaceable() bool { return t.state == usable && t.filterKeys > 0 }

// asked reports whether Get asks the file's filter anywhere.
func (f *fileReader) asked() bool {
	return slices.ContainsFunc(f.file.Placements, func(p *lsm.Placement) bool { return !p.Bypassed })
}

func (f *fileReader) tryVariant(position int, v variant) error {
	switch {
	case v.filters == Today, v.filters == None:
		return nil
	case v.filters == SameMemory && f.replaceable():
		return f.tryFilter(position, filters.SameMemory(v.kind, f.filterBytes[todayVariant]))
	case v.filters == SameRate && f.replaceable():
		return f.tryFilter(position, filters.SameRate(v.kind, f.rate))
	case v.filters == Added && f.state == absent && f.asked():
		return f.tryFilter(position, filters.SameRate(v.kind, addedRate))
	case v.filters == Sized:
		return f.tryFilter(position, v.sized)
	}

	// The variant leaves this file as it is today.
	f.filterBytes[position] = f.filterBytes[todayVariant]
	for i := range f.answers {
		if f.answers[i].refused(todayVariant) {
			f.answers[i].refuse(position)
		}
	}
	return nil
}

// tryFilter builds a filter and probes it. One that is never asked is only sized.
func (f *fileReader) tryFilter(position int, opts bloomblock.Options) error {
	if !f.asked() {
		estimate, err := bloomblock.Estimate(f.filterKeys, opts)
		f.filterBytes[position] = estimate.Bytes
		return err
	}

	builder, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return err
	}
	for _, hash := range f.hashes {
		builder.AddHash(hash)
	}
	block, err := builder.Finish(nil)
	if err != nil {
		return err
	}
	built, err := bloomblock.Open(block)
	if err != nil {
		return err
	}

	f.filterBytes[position] = uint64(len(block))
	for i, key := range f.keys {
		if filterKey, ok := f.table.FilterKey(key); ok && !built.MayContain(filterKey) {
			f.answers[i].refuse(position)
		}
	}
	return nil
}
