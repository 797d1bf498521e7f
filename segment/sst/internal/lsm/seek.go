package lsm

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/internal/survey"
)

// OpenKeys gives the comparer's prefixes of the table's keys in bytewise order.
// Under any other order, that means holding them all in memory.
func (f *TableFile) OpenKeys(ctx context.Context) (survey.Keys, error) {
	t, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	if t.Comparer.Name == Bytewise {
		return &seeker{scanner: t.newSeekingScanner(ctx)}, nil
	}
	defer func() { _ = t.Close() }()

	var prefixes survey.SortedKeys
	s := t.NewScanner(ctx)
	for s.Next() {
		prefix := t.Comparer.Prefix(s.Key)
		if len(prefixes) == 0 || !bytes.Equal(prefix, prefixes[len(prefixes)-1]) {
			prefixes = append(prefixes, bytes.Clone(prefix))
		}
	}
	slices.SortFunc(prefixes, bytes.Compare)
	return prefixes, s.Err()
}

// seeker is the survey.Keys of a table in bytewise order. It reads only the
// blocks that it is asked about.
type seeker struct {
	scanner *Scanner
	atEntry bool
}

// Ceiling returns the first key at or after key.
func (k *seeker) Ceiling(key []byte) ([]byte, bool, error) {
	s := k.scanner
	data := s.table.Data
	block := sort.Search(len(data), func(i int) bool { return bytes.Compare(data[i].Separator, key) >= 0 })

	canGoOn := k.atEntry && s.block == block && bytes.Compare(s.Key, key) <= 0
	if !canGoOn {
		s.SkipTo(block)
		s.entries = 0 // so that a step back is not taken for disorder
		k.atEntry = s.Next()
	}
	for k.atEntry && bytes.Compare(s.Key, key) < 0 {
		k.atEntry = s.Next()
	}
	return s.Key, k.atEntry, s.Err()
}

// Close closes the table.
func (k *seeker) Close() error { return k.scanner.table.Close() }

// Bounds returns the first and last point keys, or nil for a table that has
// none. It reads the first and last data blocks.
func (t *Table) Bounds(ctx context.Context) (smallest, largest []byte, err error) {
	s := t.newSeekingScanner(ctx)
	if !s.Next() {
		return nil, nil, s.Err()
	}
	// Neither is nil, even for the empty key.
	smallest = append([]byte{}, s.Key...)
	largest = append([]byte{}, s.Key...)

	if last := len(t.Data) - 1; last > s.block {
		s.SkipTo(last)
	}
	for s.Next() {
		largest = append(largest[:0], s.Key...)
	}
	if s.Err() != nil {
		return nil, nil, s.Err()
	}
	return smallest, largest, nil
}
