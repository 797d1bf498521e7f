package lsm

import (
	"context"
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/pebblefilter"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/filters"
)

// A filter's name in the metaindex is its form, a dot and its policy.
const wholeForm, partitionedForm, perBlockForm = "fullfilter", "partitionedfilter", "filter"

// builtInPolicies all describe themselves in their bytes. Only RocksDB 7.0
// wrote any name but the first.
var builtInPolicies = []string{
	"rocksdb.BuiltinBloomFilter", "bloomfilter", "ribbonfilter", "rocksdb.BloomFilter", "rocksdb.RibbonFilter",
	"rocksdb.internal.LegacyBloomFilter", "rocksdb.internal.FastLocalBloomFilter", "rocksdb.internal.Standard128RibbonFilter",
}

var perBlockPolicies = map[string]filters.Signs{
	"leveldb.BuiltinBloomFilter2": filters.Unsigned,
	"leveldb.BuiltinBloomFilter":  filters.Signed | filters.Unsigned, // an old LevelDB's, and goleveldb's
	"rocksdb.BuiltinBloomFilter":  filters.Signed,
}

// ErrHiddenKey is why a filter that says "no" to one of its table's keys is not trusted.
var ErrHiddenKey = errors.New("its filter hides a key that it holds, as under a comparer with a Split and the default name")

// RibbonKind is the Kind of RocksDB's ribbon filter.
const RibbonKind = "rocksdb-ribbon"

// Filter is a table's filter. It outlives its table, and is safe for concurrent use.
type Filter struct {
	// Policy is "" if the table has no filter.
	Policy    string
	SizeBytes int64
	// Kind is a name such as "pebble-bloom", and "" unless the filter can be probed.
	Kind      string
	Hashes    int
	Occupancy float64
	// Ours is set if the filter is one of Skipstone's.
	Ours *bloomblock.Filter
	// PerBlock says that there is a part for each data block.
	PerBlock bool

	path   string
	offset int64
	rule   keyRule
	parts  []filterPart
}

// filterPart answers for the keys after the part before, up to its separator.
type filterPart struct {
	filters.Filter
	separator []byte
}

// FilterBlock returns the name in the metaindex of the table's filter, or "".
// The property that names the policy can be wrong.
func (t *Table) FilterBlock() string {
	var found string
	for name := range t.Meta {
		form, _, _ := strings.Cut(name, ".")
		if strings.HasSuffix(form, "filter") {
			found = max(found, name) // the same one in any order of the map
		}
	}
	return found
}

// ReadFilter reads the table's filter. A missing or unknown filter is no error,
// and says "maybe" to every key. So does the Filter that comes with an error,
// which still has the policy and the size.
func (t *Table) ReadFilter(ctx context.Context) (*Filter, error) {
	f := &Filter{path: t.Path, rule: t.keyRule}
	name := t.FilterBlock()
	if name == "" {
		return f, nil
	}
	h := t.Meta[name]
	form, policy, _ := strings.Cut(name, ".")
	f.Policy = policy
	f.SizeBytes = int64(h.Length)
	f.offset = int64(h.Offset)

	var err error
	if form == partitionedForm {
		err = f.readPartitions(ctx, t, h)
	} else {
		err = f.readBlock(ctx, t, h, form)
	}
	if err != nil {
		return f, fault.At(t.Path, f.offset, err)
	}
	f.describeParts(t.Writer())
	return f, nil
}

// readBlock reads a filter that is one block. One that is unknown is read too,
// so that its checksum is checked.
func (f *Filter) readBlock(ctx context.Context, t *Table, h blocks.Handle, form string) error {
	block, err := t.Read(ctx, h)
	if err != nil {
		return err
	}
	signs, isPerBlockPolicy := perBlockPolicies[f.Policy]
	switch {
	case form == wholeForm && f.Policy == pebblefilter.Name:
		return f.openOurs(block)
	case form == wholeForm:
		return f.addPart(block, nil)
	case form == perBlockForm && isPerBlockPolicy:
		return f.openPerBlock(block, signs, t.Data)
	}
	return nil
}

func (f *Filter) openOurs(block []byte) error {
	ours, err := bloomblock.Open(block)
	if err != nil {
		return err
	}
	info := ours.Info()
	f.Ours = ours
	f.Kind = info.Kind.String()
	f.Hashes = info.Hashes
	f.Occupancy = info.Occupancy
	return nil
}

// addPart adds a part, unless the policy is unknown.
func (f *Filter) addPart(block, separator []byte) error {
	if !slices.Contains(builtInPolicies, f.Policy) {
		return nil
	}
	part, err := filters.Open(block)
	if err != nil {
		return err
	}
	f.parts = append(f.parts, filterPart{Filter: part, separator: separator})
	return nil
}

// readPartitions reads the partitions that the block at top lists, whatever their policy.
func (f *Filter) readPartitions(ctx context.Context, t *Table, top blocks.Handle) error {
	index := t.newIndexReader()
	if err := index.read(ctx, top); err != nil {
		return err
	}
	for _, partition := range index.entries {
		block, err := t.Read(ctx, partition.Handle)
		if err != nil {
			return err
		}
		if err := f.addPart(block, partition.Separator); err != nil {
			return fault.At(t.Path, int64(partition.Offset), err)
		}
		f.SizeBytes += int64(partition.Length)
	}
	return nil
}

func (f *Filter) openPerBlock(block []byte, signs filters.Signs, data []IndexEntry) error {
	all, err := filters.OpenPerBlock(block, signs)
	if err != nil {
		return err
	}
	f.PerBlock = true
	for _, entry := range data {
		f.parts = append(f.parts, filterPart{Filter: all.For(entry.Offset), separator: entry.Separator})
	}
	return nil
}

// describeParts goes by the largest part, since RocksDB makes a Bloom filter
// where a ribbon would be too small to pay. An unknown part leaves Kind empty.
func (f *Filter) describeParts(writer Engine) {
	if len(f.parts) == 0 {
		return
	}
	var setBits, allBits uint64
	largest := &f.parts[0]
	for i := range f.parts {
		part := &f.parts[i]
		if part.Algorithm == filters.Unknown {
			return
		}
		set, all := part.Fill()
		setBits += set
		allBits += all
		if part.SizeBytes() > largest.SizeBytes() {
			largest = part
		}
	}

	f.Hashes = largest.Hashes
	if largest.Algorithm == filters.Ribbon {
		f.Kind = RibbonKind
		return
	}
	f.Occupancy = float64(setBits) / float64(max(allBits, 1))
	f.Kind = strings.ToLower(string(writer)) + "-bloom"
	if largest.Algorithm == filters.LineBloom && writer == RocksDB {
		f.Kind = "rocksdb-legacy-bloom"
	}
}

// AsRibbon estimates RocksDB's ribbon in place of its Bloom filter of so many
// keys, partition for partition: the size at the same rate, and the rate at the
// same size. RocksDB keeps a Bloom filter wherever that is the smaller.
func (f *Filter) AsRibbon(keys uint64, rate float64) (sizeBytes uint64, rateAtSize float64) {
	if f.Kind == RibbonKind || len(f.parts) == 0 {
		return uint64(f.SizeBytes), rate
	}
	parts := float64(len(f.parts))
	keysEach := float64(keys) / parts
	bytesEach := float64(f.SizeBytes) / parts
	ribbonBytes := min(filters.RibbonBytes(keysEach, rate), bytesEach)
	return uint64(parts * ribbonBytes), min(filters.RibbonRate(keysEach, bytesEach), rate)
}

// OnlyPrefixes reports whether the filter holds RocksDB's prefixes and no whole
// key. It then passes every absent key that shares a prefix with a stored one.
func (f *Filter) OnlyPrefixes() bool { return f.Kind != "" && !f.rule.whole }

// UnknownExtractor returns the name of RocksDB's rule for the prefixes that the
// filter holds, if there is one that this build cannot apply.
func (f *Filter) UnknownExtractor() string {
	if f.rule.builtIn {
		return ""
	}
	return f.rule.extractor
}

// Answers reports whether MayContain is the engine's answer, and not a "maybe"
// for want of the policy or the prefix extractor.
func (f *Filter) Answers() bool { return f.Kind != "" && (f.rule.whole || f.rule.builtIn) }

// MayContain reports whether the engine's lookup of key would get past the filter.
func (f *Filter) MayContain(key []byte) bool {
	filterKey, ok := f.rule.filterKey(key)
	if !ok || f.Kind == "" {
		return true
	}
	if len(f.parts) <= 1 {
		return f.probe(0, filterKey)
	}

	// Finding a key's part takes the table's own order.
	order := f.rule.comparer
	if !order.Known {
		return true
	}
	part := sort.Search(len(f.parts)-1, func(i int) bool { return order.Compare(key, f.parts[i].separator) <= 0 })
	return f.probe(part, filterKey)
}

func (f *Filter) probe(part int, filterKey []byte) bool {
	if f.Ours != nil {
		return f.Ours.MayContain(filterKey)
	}
	return f.parts[part].MayContain(filterKey)
}

// RateProbes returns how many probes Filter.Rate may make of each of so many filters.
func RateProbes(filterCount int) int {
	const inAll, least, most = 20_000_000, 20_000, 1_000_000
	return min(max(inAll/max(filterCount, 1), least), most)
}

// Rate returns the false-positive rate. An engine's own filter is tried with at most so
// many random keys, because the textbook formula puts its rate far too low.
func (f *Filter) Rate(probes int) float64 {
	switch {
	case f.Kind == "":
		return 1
	case f.Ours != nil:
		return f.Ours.Info().Rate
	}

	random := rand.NewPCG(0x736b697073746f6e, 0x70726f6265)
	key := make([]byte, 16)   // no table holds a key of 128 fresh random bits
	const enoughPassed = 2500 // for a standard error of 2% of the rate
	tried, passed := 0, 0
	for ; tried < probes && passed < enoughPassed; tried++ {
		le.PutUint64(key, random.Uint64())
		le.PutUint64(key[8:], random.Uint64())
		part, _ := bits.Mul64(random.Uint64(), uint64(len(f.parts)))
		if f.probe(int(part), key) {
			passed++
		}
	}
	// Seeing none shows only that the rate is small.
	return max(float64(passed), 0.5) / float64(tried)
}
