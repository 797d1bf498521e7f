package segment

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/merge"
)

// MergeOptions adjust Merge.
type MergeOptions struct {
	// DropTombstone may return true only if no segment older than the sources
	// can hold key; otherwise that segment's value would come back. Nil keeps
	// every tombstone.
	DropTombstone func(key []byte) bool
}

func (o MergeOptions) keepsTombstone(key []byte) bool {
	return o.DropTombstone == nil || !o.DropTombstone(key)
}

// Merge streams the newest record of each key into w, whose Finish then builds
// a fresh filter. If Merge fails so does Finish, so that part of a merge
// cannot pass for the whole.
func Merge(ctx context.Context, w *Writer, oldestFirst []Source, opts MergeOptions) error {
	if w == nil {
		return fault.Invalid("cannot merge into a nil Writer")
	}
	if w.err != nil {
		return w.err
	}
	inputs := make([]merge.Input, len(oldestFirst))
	for i, source := range oldestFirst {
		inputs[i] = merge.Input{Source: source, Rank: i}
	}
	w.err = copyRecords(ctx, w, merge.New(inputs), opts)
	return w.err
}

func copyRecords(ctx context.Context, w *Writer, records *merge.Cursor, opts MergeOptions) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !records.Next() {
			return records.Err()
		}

		var err error
		switch {
		case !records.Deleted():
			err = w.Set(records.Key(), records.Value())
		case opts.keepsTombstone(records.Key()):
			err = w.Delete(records.Key())
		}
		if err != nil {
			return err
		}
	}
}
