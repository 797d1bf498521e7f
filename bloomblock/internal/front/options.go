package front

import (
	"bytes"
	"cmp"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/guard"
)

// Options configure the filter in front of a database. The zero value needs no tuning.
type Options struct {
	// FalsePositiveRate is the share of absent keys that may reach Pebble: at
	// least 1e-12 and below 1. Zero means 0.001.
	FalsePositiveRate float64

	// Prefixes, if there are any, limit the filter to the keys that begin with
	// one of them. Other keys take no memory, and are looked up in Pebble.
	Prefixes [][]byte

	// TrustComparer admits a comparer whose Compare and Equal are not those of
	// package bytes. It is a promise that keys which compare equal have the same
	// bytes up to their Split, and that Split changes only with the comparer's
	// name. Under a comparer that breaks it, the filter hides keys.
	TrustComparer bool

	// SpareKeys is the size of the smallest filter, and room that is added each
	// time it grows. Zero means 500,000, which takes under 1 MiB at the default
	// rate. Set to the size of a coming load, it saves the builds on the way.
	SpareKeys uint64

	// CheckInterval is how often a build or a save is considered. Zero means a second.
	CheckInterval time.Duration

	// Logger is warned when the filter cannot be built, loaded or saved. Nil means slog.Default.
	Logger *slog.Logger
}

const defaultSpareKeys = 500_000

// guardOptions checks the options, and returns the guard's with every default filled in.
func (o Options) guardOptions() (guard.Options, error) {
	if o.CheckInterval < 0 {
		return guard.Options{}, fault.Invalid("CheckInterval is %v, and cannot be negative", o.CheckInterval)
	}
	opts := guard.Options{
		FalsePositiveRate: o.FalsePositiveRate,
		SpareKeys:         cmp.Or(o.SpareKeys, defaultSpareKeys),
		CheckInterval:     cmp.Or(o.CheckInterval, time.Second),
		Logger:            cmp.Or(o.Logger, slog.Default()),
	}
	return opts, opts.Validate()
}

// Comparer is the part of a Pebble comparer that decides which keys are equal.
type Comparer struct {
	// Name, Compare, Equal and Split are Pebble's fields. The last two may be nil.
	Name    string
	Compare func(a, b []byte) int
	Equal   func(a, b []byte) bool
	Split   func(key []byte) int
}

// bytewise reports whether keys are equal only if their bytes are. It goes by
// the functions, for a changed copy of Pebble's comparer still has its name.
func (c Comparer) bytewise() bool {
	return SameFunc(c.Compare, bytes.Compare) && (c.Equal == nil || SameFunc(c.Equal, bytes.Equal))
}

// SameFunc reports whether f is the top-level function known.
func SameFunc[F any](f, known F) bool {
	return reflect.ValueOf(f).Pointer() == reflect.ValueOf(known).Pointer()
}

// coverage says which keys the filter holds, and which part of each.
type coverage struct {
	comparerName string
	bytewise     bool
	// split is nil if the filter holds whole keys. It does so under a bytewise
	// comparer, where that rules out more, and cannot be upset by a new Split.
	split func(key []byte) int
	// prefixes are in order, and none begins with another. With none, all keys are covered.
	prefixes [][]byte
}

func newCoverage(comparer Comparer, opts Options) (coverage, error) {
	c := coverage{comparerName: comparer.Name, bytewise: comparer.bytewise()}
	if !c.bytewise {
		if !opts.TrustComparer {
			return coverage{}, fault.Invalid("the comparer %q may take keys with different bytes for equal, and a filter would hide them: "+
				"set TrustComparer if equal keys have the same bytes up to their Split", comparer.Name)
		}
		c.split = comparer.Split
	}

	for _, prefix := range slices.SortedFunc(slices.Values(opts.Prefixes), bytes.Compare) {
		if len(prefix) == 0 {
			break // it sorts first, and covers every key
		}
		if len(c.prefixes) == 0 || !bytes.HasPrefix(prefix, c.prefixes[len(c.prefixes)-1]) {
			c.prefixes = append(c.prefixes, bytes.Clone(prefix))
		}
	}
	return c, nil
}

// stem returns the part of a key that is the same in all keys equal to it.
func (c *coverage) stem(key []byte) []byte {
	if c.split == nil {
		return key
	}
	return key[:c.split(key)]
}

// covers reports whether the filter answers for a key.
func (c *coverage) covers(key []byte) bool {
	return len(c.prefixes) == 0 || c.hasPrefixOf(key)
}

func (c *coverage) hasPrefixOf(key []byte) bool {
	stem := c.stem(key)
	// Only the last prefix that does not sort after the stem can begin it.
	after, exact := slices.BinarySearchFunc(c.prefixes, stem, bytes.Compare)
	return exact || after > 0 && bytes.HasPrefix(stem, c.prefixes[after-1])
}

// prefixesIn returns the prefixes to seek in a table's file, which may be none.
// If whole is true, seeking cannot find the covered keys, and all must be read.
func (c *coverage) prefixesIn(table Table) (prefixes [][]byte, whole bool) {
	if len(c.prefixes) == 0 || !c.bytewise {
		return nil, true
	}
	if table.Virtual {
		return c.prefixes, false
	}
	for _, prefix := range c.prefixes {
		endsBefore := bytes.Compare(table.Largest, prefix) < 0
		startsAfter := bytes.Compare(table.Smallest, prefix) > 0 && !bytes.HasPrefix(table.Smallest, prefix)
		if !endsBefore && !startsAfter {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes, false
}

// encode returns bytes that differ if a filter under one coverage is of no use under the other.
func (c *coverage) encode() []byte {
	const wholeKeys, splitKeys = 0, 1
	part := wholeKeys
	if c.split != nil {
		part = splitKeys
	}
	encoded := wire.AppendField(nil, c.comparerName)
	encoded = wire.AppendCount(encoded, part)
	encoded = wire.AppendCount(encoded, len(c.prefixes))
	for _, prefix := range c.prefixes {
		encoded = wire.AppendField(encoded, prefix)
	}
	return encoded
}
