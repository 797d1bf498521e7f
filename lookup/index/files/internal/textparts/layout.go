package textparts

import (
	"context"
	"io"
	"sort"
)

// Layout is what is known of a file as it is now: some leading parts of a [Map], and then
// perhaps a tail. The tail has the number of the first part that is not kept, and starts where that did.
type Layout struct {
	m    *Map
	kept int
	// sameBytes is how much of its start the file is known to share with the one that was cut.
	sameBytes int64
	extends   bool
}

var nothingKnown = &Map{parts: make([]part, 1)}

// Unknown returns the layout of a file that is all tail.
func Unknown() Layout { return Layout{m: nothingKnown} }

// Unchanged returns the layout of the very file that was cut.
func (m *Map) Unchanged() Layout {
	return Layout{m: m, kept: len(m.parts), sameBytes: m.sums.sizeBytes, extends: true}
}

// Compare reads a file for as long as it has the bytes of the one that was cut. Unless it
// has those and no more, the last part is not kept: an append may have finished its last word.
func (m *Map) Compare(ctx context.Context, file *io.SectionReader) (Layout, error) {
	matching, err := m.sums.matchingBytes(ctx, file)
	if err != nil {
		return Unknown(), err
	}
	if matching == m.sums.sizeBytes && matching == file.Size() {
		return m.Unchanged(), nil
	}
	later := m.parts[1:]
	l := Layout{m: m, sameBytes: matching, extends: matching == m.sums.sizeBytes}
	l.kept = sort.Search(len(later), func(i int) bool { return later[i].storedBytes > matching })
	if l.kept == 0 {
		l.m = nothingKnown
	}
	return l, nil
}

// Kept returns how many leading parts the file still has.
func (l Layout) Kept() int { return l.kept }

// HasTail reports whether anything may follow the parts that are kept.
func (l Layout) HasTail() bool { return l.kept < len(l.m.parts) }

// Parts returns how many parts there are, with the tail as one.
func (l Layout) Parts() int { return min(l.kept+1, len(l.m.parts)) }

// SameBytes returns how much of its start the file is known to share with the one that was cut.
func (l Layout) SameBytes() int64 { return l.sameBytes }

// Extends reports whether the file has all of the one that was cut, and was at most appended to.
func (l Layout) Extends() bool { return l.extends }

// Run is parts that follow one another, from First on and before End.
type Run struct{ First, End int }

// Runs joins parts that are in order, so that each run needs only one checkpoint. A scanner
// would see no cut after a part that is shorter than partBytes, so a run ends there.
func (l Layout) Runs(parts []int, partBytes int64) []Run {
	var runs []Run
	for _, number := range parts {
		last := len(runs) - 1
		if last >= 0 && runs[last].End == number && l.m.parts[number].Offset-l.m.parts[number-1].Offset >= partBytes {
			runs[last].End++
		} else {
			runs = append(runs, Run{number, number + 1})
		}
	}
	return runs
}

// PartOfLine returns the last part that starts before a line, or the first. Lines count from 1.
func (l Layout) PartOfLine(line int64) int {
	later := l.m.parts[1:l.Parts()]
	return sort.Search(len(later), func(i int) bool { return later[i].Lines+1 >= line })
}

// knownSums returns the checksums of the blocks that the kept parts depend on.
func (l Layout) knownSums() sums {
	all := l.m.sums
	if !l.HasTail() {
		return all
	}
	blocks := (l.m.parts[l.kept].storedBytes + blockBytes - 1) / blockBytes
	return sums{sizeBytes: min(all.sizeBytes, blocks*blockBytes), blocks: all.blocks[:blocks]}
}
