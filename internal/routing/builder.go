package routing

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

const (
	defaultBudgetBytes = 128 << 20
	minBuffered        = 1024
	maxBuffered        = 1 << 25
)

// Builder collects entries for Write. It is for one goroutine at a time, Write
// included; several can feed one filter with a Builder each. It may be written
// more than once, and added to in between.
//
// It is the first half of an external sort. Entries gather in a buffer, which
// grows up to the budget. A full buffer is sorted and spilled to disk as a run.
// Write then merges the runs and what is left in the buffer.
type Builder struct {
	salt     uint64
	limit    int // the most entries in memory
	entries  []entry
	scratch  []entry // for sorting
	distinct int     // len(entries) when they were last sorted
	members  int     // one more than the highest added
	spill    spill
	err      error // the first, which is final
}

// NewBuilder returns a Builder that keeps about budgetBytes in memory, or
// 128 MiB if that is zero. Beyond it, entries take 12 bytes each in a temporary
// file. The caller must call Close.
func NewBuilder(salt uint64, budgetBytes int64) *Builder {
	const bytesPerEntry = int64(2 * unsafe.Sizeof(entry{})) // sorting needs each twice
	limit := cmp.Or(budgetBytes, defaultBudgetBytes) / bytesPerEntry
	b := &Builder{salt: salt, limit: int(min(max(limit, minBuffered), maxBuffered))}
	if pooled := builderBuffers.get(); cap(pooled) <= b.limit {
		b.entries = pooled
	}
	return b
}

// Add records that a member holds a key with this filter.Hash, in any order and
// any number of times. An error is final, and Write returns it too.
func (b *Builder) Add(member int, hash uint64) error {
	if len(b.entries) == cap(b.entries) || uint(member) >= uint(b.members) {
		if err := b.prepare(member); err != nil {
			return err
		}
	}
	b.entries = append(b.entries, entry{hash: filter.Remix(hash, b.salt), member: uint64(member)})
	return nil
}

// prepare is the slow path of Add: it checks a new member, and makes room.
func (b *Builder) prepare(member int) error {
	if b.err != nil {
		return b.err
	}
	if uint(member) >= maxMembers {
		return b.fail(fault.Invalid("routing filter member %d is not between 0 and %d", member, maxMembers-1))
	}

	switch len(b.entries) {
	case b.limit:
		if err := b.sortAndSpill(); err != nil {
			return b.fail(err)
		}
	case cap(b.entries):
		b.grow()
	}
	b.members = max(b.members, member+1)
	return nil
}

// fail makes an error final, and returns it.
func (b *Builder) fail(err error) error {
	b.err = err
	b.entries = nil // which sends every later Add to prepare
	return err
}

func (b *Builder) grow() {
	b.scratch = nil
	capacity := min(max(4*len(b.entries), minBuffered), b.limit)
	b.entries = append(make([]entry, 0, capacity), b.entries...)
}

// sortAndSpill makes room in a full buffer. Where repeats made up most of it,
// sorting is enough.
func (b *Builder) sortAndSpill() error {
	b.sort()
	if len(b.entries) <= b.limit/2 {
		return nil
	}
	if err := b.spill.add(b.entries, b.members); err != nil {
		return err
	}
	b.entries = b.entries[:0]
	b.distinct = 0
	return nil
}

// sort sorts the buffer and drops its repeats, unless nothing has been added since.
func (b *Builder) sort() {
	if len(b.entries) == b.distinct {
		return
	}
	if b.scratch == nil {
		b.scratch = builderBuffers.get()
	}
	b.scratch = slices.Grow(b.scratch[:0], len(b.entries))[:len(b.entries)]
	b.entries = sortDistinct(b.entries, b.scratch)
	b.distinct = len(b.entries)
}

// Close frees the memory and the temporary file. A second call does nothing.
func (b *Builder) Close() error {
	builderBuffers.put(b.scratch)
	builderBuffers.put(b.entries)
	err := b.spill.close()
	*b = Builder{err: fmt.Errorf("routing filter builder: %w", fault.ErrClosed)}
	return err
}

// sources returns a source for each spilled run and one for the buffer, with
// their members renamed.
func (b *Builder) sources(renamed renaming) []source {
	b.sort()
	return append(b.spill.sources(renamed), sourceOf(b.entries, renamed))
}

// sourceOf returns a source of sorted entries, and leaves them as they are.
func sourceOf(sorted []entry, renamed renaming) source {
	kept := uint64(len(sorted))
	if slices.Contains(renamed, droppedMember) {
		for _, e := range sorted {
			if renamed[e.member] == droppedMember {
				kept--
			}
		}
	}

	left := sorted
	buffer := make([]entry, min(len(sorted), batchEntries))
	next := func() ([]entry, error) {
		for len(left) > 0 {
			n := min(len(left), len(buffer))
			batch := renamed.apply(buffer, left[:n])
			left = left[n:]
			if len(batch) > 0 {
				return batch, nil
			}
		}
		return nil, nil
	}
	return source{next: next, entries: kept}
}
