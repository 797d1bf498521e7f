package live

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/candidates"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/merge"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	// scanBytes is shared out among the segments that a scan reads side by side.
	// A quarter of it is for reading ahead.
	scanBytes         = 128 << 20
	maxReadAheadBytes = 1 << 20
)

// ScanOptions choose the keys of a scan, which must meet all that are set.
type ScanOptions struct {
	// Prefix is what the keys begin with. Segments whose prefix rule covers it
	// are skipped if their filter rules it out.
	Prefix []byte
	// SuffixBytes, if positive, takes only the keys that are exactly this much
	// longer than Prefix. It is the one kind of scan that a suffix rule covers.
	SuffixBytes int
	// Start is the lowest key to return.
	Start []byte
	// End, unless it is empty, is the first key not to return.
	End []byte
}

// Cursor walks live keys in order. It is for one goroutine, holds no file
// between calls, and needs no closing. It holds at most about 128 MiB of data and
// three copies of its largest record, or 32 KiB for each segment if more than 4,096
// overlap, besides their indexes: the top level and one page of each.
type Cursor struct {
	ctx      context.Context
	snapshot *Snapshot
	merged   *merge.Cursor // nil once the scan has ended
	end      []byte        // nil for none
	keyBytes int           // 0 for any length
	err      error
}

// FailedCursor returns a cursor that has no keys, and whose Err is err.
func FailedCursor(err error) *Cursor { return &Cursor{err: err} }

// Scan returns a cursor that stands before the first chosen key. It opens a
// segment when it gets to that segment's keys, under ctx.
func (s *Snapshot) Scan(ctx context.Context, opts ScanOptions) *Cursor {
	if opts.SuffixBytes < 0 {
		return FailedCursor(fault.Invalid("SuffixBytes is %d, and must not be negative", opts.SuffixBytes))
	}
	if err := s.checkUsable(ctx); err != nil {
		return FailedCursor(err)
	}

	c := &Cursor{ctx: ctx, snapshot: s}
	set := s.set.Load()
	span := opts.span()
	scan := set.Scan(ctx, candidates.MayRead, span)
	bump(&s.engine.counts.prefixSkips, uint64(scan.Skipped))
	if scan.Done() {
		return c
	}

	c.end = bytes.Clone(span.End)
	if opts.SuffixBytes > 0 {
		c.keyBytes = len(opts.Prefix) + opts.SuffixBytes
	}
	c.merged = s.merge(ctx, set, scan, bytes.Clone(span.Start))
	return c
}

// merge returns a cursor over the segments of a scan, from start on.
func (s *Snapshot) merge(ctx context.Context, set *candidates.Set, scan candidates.Scan, start []byte) *merge.Cursor {
	sideBySide := max(1, min(scan.Len(), set.MaxOverlap()))
	shareBytes := scanBytes / sideBySide
	group := table.NewGroup(shareBytes, min(maxReadAheadBytes, shareBytes/4))
	return merge.NewLazy(func() ([]merge.Input, []byte, bool) {
		positions, bound := scan.Next()
		inputs := make([]merge.Input, len(positions))
		for i, position := range positions {
			inputs[i] = merge.Input{
				Source:   s.table(position).NewCursor(ctx, start, group),
				Smallest: higher(set.File(position).Smallest, start),
				Rank:     int(position),
			}
		}
		return inputs, bound, scan.Done()
	})
}

func (o ScanOptions) span() candidates.Span {
	end := afterPrefix(o.Prefix)
	if len(o.End) > 0 && (end == nil || bytes.Compare(o.End, end) < 0) {
		end = o.End
	}
	return candidates.Span{Start: higher(o.Start, o.Prefix), End: end, Prefix: o.Prefix, SuffixBytes: o.SuffixBytes}
}

func higher(a, b []byte) []byte {
	if bytes.Compare(a, b) < 0 {
		return b
	}
	return a
}

// afterPrefix returns the lowest key above all that begin with prefix, or nil
// if there is none.
func afterPrefix(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(prefix[:i:i], prefix[i]+1)
		}
	}
	return nil
}

// Next moves to the next key. When it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.merged == nil {
		return false
	}
	found, err := c.advance()
	if !found {
		c.merged = nil
		c.err = err
	}
	return found
}

// advance steps over tombstones and keys of another length.
func (c *Cursor) advance() (found bool, err error) {
	if err := c.snapshot.checkUsable(c.ctx); err != nil {
		return false, err
	}
	for c.merged.Next() {
		key := c.merged.Key()
		if c.end != nil && bytes.Compare(key, c.end) >= 0 {
			break
		}
		if !c.merged.Deleted() && (c.keyBytes == 0 || len(key) == c.keyBytes) {
			return true, nil
		}
	}
	return false, c.merged.Err()
}

// Key returns the current key, which is valid until Next.
func (c *Cursor) Key() []byte {
	if c.merged == nil {
		return nil
	}
	return c.merged.Key()
}

// Value returns the current value, which is valid until Next.
func (c *Cursor) Value() []byte {
	if c.merged == nil {
		return nil
	}
	return c.merged.Value()
}

// Err returns the error that cut the scan short, if any.
func (c *Cursor) Err() error { return c.err }
