package routed

import (
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/segment"
)

// sourceBatch is how many hashes a Source gathers before it takes the Writer's lock.
const sourceBatch = 1024

// Source takes the keys of one segment, or of one of the host's files, for a Writer.
// It is for one goroutine, and several may be in use at once. Unless it ends in
// Finish, none of its keys count.
type Source struct {
	writer *Writer
	rule   filter.PrefixRule
	parts  map[int64]int // each one's member in the Writer's builder

	part    int64
	hashes  []uint64 // that the Writer has yet to be given
	flushed int64    // how many it has been

	// Sorted keys repeat their prefixes, so the last one's hash is not added again.
	lastPrefix    uint64
	hasLastPrefix bool
}

// NewSource starts a segment whose prefixes are taken by rule.
func (w *Writer) NewSource(rule filter.PrefixRule) *Source {
	if !rule.HasPrefixes() {
		rule = filter.NewPrefixRule(filter.None, 0) // as it will be read back
	}
	return &Source{writer: w, rule: rule, parts: map[int64]int{}, hashes: make([]uint64, 0, sourceBatch+1)}
}

// Add takes a key of the current part, which is 0 at first. Tombstones count too.
func (s *Source) Add(key []byte) {
	s.hashes = append(s.hashes, filter.Hash(key))
	if s.rule.HasPrefixes() {
		s.addPrefix(key)
	}
	if len(s.hashes) >= sourceBatch {
		s.flush()
	}
}

func (s *Source) addPrefix(key []byte) {
	prefix, hasPrefix := s.rule.KeyHash(key)
	if !hasPrefix || s.hasLastPrefix && prefix == s.lastPrefix {
		return
	}
	s.hashes = append(s.hashes, prefix)
	s.lastPrefix, s.hasLastPrefix = prefix, true
}

// SetPart says which part the keys that follow are in.
func (s *Source) SetPart(part int64) {
	if part != s.part {
		s.flush()
		s.part = part
		s.hasLastPrefix = false
	}
}

func (s *Source) flush() {
	if len(s.hashes) == 0 {
		return
	}
	w := s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	member, known := s.parts[s.part]
	if !known {
		member = w.members
		s.parts[s.part] = member
		w.members++
	}
	for _, hash := range s.hashes {
		if w.err != nil {
			break
		}
		w.err = w.builder.Add(member, hash)
	}
	s.flushed += int64(len(s.hashes))
	s.hashes = s.hashes[:0]
}

// Finish says that the keys were all those of the segment id. It returns the parts
// that had any, in order.
func (s *Source) Finish(id segment.ID) []int64 {
	s.flush()
	parts := slices.Sorted(maps.Keys(s.parts))
	finished := freshEntry{rule: s.rule, hashes: s.flushed}
	for _, part := range parts {
		finished.members = append(finished.members, s.parts[part])
	}
	w := s.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fresh[id] = finished
	return parts
}
