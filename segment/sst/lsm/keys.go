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
	if t.Comparer.Name == bytewise {
		s := t.NewScanner(ctx)
		s.reader.Sequential = false
		return &seeker{scanner: s}, nil
	}
	defer func() { _ = t.Close() }()
	var keys survey.SortedKeys
	err = t.WalkPrefixes(ctx, func(key []byte) { keys = append(keys, bytes.Clone(key)) })
	slices.SortFunc(keys, bytes.Compare)
	return keys, err
}

// seeker reads only the blocks that it is asked about.
type seeker struct {
	scanner *Scanner
	atEntry bool
}

func (k *seeker) Ceiling(key []byte) ([]byte, bool, error) {
	s, data := k.scanner, k.scanner.table.Data
	block := sort.Search(len(data), func(i int) bool { return bytes.Compare(data[i].Separator, key) >= 0 })
	if !k.atEntry || s.block != block || bytes.Compare(s.Key, key) > 0 {
		s.skipTo(block)
		s.entries = 0 // so that a step back is not taken for disorder
		k.atEntry = s.Next()
	}
	for k.atEntry && bytes.Compare(s.Key, key) < 0 {
		k.atEntry = s.Next()
	}
	return s.Key, k.atEntry, s.Err()
}

func (k *seeker) Close() error { return k.scanner.table.Close() }
