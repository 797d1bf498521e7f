package lookup

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/merge"
	"github.com/skipstone/skipstone/internal/table"
)

const (
	// scanBufferBytes is shared out among the segments that a scan reads side by side.
	scanBufferBytes   = 32 << 20
	maxReadAheadBytes = 1 << 20
)

// ScanOptions choose the keys of a scan, which must meet all that are set.
type ScanOptions struct {
	_ [0]func()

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
// between calls, and needs no closing.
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
	c := &Cursor{ctx: ctx, snapshot: s, err: s.usable(ctx)}
	if opts.SuffixBytes < 0 {
		c.err = fault.Invalid("SuffixBytes is %d, and must not be negative", opts.SuffixBytes)
	}
	if c.err != nil {
		return c
	}
	if opts.SuffixBytes > 0 {
		c.keyBytes = len(opts.Prefix) + opts.SuffixBytes
	}
	start := bytes.Clone(higher(opts.Start, opts.Prefix))
	c.end = afterPrefix(opts.Prefix)
	if len(opts.End) > 0 && (c.end == nil || bytes.Compare(opts.End, c.end) < 0) {
		c.end = bytes.Clone(opts.End)
	}
	ruledOut := s.loadFilters(1).rulingOut(opts)
	var inputs []merge.Input
	shared := &scan{ctx: ctx, reader: s.reader, start: start}
	var skips uint64
	for at, src := range s.sources {
		first := higher(src.smallest, start)
		switch {
		case src.empty || bytes.Compare(src.largest, first) < 0 || c.pastEnd(first):
		case ruledOut(at):
			skips++
		default:
			inputs = append(inputs, merge.Input{Source: &lazySource{scan: shared, source: src}, Smallest: first})
		}
	}
	bump(&s.reader.stats.prefixSkips, skips)
	shared.readAheadBytes = min(maxReadAheadBytes, scanBufferBytes/max(1, min(len(inputs), s.ranges.deepest)))
	c.merged = merge.New(inputs)
	return c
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
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}

// rulingOut returns a test of whether a segment's filter rules out a whole
// scan. Each filter is asked under the rule that it was built with, and only if
// that rule covers the scan.
func (set *filterSet) rulingOut(opts ScanOptions) func(position int) bool {
	type question struct {
		hash    uint64
		covered bool
		maybe   []bool // by position, for the filters in slabs
	}
	questions := map[filter.PrefixRule]question{}
	return func(position int) bool {
		f := &set.each[position]
		q, asked := questions[f.rule]
		if !asked {
			if q.hash, q.covered = f.rule.ScanHash(opts.Prefix, opts.SuffixBytes); q.covered {
				q.maybe = make([]bool, len(set.each))
				for _, at := range set.slabs.AppendMatches(nil, q.hash) {
					q.maybe[at] = true
				}
			}
			questions[f.rule] = q
		}
		if !q.covered {
			return false
		}
		if f.column.IsZero() {
			return !f.mayContain(q.hash)
		}
		return !q.maybe[position]
	}
}

func (c *Cursor) pastEnd(key []byte) bool { return c.end != nil && bytes.Compare(key, c.end) >= 0 }

// Next moves to the next key. When it returns false, check Err.
func (c *Cursor) Next() bool {
	if c.merged == nil {
		return false
	}
	for c.err = c.snapshot.usable(c.ctx); c.err == nil; {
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

// scan is what the sources of one Cursor share.
type scan struct {
	ctx            context.Context
	reader         *Reader
	start          []byte
	readAheadBytes int
}

// lazySource is a segment's cursor that reads nothing before its first Next,
// and keeps nothing after its last.
type lazySource struct {
	*table.Cursor
	*scan
	source *source
	err    error
}

func (l *lazySource) Next() bool {
	if l.Cursor == nil {
		var x *cachedIndex
		if x, l.err = l.reader.index(l.ctx, l.source); l.err != nil {
			return false
		}
		l.Cursor = table.NewCursor(l.ctx, &pooledFile{l.reader.files, l.source}, x.Index)
		l.SetReadAhead(l.readAheadBytes)
		l.Seek(l.start)
	}
	if l.Cursor.Next() {
		return true
	}
	l.err, l.Cursor = l.Cursor.Err(), nil
	return false
}

func (l *lazySource) Err() error { return l.err }
