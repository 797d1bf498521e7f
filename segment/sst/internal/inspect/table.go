package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Table describes one table's file.
type Table struct {
	Path string
	// Level is -1, and Family is "", where no manifest gives them.
	Level  int
	Family string
	// Format is a name such as "Pebble v7", "RocksDB v6" or "LevelDB".
	Format, Compression, Comparer string

	SizeBytes  int64
	DataBlocks int
	// Keys counts every version of every live key, and Tombstones the deletes among them.
	Keys, Tombstones uint64
	// Smallest and Largest are its first and last keys, the bytewise lower one first.
	Smallest, Largest []byte
	// Virtual lists the parts of the file that are live, unless all of it is.
	Virtual []VirtualTable

	Filter Filter
	// FilterBypassed says that the engine's Get reads the table without asking its filter.
	FilterBypassed bool
	// MissShare estimates the fraction of misses that come to the table.
	MissShare float64
}

// VirtualTable is a range of a file's keys that Pebble treats as a table.
type VirtualTable struct {
	Level             int
	Smallest, Largest []byte
}

// Health is the state of a table's filter.
type Health string

// The states of a filter. In any but the first, it is taken to pass every key.
const (
	Healthy Health = "ok"
	// Missing is for a table that was written without one.
	Missing Health = "missing"
	// Unknown is for one that may be intact, but that this build cannot probe.
	Unknown Health = "unknown"
	Damaged Health = "damaged"
)

// Filter describes a table's filter.
type Filter struct {
	Health Health
	// Problem says why it is Unknown or Damaged.
	Problem error
	// Policy is the name under which it is stored. Kind is a name such as
	// "rocksdb-ribbon", and "" unless it is Healthy.
	Policy, Kind string
	// OnlyPrefixes says that it holds RocksDB's prefixes, and no whole key.
	OnlyPrefixes bool

	// Keys is how many keys or prefixes it holds, as nearly as can be told.
	Keys      uint64
	SizeBytes uint64
	Hashes    int
	Occupancy float64
	// Rate is the share of misses in the table's range that are expected to pass.
	Rate float64
	// FalsePositives of so many Trials passed, if there was a measurement.
	FalsePositives, Trials uint64
}

// description is a Table, and what the later steps need of it.
type description struct {
	Table
	file   *lsm.TableFile
	writer lsm.Engine
	filter *lsm.Filter // nil if it is not needed, or not to be trusted
	// reach, if set, is a wider range of keys whose lookups come to the table.
	reach *survey.Range
	// randomRate is the filter's rate for what it has never seen, be it a key or a prefix.
	randomRate float64
	// ribbon is what RocksDB's ribbon would do in the filter's place.
	ribbon Sizing
}

func newDescription(file *lsm.TableFile) *description {
	return &description{file: file, Table: Table{Path: file.Path, Level: file.Level(), Family: file.Family(), SizeBytes: file.SizeBytes}}
}

// read reads the table's first and last data blocks, for its key range. It reads
// no other, except to count keys where nothing records their number: in LevelDB's
// tables, and in virtual ones.
func (d *description) read(ctx context.Context, rateProbes int) error {
	t, err := d.file.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = t.Close() }()

	summary, err := t.Summarize(ctx)
	if err != nil {
		return err
	}
	d.writer = t.Writer()
	d.Format = t.Format.String()
	d.Compression = summary.Compression
	d.Comparer = t.Comparer.Name
	d.SizeBytes = t.Size
	d.DataBlocks = len(t.Data)
	d.Keys = summary.Entries
	d.Tombstones = summary.Tombstones

	d.Smallest, d.Largest, err = t.Bounds(ctx)
	if err != nil {
		return err
	}
	if err := d.readFilter(ctx, t, rateProbes); err != nil {
		return err
	}
	if d.file.Virtual() {
		if err := d.countLiveKeys(ctx, t); err != nil {
			return err
		}
	}
	if bytes.Compare(d.Smallest, d.Largest) > 0 { // under a comparer that is not bytewise
		d.Smallest, d.Largest = d.Largest, d.Smallest
	}
	return nil
}

// readFilter needs the counts and bounds of the whole file. Damage to the filter is no error.
func (d *description) readFilter(ctx context.Context, t *lsm.Table, rateProbes int) error {
	filter, err := t.ReadFilter(ctx)
	d.Filter = Filter{Health: Unknown, Policy: filter.Policy, Keys: d.Keys, SizeBytes: uint64(filter.SizeBytes), Rate: 1}
	f := &d.Filter
	switch {
	case errors.Is(err, fault.ErrDamaged):
		f.Health = Damaged
		f.Problem = err
	case errors.Is(err, fault.ErrNewerVersion):
		f.Problem = err
	case err != nil:
		return err
	case filter.Policy == "":
		f.Health = Missing
	case filter.Kind == "":
		f.Problem = fmt.Errorf("the filter policy %q is neither built into an engine nor ours", filter.Policy)
	case !filter.Answers():
		f.Problem = fmt.Errorf("the filter holds only prefixes, from the unknown extractor %.64q", filter.UnknownExtractor())
	case t.Comparer.Known && d.Keys > 0 && (!filter.MayContain(d.Smallest) || !filter.MayContain(d.Largest)):
		f.Problem = fmt.Errorf("%s: %w", d.Path, lsm.ErrHiddenKey)
	default:
		d.describeHealthyFilter(filter, t.Properties.FilterEntries(), rateProbes)
	}
	return nil
}

// describeHealthyFilter takes the count of the filter's entries, or 0 if that is not recorded.
func (d *description) describeHealthyFilter(filter *lsm.Filter, entries uint64, rateProbes int) {
	d.filter = filter
	d.randomRate = filter.Rate(rateProbes)

	f := &d.Filter
	f.Health = Healthy
	f.Kind = filter.Kind
	f.OnlyPrefixes = filter.OnlyPrefixes()
	f.Hashes = filter.Hashes
	f.Occupancy = filter.Occupancy
	f.Rate = d.randomRate
	if filter.Ours == nil {
		f.Keys = cmp.Or(entries, distinctKeys(filter, d.Keys))
	}
	d.ribbon.BytesAtSameRate, d.ribbon.RateAtSameBytes = filter.AsRibbon(f.Keys, d.randomRate)
}

// distinctKeys allows for a table whose entries are many versions of fewer
// keys, by how full its Bloom filter is.
func distinctKeys(filter *lsm.Filter, entries uint64) uint64 {
	estimate := -8 * float64(filter.SizeBytes) / float64(filter.Hashes) * math.Log1p(-filter.Occupancy)
	if estimate >= 1 && estimate < 0.8*float64(entries) {
		return uint64(estimate)
	}
	return entries
}

// countLiveKeys narrows the description to the virtual tables that the file
// backs. Where it cannot tell their keys, it lists them and leaves the counts.
func (d *description) countLiveKeys(ctx context.Context, t *lsm.Table) error {
	for _, p := range d.file.Placements {
		d.Virtual = append(d.Virtual, VirtualTable{Level: p.Level, Smallest: p.Smallest, Largest: p.Largest})
	}
	if d.file.CheckBounds() != nil {
		return nil
	}

	d.Keys, d.Tombstones = 0, 0
	d.Smallest, d.Largest = nil, nil
	s := t.NewScanner(ctx)
	for s.Next() {
		if !d.file.Holds(s.Key) {
			continue
		}
		if d.Keys == 0 {
			d.Smallest = bytes.Clone(s.Key)
		}
		d.Largest = append(d.Largest[:0], s.Key...)
		d.Keys++
		if s.Kind().IsDelete() {
			d.Tombstones++
		}
	}
	return s.Err()
}

// followRoute takes over how the engine's Get treats the table. A survey has
// only the bytewise order in which to widen a range.
func (d *description) followRoute() {
	if len(d.file.Placements) == 0 {
		return
	}
	p := d.file.Placements[0]
	d.FilterBypassed = p.Bypassed
	if !p.FromGap || p.Comparer.Compare(d.Smallest, d.Largest) > 0 {
		return
	}
	d.reach = &survey.Range{Largest: d.Largest, Keys: d.Keys}
	if p.Previous != nil {
		d.reach.Smallest = p.Previous.Largest
	}
}

// markUnread describes a table that could not be read.
func (d *description) markUnread(err error) {
	d.Keys = 0
	d.filter = nil
	d.Filter = Filter{Health: Unknown, Problem: err, Rate: 1}
	switch {
	case d.file.Elsewhere:
		d.Filter.Problem = fmt.Errorf("%s: it is kept outside this folder", d.Path)
	case errors.Is(err, fault.ErrDamaged), errors.Is(err, fs.ErrNotExist):
		d.Filter.Health = Damaged
	}
}
