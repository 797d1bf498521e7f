// Package rig times one list of lookups on any engine, counts its I/O and
// checks its answers. Every engine goes through the same code, so that none is
// measured more kindly than another.
package rig

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/parallel"
)

// Engine is one way to answer lookups on one set of files.
type Engine struct {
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
	AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error)
	Filters() Filters
	Close() error
}

// Filters is what a session's filters cost, and what they have done so far.
type Filters struct {
	SizeBytes int64
	// Counted says that the engine keeps the counts below.
	Counted bool
	// Searched is the number of exact searches, one per segment and lookup.
	Searched                         uint64
	Skips, Positives, FalsePositives uint64
}

// Lookup is a key with its right answer.
type Lookup struct {
	Key       []byte
	Found     bool
	valueHash uint64
}

// NewLookup keeps key, but not value.
func NewLookup(key, value []byte, found bool) Lookup {
	return Lookup{key, found, xxhash.Sum64(value)}
}

// Progress hears how far a stage of the work has come. It may be called from
// several goroutines, one at a time.
type Progress func(stage string, done, total int64)

// Steps returns a function to call, from any goroutine, after each step of a stage.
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
	Records    func(ctx context.Context, segment int, visit Visit) error
	BitsPerKey int
	CacheBytes int64
}

// Visit takes one record, whose bytes are valid during the call.
type Visit func(key, value []byte, deleted bool) error

// BuildFunc copies data into the empty folder dir, and returns the engines
// that read the copy.
type BuildFunc func(ctx context.Context, dir string, data Data, progress Progress) ([]Engine, error)

// Baseline carries a BuildFunc through the public API without exposing it.
type Baseline struct{ build BuildFunc }

// NewBaseline wraps build.
func NewBaseline(build BuildFunc) Baseline { return Baseline{build} }

// IsZero reports whether there is no baseline.
func (b Baseline) IsZero() bool { return b.build == nil }

// Build calls the BuildFunc.
func (b Baseline) Build(ctx context.Context, dir string, data Data, progress Progress) ([]Engine, error) {
	return b.build(ctx, dir, data, progress)
}
