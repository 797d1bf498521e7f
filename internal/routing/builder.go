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
type Builder struct {
	salt     uint64
	limit    int // the most entries in memory
	entries  []entry
	scratch  []entry
	distinct int // len(entries) when they were last sorted
	members  int // one more than the highest added
	spill    spill
	err      error
}

// NewBuilder returns a Builder that keeps about budgetBytes in memory, or
// 128 MiB if that is zero. Beyond it, entries take 12 bytes each in a temporary
// file. The caller must call Close.
func NewBuilder(salt uint64, budgetBytes int64) *Builder {
	// Sorting needs each entry twice.
	limit := cmp.Or(budgetBytes, defaultBudgetBytes) / int64(2*unsafe.Sizeof(entry{}))
	b := &Builder{salt: salt, limit: int(min(max(limit, minBuffered), maxBuffered)), entries: builderBuffers.get()}
	if cap(b.entries) > b.limit {
		b.entries = nil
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
	b.entries = append(b.entries, entry{filter.Remix(hash, b.salt), uint64(member)})
	return nil
}

// prepare makes room for an entry of a member.
func (b *Builder) prepare(member int) error {
	switch {
	case b.err != nil:
	case uint(member) >= maxMembers:
		b.err = fault.Invalid("routing filter member %d is not between 0 and %d", member, maxMembers-1)
	case len(b.entries) == b.limit:
		// Where repeats made up most of the buffer, sorting is enough.
		if b.sort(); len(b.entries) > b.limit/2 {
			b.err = b.spill.add(b.entries, b.members)
			b.entries, b.distinct = b.entries[:0], 0
		}
	case len(b.entries) == cap(b.entries):
		b.scratch = nil
		b.entries = append(make([]entry, 0, min(max(4*len(b.entries), minBuffered), b.limit)), b.entries...)
	}
	if b.err != nil {
		b.entries = nil // which brings every later Add here
		return b.err
	}
	b.members = max(b.members, member+1)
	return nil
}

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

// sources returns a source for each sorted run, with its members renamed.
func (b *Builder) sources(renamed []uint32) []sized {
	b.sort()
	rest, kept := b.entries, uint64(len(b.entries))
	if slices.Contains(renamed, droppedMember) {
		for _, e := range rest {
			if renamed[e.member] == droppedMember {
				kept--
			}
		}
	}
	buffer := make([]entry, min(len(rest), batchEntries))
	inMemory := func() ([]entry, error) {
		for len(rest) > 0 {
			batch := rest[:min(len(rest), len(buffer))]
			rest = rest[len(batch):]
			if batch = rename(buffer, batch, renamed); len(batch) > 0 {
				return batch, nil
			}
		}
		return nil, nil
	}
	return append(b.spill.sources(renamed), sized{inMemory, kept})
}

// rename copies the entries that are not dropped to dst, which may be src.
func rename(dst, src []entry, renamed []uint32) []entry {
	n := 0
	for _, e := range src {
		member := renamed[e.member]
		dst[n] = entry{e.hash, uint64(member)}
		if member != droppedMember {
			n++
		}
	}
	return dst[:n]
}
