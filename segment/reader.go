package segment

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
)

// State is what a segment says about a key.
type State uint8

// The states. Only Absent leaves the question to older segments.
const (
	Absent State = iota
	Present
	Deleted
)

var stateNames = enum.Names[State]{What: "state", ByValue: []string{Absent: "absent", Present: "present", Deleted: "deleted"}}

// String returns "absent", "present" or "deleted".
func (s State) String() string { return stateNames.String(s) }

// MarshalText returns what String does, or an ErrInvalid for an unknown value.
func (s State) MarshalText() ([]byte, error) { return stateNames.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *State) UnmarshalText(text []byte) error { return stateNames.Unmarshal(s, text) }

// Reader reads one segment. It holds the whole index and the filter, and caches no
// data. It is safe for concurrent use.
type Reader struct {
	name       string
	file       File
	properties *table.Properties
	index      *table.Index
	closed     atomic.Bool

	envelope, filterBlock []byte // nil if the filter is bypassed
	filterErr             error
}

// NewReader opens the segment in f, which is sizeBytes long and is called name
// in errors. If it succeeds, the Reader's Close closes f.
//
// A filter that is damaged or too new is no error: it is bypassed, and Layout
// says why.
func NewReader(ctx context.Context, name string, f File, sizeBytes int64) (*Reader, error) {
	p, err := table.ReadProperties(ctx, name, f, sizeBytes)
	if err != nil {
		return nil, err
	}
	index, err := table.LoadIndex(ctx, f, p.Ref(name))
	if err != nil {
		return nil, err
	}
	envelope, err := wire.ReadRange(ctx, f, name, p.FilterOffset(), p.FilterBytes)
	if err != nil {
		return nil, err
	}
	r := &Reader{name: name, file: f, properties: p, index: index}
	_, err = table.OpenFilter(envelope, p.ID) // only to check it: its copy would double the memory
	if r.filterErr = fault.At(name, p.FilterOffset(), err); err == nil {
		r.envelope, r.filterBlock = envelope, table.FilterBlock(envelope)
	}
	return r, nil
}

// OpenFile opens the segment at path.
func OpenFile(ctx context.Context, path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	var r *Reader
	info, err := f.Stat()
	if err == nil {
		r, err = NewReader(ctx, path, NewFile(f), info.Size())
	}
	if err != nil {
		_ = f.Close()
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	return r, nil
}

// Summary returns a copy of what the segment's Writer returned. Its Filter is
// nil if the filter is bypassed.
func (r *Reader) Summary() Summary {
	return summaryOf(&r.properties.Summary, cloneOrNil(r.envelope))
}

var buffers = sync.Pool{New: func() any { return new(table.Buffer) }}

// maxPooledBytes keeps the buffer of one huge value from living on.
const maxPooledBytes = 4 << 20

// Get looks key up, in at most one read. The caller owns the value.
func (r *Reader) Get(ctx context.Context, key []byte) (value []byte, state State, err error) {
	return r.AppendGet(ctx, nil, key)
}

// AppendGet is Get, but appends the value to dst. Unless the key is Present,
// it returns dst as it was.
func (r *Reader) AppendGet(ctx context.Context, dst, key []byte) ([]byte, State, error) {
	if r.closed.Load() {
		return dst, Absent, r.errClosed()
	}
	if r.filterBlock != nil && !filter.ProbeBlock(r.filterBlock, filter.Hash(key)) {
		return dst, Absent, nil
	}
	number, inRange := r.index.Find(key)
	page := r.index.Held(number)
	i, inPage := page.Find(key)
	if !inRange || !inPage {
		return dst, Absent, nil
	}
	buf := buffers.Get().(*table.Buffer)
	defer func() {
		if buf.MemoryBytes() <= maxPooledBytes {
			buffers.Put(buf)
		}
	}()
	block, err := page.ReadBlock(ctx, r.file, i, buf)
	if err != nil {
		return dst, Absent, err
	}
	value, state, err := block.Get(key)
	if err != nil {
		return dst, Absent, page.Place(i, err)
	}
	return append(dst, value...), State(state), nil
}

func (r *Reader) errClosed() error { return fmt.Errorf("%s: %w", r.name, ErrClosed) }

// Close closes the file. Reads then fail with ErrClosed, those of cursors too.
// Closing again does nothing.
func (r *Reader) Close() error {
	if r.closed.Swap(true) {
		return nil
	}
	return fault.IO(r.name, fault.NoOffset, r.file.Close())
}
