package candidates

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
)

// exactRate makes false positives too rare to meet in a test.
const exactRate = 1e-12

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// content is what one file holds.
type content struct {
	keys []string // in order
	rule filter.PrefixRule
}

// hashes returns all that the content puts in a filter.
func (c content) hashes() []uint64 {
	var hashes []uint64
	for _, key := range c.keys {
		hashes = append(hashes, filter.Hash([]byte(key)))
		if prefix, has := c.rule.KeyHash([]byte(key)); has {
			hashes = append(hashes, prefix)
		}
	}
	return hashes
}

func (c content) file(f Filter) File {
	if len(c.keys) == 0 {
		return File{Empty: true, Filter: f}
	}
	return File{Smallest: []byte(c.keys[0]), Largest: []byte(c.keys[len(c.keys)-1]), Filter: f}
}

func (c content) ownFilter(t tester, kind filter.Kind) Filter {
	var b filter.Builder
	must(t, b.Init(filter.Options{Kind: kind, FalsePositiveRate: 1e-9}))
	for _, hash := range c.hashes() {
		b.AddHash(hash)
	}
	block, err := b.Finish(nil)
	must(t, err)
	f, err := filter.Open(block)
	must(t, err)
	return OwnFilter(f, c.rule)
}

// testRouter is a routing filter's file, and its router's fallback.
type testRouter struct {
	Router
	members []content
	stored  routing.Stored
	data    []byte

	failsReads bool
	lost       bool
	blind      bool // the fallback knows nothing, and is not exact

	reads  atomic.Int64
	causes []error // that the fallback has been given
}

var errRead = errors.New("the read fails")

// newTestRouter writes a routing filter, and leaves the router without one.
func newTestRouter(t tester, members []content, groups []int) *testRouter {
	b := routing.NewBuilder(0, 0)
	defer func() { _ = b.Close() }()
	for member, c := range members {
		for _, hash := range c.hashes() {
			must(t, b.Add(member, hash))
		}
	}
	var file bytes.Buffer
	shape, err := routing.Write(context.Background(), &file, routing.Spec{Groups: groups, Rate: exactRate}, []routing.Input{{Builder: b}})
	must(t, err)

	r := &testRouter{members: members, data: file.Bytes()}
	r.Fallback = r
	r.stored = routing.Stored{Name: "filter", File: r, Shape: shape}
	return r
}

func (r *testRouter) load(t tester) {
	var err error
	r.Filter, err = routing.Load(context.Background(), r.stored)
	must(t, err)
}

func (r *testRouter) openOnDemand() { r.Filter = routing.NewCache(1 << 20).Open(r.stored) }

func (r *testRouter) route(member int) Route { return Route{Router: &r.Router, Member: int32(member)} }

func (r *testRouter) ReadAt(ctx context.Context, p []byte, offset int64) error {
	r.reads.Add(1)
	if r.failsReads {
		return errRead
	}
	if copy(p, r.data[offset:]) < len(p) {
		return io.ErrUnexpectedEOF
	}
	return ctx.Err()
}

func (r *testRouter) Match(_ context.Context, _ Access, cause error, hash uint64) func(int) bool {
	r.causes = append(r.causes, cause)
	return func(member int) bool { return r.blind || slices.Contains(r.members[member].hashes(), hash) }
}

func (r *testRouter) Unfiltered() func(int) bool {
	if !r.blind {
		return nil
	}
	return func(int) bool { return true }
}

func (r *testRouter) Lost() bool { return r.lost }

// candidatesOf drains a cursor, with room for so many at a time.
func candidatesOf(ctx context.Context, s *Set, access Access, key string, room int) []int32 {
	var all []int32
	cursor := s.Find([]byte(key), filter.Hash([]byte(key)))
	for !cursor.Done() {
		all = append(all, cursor.Next(ctx, access, make([]int32, 0, room))...)
	}
	return all
}
