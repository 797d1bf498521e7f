package sst

import (
	"cmp"
	"context"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// FilterInfo describes a table's filter.
type FilterInfo struct {
	_ [0]func()

	// Policy is the name under which the filter is stored, and "" if the table
	// has none.
	Policy    string
	SizeBytes int64
	// Known says that the filter can be probed: it is built into one of the
	// engines, or is one of this module's. The fields below are zero otherwise.
	Known     bool
	Hashes    int
	Occupancy float64
	// Kind and Rate are as in [bloomblock.Info], and zero for an engine's own filter.
	Kind bloomblock.Kind
	Rate float64
}

// Filter is a table's filter, as its engine would probe it. It outlives its
// table, and is safe for concurrent use.
type Filter struct{ filter lsm.Filter }

// ReadFilter reads the table's filter. A missing or unknown filter is no error,
// and says "maybe" to every key. So does the Filter that comes with an error,
// whose Info still has the policy and the size.
func (t *Table) ReadFilter(ctx context.Context) (*Filter, error) {
	f, err := t.table.ReadFilter(ctx)
	return &Filter{*f}, cmp.Or(t.checkOpen(), err)
}

// Info describes the filter.
func (f *Filter) Info() FilterInfo {
	found := &f.filter
	info := FilterInfo{Policy: found.Policy, SizeBytes: found.SizeBytes, Known: found.Kind != "", Hashes: found.Hashes, Occupancy: found.Occupancy}
	if found.Ours != nil {
		ours := found.Ours.Info()
		info.Kind, info.Rate = ours.Kind, ours.Rate
	}
	return info
}

// MayContain reports whether the filter lets key through. See FilterKeys for
// the keys that it must. Where RocksDB stored only prefixes, it probes the key's.
func (f *Filter) MayContain(key []byte) bool { return f.filter.MayContain(key) }
