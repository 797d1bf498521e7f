// Package rig times one list of lookups on any engine, counts its I/O and
// checks its answers. Every engine goes through the same code, so that none is
// measured more kindly than another.
package rig

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
)

// Engine is one way to answer lookups on one set of files.
type Engine struct {
	// Name is the engine's label in a report.
	Name string
	// About tells a reader what the name stands for.
	About string
	// Caveat, if set, says why the engine is not at its best here.
	Caveat string
	// Dir holds the files, if they are local.
	Dir string
	// Open returns a session whose filters are loaded and whose cache is
	// otherwise empty. All its I/O is reported to the meter.
	Open func(context.Context, *Meter) (Session, error)
	// Requests, if set, counts the requests sent to a server so far.
	Requests func() uint64
}

// Session is an open engine, used by one goroutine.
type Session interface {
	// AppendGet appends the value of key to dst.
	AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error)
	// Filters returns the size of the filters, and their counts since Open.
	Filters() Filters
	Close() error
}

// Filters is what a session's filters cost, and what they have done so far.
type Filters struct {
	SizeBytes int64
	// Counted says that the engine keeps the counts below.
	Counted bool
	// Searched is the number of exact searches, one per segment and lookup.
	Searched uint64
	// Skips and Positives count the filters' noes and maybes. FalsePositives
	// counts the maybes whose search found nothing.
	Skips, Positives, FalsePositives uint64
}

// Lookup is a key with its right answer.
type Lookup struct {
	Key       []byte
	Found     bool
	valueHash uint64
}

// NewLookup returns a lookup that expects the given answer. It keeps key, and
// only a hash of value.
func NewLookup(key, value []byte, found bool) Lookup {
	return Lookup{Key: key, Found: found, valueHash: xxhash.Sum64(value)}
}

// check returns an error of the class ErrDamaged unless this is the expected answer.
func (l Lookup) check(value []byte, found bool) error {
	var problem string
	switch {
	case found && !l.Found:
		problem = "was found, and was expected to be absent"
	case !found && l.Found:
		problem = "was not found, and was expected to be present"
	case found && xxhash.Sum64(value) != l.valueHash:
		problem = "has another value than was expected"
	default:
		return nil
	}
	return fault.Damaged("", fault.NoOffset, "the answers disagree: key %.200q %s", l.Key, problem)
}

// Progress hears how far a stage of the work has come. It may be called from
// several goroutines, one at a time.
type Progress func(stage string, done, total int64)

// Silent is a Progress that shows nothing.
func Silent(string, int64, int64) {}

// Steps announces a stage of total steps. It returns a function to call, from any
// goroutine, after each of them.
func (p Progress) Steps(stage string, total int) func() {
	p(stage, 0, int64(total))
	steps := parallel.NewProgress(func(done, total int64) { p(stage, done, total) }, int64(total))
	return func() { steps.Add(1) }
}

// Data is a store's content, for another engine to copy.
type Data struct {
	Segments int
	// Records calls visit for each record of a segment, in key order. Segment
	// 0 is the oldest. It may be called concurrently.
	Records func(ctx context.Context, segment int, visit Visit) error
	// BitsPerKey and CacheBytes are the sizes to give the engine's filters and cache.
	BitsPerKey int
	CacheBytes int64
}

// Visit takes one record, whose bytes are valid during the call.
type Visit func(key, value []byte, deleted bool) error

// Baseline is another engine to compare a store with. It copies data into the
// empty folder dir, and returns the ways in which it can read the copy.
type Baseline func(ctx context.Context, dir string, data Data, progress Progress) ([]Engine, error)
