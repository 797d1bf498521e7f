package lookup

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

// Scan returns a cursor that stands before the first chosen key. It opens a
// segment when it gets to that segment's keys, under ctx.
func (s *Snapshot) Scan(ctx context.Context, opts ScanOptions) *Cursor {
	c := &Cursor{ctx: ctx, snapshot: s, err: s.live().Usable(ctx)}
	if opts.SuffixBytes < 0 {
		c.err = fault.Invalid("SuffixBytes is %d, and must not be negative", opts.SuffixBytes)
	}
	if c.err != nil {
		return c
	}
	set, span := s.live().Set(1), opts.span()
	scan := set.Scan(ctx, span)
	if bump(&s.live().Shared().PrefixSkips, uint64(scan.Skipped)); scan.Done() {
		return c
	}
	if c.end = bytes.Clone(span.End); opts.SuffixBytes > 0 {
		c.keyBytes = len(opts.Prefix) + opts.SuffixBytes
	}
	c.merged = s.merge(ctx, set, scan, bytes.Clone(span.Start))
	return c
}

func (s *Snapshot) merge(ctx context.Context, set *candidates.Set, scan candidates.Scan, start []byte) *merge.Cursor {
	shareBytes := scanBytes / max(1, min(scan.Len(), set.MaxOverlap()))
	group := table.NewGroup(shareBytes, min(maxReadAheadBytes, shareBytes/4))
	return merge.NewLazy(func() ([]merge.Input, []byte, bool) {
		positions, bound := scan.Next()
		inputs := make([]merge.Input, len(positions))
		for i, at := range positions {
			source := s.table(at).NewCursor(ctx, start, group)
			inputs[i] = merge.Input{Source: source, Smallest: higher(set.Member(at).Smallest, start), Rank: int(at)}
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

func (c *Cursor) pastEnd(key []byte) bool { return c.end != nil && bytes.Compare(key, c.end) >= 0 }

// Next moves to the next key. When it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.merged == nil {
		return false
	}
	for c.err = c.snapshot.live().Usable(c.ctx); c.err == nil; {
		if !c.merged.Next() || c.pastEnd(c.merged.Key()) {
			c.err = c.merged.Err()
			break
		}
		if !c.merged.Deleted() && (c.keyBytes == 0 || len(c.merged.Key()) == c.keyBytes) {
			return true
		}
	}
	c.merged = nil
	return false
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
