package sst

import (
	"context"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/pebblefilter"
)

// pebbleBloom reads a filter of any bits a key, which the bytes record.
const pebbleBloom = bloom.FilterPolicy(10)

// FilterInfo describes a table's filter.
type FilterInfo struct {
	_ [0]func()

	// Policy is the name under which the filter is stored, and "" if the table
	// has none.
	Policy    string
	SizeBytes int64
	// Known says that the filter can be probed: it is Pebble's Bloom filter, or
	// one of this module's. The fields below are zero otherwise.
	Known     bool
	Hashes    int
	Occupancy float64
	// Kind and Rate are as in [bloomblock.Info], and zero for Pebble's Bloom filter.
	Kind bloomblock.Kind
	Rate float64
}

// Filter is a table's filter, as Pebble would probe it. It outlives its table,
// and is safe for concurrent use.
type Filter struct {
	info  FilterInfo
	bloom []byte
	ours  *bloomblock.Filter
}

// ReadFilter reads the table's filter. A missing or unknown filter is no error,
// and says "maybe" to every key. So does the Filter that comes with an error,
// whose Info still has the policy and the size.
func (t *Table) ReadFilter(ctx context.Context) (*Filter, error) {
	name := t.layout.filter()
	h := t.layout.meta[name]
	f := &Filter{info: FilterInfo{Policy: strings.TrimPrefix(name, fullFilterPrefix), SizeBytes: int64(h.Length)}}
	if err := t.checkOpen(); err != nil || name == "" {
		return f, err
	}
	data, err := t.file.readBlock(ctx, h)
	if err != nil {
		return f, err
	}
	switch name {
	case fullFilterPrefix + pebbleBloom.Name():
		err = f.openBloom(data)
	case fullFilterPrefix + pebblefilter.Name:
		if f.ours, err = bloomblock.Open(data); err == nil {
			info := f.ours.Info()
			f.info.Known, f.info.Hashes, f.info.Occupancy = true, info.Hashes, info.Occupancy
			f.info.Kind, f.info.Rate = info.Kind, info.Rate
		}
	}
	return f, fault.At(t.file.path, int64(h.Offset), err)
}

// openBloom checks what Pebble's probe divides by. The bits are followed by
// the number of probes (1 byte) and of lines (4).
func (f *Filter) openBloom(data []byte) error {
	if n := len(data) - 5; n > 0 {
		lines := uint64(binary.LittleEndian.Uint32(data[n+1:]))
		if lines == 0 || lines > uint64(n) || uint64(n)/lines >= 1<<29 {
			return fault.Damaged("", 0, "the filter claims %d lines in %d bytes", lines, n)
		}
		var set uint64
		for _, b := range data[:n] {
			set += uint64(bits.OnesCount8(b))
		}
		f.info.Hashes, f.info.Occupancy = int(data[n]), float64(set)/(8*float64(n))
	}
	f.info.Known, f.bloom = true, data
	return nil
}

// Info describes the filter.
func (f *Filter) Info() FilterInfo { return f.info }

// MayContain reports whether the filter lets key through. See FilterKeys for
// the keys that it must.
func (f *Filter) MayContain(key []byte) bool {
	if f.ours != nil {
		return f.ours.MayContain(key)
	}
	return !f.info.Known || pebbleBloom.MayContain(sstable.TableFilter, f.bloom, key)
}
