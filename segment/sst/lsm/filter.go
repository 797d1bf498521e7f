package lsm

import (
	"context"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/pebblefilter"
	"github.com/skipstone/skipstone/segment/sst/lsm/filters"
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

// Filter is a table's filter. It outlives its table, and is safe for concurrent use.
type Filter struct {
	// Policy is "" if the table has no filter.
	Policy    string
	SizeBytes int64
	// Kind is a name such as "rocksdb-ribbon", and "" unless the filter can be probed.
	Kind      string
	Hashes    int
	Occupancy float64
	// Ours is set if the filter is one of this module's.
	Ours *bloomblock.Filter

	offset   int64
	rule     keyRule
	parts    []filterPart
	perBlock bool // there is a part for each data block
}

// filterPart answers for the keys after the part before, up to its separator.
type filterPart struct {
	filters.Filter
	separator []byte
}

// FilterBlock returns the name in the metaindex of the table's filter, if it
// has one. The property that names the policy can be wrong.
func (t *Table) FilterBlock() (name string) {
	for candidate := range t.Meta {
		if form, _, _ := strings.Cut(candidate, "."); strings.HasSuffix(form, "filter") && candidate > name {
			name = candidate
		}
	}
	return name
}

// ReadFilter reads the table's filter. A missing or unknown filter is no error,
// and says "maybe" to every key. So does the Filter that comes with an error,
// which still has the policy and the size.
func (t *Table) ReadFilter(ctx context.Context) (*Filter, error) {
	name := t.FilterBlock()
	h := t.Meta[name]
	form, policy, _ := strings.Cut(name, ".")
	f := &Filter{Policy: policy, SizeBytes: int64(h.Length), offset: int64(h.Offset), rule: t.keyRule}
	if name == "" {
		return f, nil
	}
	var block []byte
	var err error
	if form == partitionedForm {
		err = f.readPartitions(ctx, t)
	} else {
		block, err = t.Read(ctx, h)
	}
	switch {
	case err != nil:
	case form == wholeForm && policy == pebblefilter.Name:
		if f.Ours, err = bloomblock.Open(block); err == nil {
			info := f.Ours.Info()
			f.Kind, f.Hashes, f.Occupancy = info.Kind.String(), info.Hashes, info.Occupancy
		}
	case form == wholeForm:
		err = f.addPart(block, nil)
	case form == perBlockForm && perBlockPolicies[policy] != 0:
		err = f.openPerBlock(block, t.Data)
	}
	if err == nil {
		f.describeParts(t.Writer())
	}
	return f, fault.At(t.Path, f.offset, err)
}

func (f *Filter) addPart(block, separator []byte) error {
	if !slices.Contains(builtInPolicies, f.Policy) {
		return nil
	}
	part, err := filters.Open(block)
	f.parts = append(f.parts, filterPart{part, separator})
	return err
}

// readPartitions reads those of any policy, so that their checksums are checked.
func (f *Filter) readPartitions(ctx context.Context, t *Table) error {
	top := t.newIndexReader()
	if err := top.read(ctx, t.Meta[t.FilterBlock()]); err != nil {
		return err
	}
	for _, partition := range top.entries {
		block, err := t.Read(ctx, partition.Handle)
		if err == nil {
			err = f.addPart(block, partition.Separator)
		}
		if err != nil {
			return fault.At(t.Path, int64(partition.Offset), err)
		}
		f.SizeBytes += int64(partition.Length)
	}
	return nil
}

func (f *Filter) openPerBlock(block []byte, data []IndexEntry) error {
	all, err := filters.OpenPerBlock(block, perBlockPolicies[f.Policy])
	if err != nil {
		return err
	}
	f.perBlock = true
	for _, entry := range data {
		f.parts = append(f.parts, filterPart{all.For(entry.Offset), entry.Separator})
	}
	return nil
}

// describeParts goes by the largest part, since RocksDB makes a Bloom filter
// where a ribbon would be too small to pay. An unknown part leaves Kind empty.
func (f *Filter) describeParts(writer Engine) {
	if len(f.parts) == 0 || slices.ContainsFunc(f.parts, func(p filterPart) bool { return p.Algorithm == filters.Unknown }) {
		return
	}
	var set, all uint64
	largest := &f.parts[0]
	for i := range f.parts {
		part := &f.parts[i]
		partSet, partAll := part.Fill()
		if set, all = set+partSet, all+partAll; part.SizeBytes() > largest.SizeBytes() {
			largest = part
		}
	}
	f.Hashes, f.Kind = largest.Hashes, strings.ToLower(string(writer))+"-bloom"
	switch {
	case largest.Algorithm == filters.Ribbon:
		f.Kind = "rocksdb-ribbon"
		return
	case largest.Algorithm == filters.LineBloom && writer == RocksDB:
		f.Kind = "rocksdb-legacy-bloom"
	}
	f.Occupancy = float64(set) / float64(max(all, 1))
}

// Answers reports whether MayContain is the engine's answer, and not a "maybe"
// for want of the policy or the prefix extractor.
func (f *Filter) Answers() bool { return f.Kind != "" && (f.rule.whole || f.rule.builtIn) }

// MayContain reports whether the engine's lookup of key would get past the filter.
func (f *Filter) MayContain(key []byte) bool {
	probe, ok := f.rule.filterKey(key)
	// Finding a key's part takes the table's own order.
	if !ok || f.Kind == "" || len(f.parts) > 1 && !f.rule.comparer.Known {
		return true
	}
	part := sort.Search(len(f.parts)-1, func(i int) bool { return f.rule.comparer.Compare(key, f.parts[i].separator) <= 0 })
	return f.probe(part, probe)
}

func (f *Filter) probe(part int, filterKey []byte) bool {
	if f.Ours != nil {
		return f.Ours.MayContain(filterKey)
	}
	return f.parts[part].MayContain(filterKey)
}

// RateProbes shares a fixed number of probes among so many filters, within limits.
func RateProbes(filters int) int { return min(max(20_000_000/max(filters, 1), 20_000), 1_000_000) }

// Rate returns the false-positive rate. That of an engine's own filter is found
// with so many probes, because the textbook formula puts it far too low. No
// table holds a key of 128 fresh random bits.
func (f *Filter) Rate(probes int) float64 {
	switch {
	case f.Kind == "":
		return 1
	case f.Ours != nil:
		return f.Ours.Info().Rate
	}
	random := rand.NewPCG(0x736b697073746f6e, 0x70726f6265)
	key := make([]byte, 0, 16)
	passed := 0
	for i := range probes {
		key = le.AppendUint64(le.AppendUint64(key[:0], random.Uint64()), random.Uint64())
		if f.probe(int(int64(i)*int64(len(f.parts))/int64(probes)), key) {
			passed++
		}
	}
	// Seeing none shows only that the rate is small.
	return max(float64(passed), 0.5) / float64(probes)
}
