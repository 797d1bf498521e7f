package store_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

// The model of a store that the model, fault and power-loss tests share.

var silentLogger = slog.New(slog.DiscardHandler)

// keySpace is every key that a test may write, in order.
type keySpace [][]byte

// newKeySpace makes keys such as "t07/o3@0002", to which every prefix rule
// applies, and a few to which none does.
func newKeySpace(tenants, objects, versions int) keySpace {
	keys := keySpace{{}, {0}, {0xff}, {0xff, 0xff}, []byte("/"), []byte("t0"), []byte("t00/"), []byte("t01" + strings.Repeat("x", 300))}
	for n := range tenants * objects * versions {
		keys = append(keys, fmt.Appendf(nil, "t%02d/o%d@%04d", n/versions/objects, n/versions%objects, n%versions))
	}
	slices.SortFunc(keys, bytes.Compare)
	return keys
}

// modelState is what a store should hold: for each key, the number of the commit
// that set it, or zero.
type modelState struct {
	keys  keySpace
	setBy []uint32
}

func (keys keySpace) emptyState() modelState { return modelState{keys, make([]uint32, len(keys))} }

// modelWrite sets a key, or deletes it if commit is zero.
type modelWrite struct {
	key    int
	commit uint32
}

func (m modelState) after(writes []modelWrite) modelState {
	m.setBy = slices.Clone(m.setBy)
	for _, w := range writes {
		m.setBy[w.key] = w.commit
	}
	return m
}

// without is the state once retention has dropped the commits up to last.
func (m modelState) without(last uint32) modelState {
	m.setBy = slices.Clone(m.setBy)
	for i, commit := range m.setBy {
		if commit <= last {
			m.setBy[i] = 0
		}
	}
	return m
}

// appendValue gives values that are empty, short, or longer than a small block.
func (w modelWrite) appendValue(dst []byte) []byte {
	n := w.key + int(w.commit)
	if n%16 == 0 {
		return dst
	}
	repeats := 1 + n%4
	if n%97 == 0 {
		repeats = 80
	}
	for range repeats {
		dst = binary.BigEndian.AppendUint64(dst, uint64(w.key)<<32|uint64(w.commit))
	}
	return dst
}

func (keys keySpace) commit(ctx context.Context, s *store.Store, policy store.DuplicatePolicy, writes []modelWrite) error {
	batch := s.NewBatch(ctx)
	defer func() { _ = batch.Abort() }()
	batch.OnDuplicate(policy)
	var value []byte
	for _, w := range writes {
		var err error
		value = w.appendValue(value[:0])
		if w.commit == 0 {
			err = batch.Delete(keys[w.key])
		} else {
			err = batch.Set(keys[w.key], value)
		}
		if err != nil {
			return err
		}
	}
	_, err := batch.Commit(ctx)
	return err
}

// wrongAnswer is how a check tells a store's wrong answer from its failure to give one.
type wrongAnswer string

func (w wrongAnswer) Error() string { return "wrong answer: " + string(w) }

func (m modelState) checkAnswer(key int, value []byte, found bool) error {
	w := modelWrite{key, m.setBy[key]}
	var buffer [64]byte
	if found != (w.commit != 0) || found && !bytes.Equal(value, w.appendValue(buffer[:0])) {
		return wrongAnswer(fmt.Sprintf("%.20q is %.16x (found: %v), and was last set by commit %d", m.keys[key], value, found, w.commit))
	}
	return nil
}

// modelReader is a Store or a Snapshot.
type modelReader interface {
	Get(ctx context.Context, key []byte) ([]byte, bool, error)
	MultiGet(ctx context.Context, keys [][]byte) ([]lookup.Result, error)
	Explain(ctx context.Context, key []byte) (lookup.Explanation, error)
	Scan(ctx context.Context, opts lookup.ScanOptions) *store.Cursor
}

func (m modelState) checkGet(ctx context.Context, r modelReader, key int) error {
	value, found, err := r.Get(ctx, m.keys[key])
	if err != nil {
		return err
	}
	return m.checkAnswer(key, value, found)
}

func (m modelState) checkMultiGet(ctx context.Context, r modelReader, wanted []int) error {
	keys := make([][]byte, len(wanted))
	for i, key := range wanted {
		keys[i] = m.keys[key]
	}
	results, err := r.MultiGet(ctx, keys)
	for i := 0; err == nil && i < len(wanted); i++ {
		err = m.checkAnswer(wanted[i], results[i].Value, results[i].Found)
	}
	return err
}

func (m modelState) checkScan(ctx context.Context, r modelReader, opts lookup.ScanOptions) error {
	cursor := r.Scan(ctx, opts)
	for i, key := range m.keys {
		switch {
		case m.setBy[i] == 0, !bytes.HasPrefix(key, opts.Prefix), bytes.Compare(key, opts.Start) < 0,
			len(opts.End) > 0 && bytes.Compare(key, opts.End) >= 0,
			opts.SuffixBytes > 0 && len(key) != len(opts.Prefix)+opts.SuffixBytes:
			continue
		case !cursor.Next():
			return cmp.Or[error](cursor.Err(), wrongAnswer(fmt.Sprintf("a scan of %q ended before %.20q", opts.Prefix, key)))
		case !bytes.Equal(cursor.Key(), key):
			return wrongAnswer(fmt.Sprintf("a scan of %q gave %.20q where %.20q was due", opts.Prefix, cursor.Key(), key))
		}
		if err := m.checkAnswer(i, cursor.Value(), true); err != nil {
			return err
		}
	}
	if cursor.Next() {
		return wrongAnswer(fmt.Sprintf("a scan of %q went on to %.20q", opts.Prefix, cursor.Key()))
	}
	return cursor.Err()
}

// checkAll reads every key through the filters, and again without them.
func (m modelState) checkAll(ctx context.Context, r modelReader) error {
	for key := range m.keys {
		if err := m.checkGet(ctx, r, key); err != nil {
			return err
		}
	}
	return m.checkScan(ctx, r, lookup.ScanOptions{})
}

func checkVerifies(ctx context.Context, storage store.Storage) error {
	report, err := store.Verify(ctx, storage, store.VerifyOptions{})
	if err == nil && len(report.Faults) > 0 {
		return fmt.Errorf("Verify finds %+v", report.Faults)
	}
	return err
}
