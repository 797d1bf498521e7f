package guard

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
)

// ErrNotCurrent is a Save while the filter is not known to hold every key.
var ErrNotCurrent = errors.New("the guard has no current filter to save")

// markTries bounds a Save that builds keep overtaking.
const markTries = 3

// Save writes the filter to w, with a mark: the host's own record of the
// source's present state, such as a position in a log or a list of immutable
// files. The saved filter holds every key that the source had while mark ran.
// Save may call mark more than once. Lookups, writes and builds carry on, and
// no copy of the filter is held.
//
// Only a trusted filter is saved. Otherwise the error is [ErrNotCurrent], and
// nothing has been written. Write to a temporary file and rename it, so that
// the last saved filter outlives any failure.
func (g *Guard[V]) Save(ctx context.Context, w io.Writer, mark func() ([]byte, error)) error {
	if g.closed.Load() {
		return ErrClosed
	}
	if w == nil || mark == nil {
		return fault.Invalid("saving a guard needs a writer and a function that makes the mark")
	}
	saved, err := g.markedFilter(ctx, mark)
	if err != nil {
		return err
	}

	written, err := saved.writeTo(ctx, w)
	g.remember(func(h *history) {
		h.savedBytes += uint64(written)
		if err == nil {
			h.saves++
		}
	})
	return err
}

// markedFilter returns a mark, and layers that were the view throughout its
// making. Layers only gain keys, so a copy taken at any later time will do. A
// view from before the mark could lack new keys, and one from after it could
// have shed keys that the mark still vouches for.
func (g *Guard[V]) markedFilter(ctx context.Context, makeMark func() ([]byte, error)) (savedFilter, error) {
	for range markTries {
		current := g.view.Load()
		if current == nil {
			break
		}
		earliest := current.chain.version.Load()
		mark, err := makeMark()
		if err != nil {
			return savedFilter{}, err
		}

		if g.source.Version != nil {
			actual, err := g.source.Version(ctx)
			if err != nil {
				return savedFilter{}, fmt.Errorf("reading the source's version: %w", err)
			}
			if actual < earliest || actual > current.chain.version.Load() {
				continue
			}
		}
		if g.view.Load() == current {
			return savedFilter{rate: g.sizing.rate, mark: mark, layers: current.layers}, nil
		}
	}
	return savedFilter{}, ErrNotCurrent
}

// Load reads the sizeBytes that [Guard.Save] wrote, brings the filter up to
// date, and puts it in use. It waits for any build in progress first. Lookups
// and writes carry on meanwhile.
//
// catchUp gets the saved mark. It has the duty of the source's Keys, but may
// leave out the keys that the source had when the mark was made. If it cannot
// tell which those are, as when the mark is another source's, it must return
// an error.
//
// After any error the saved filter is not used: call [Guard.BuildIfNone], or leave
// that to the background.
func (g *Guard[V]) Load(
	ctx context.Context, r io.Reader, sizeBytes int64, catchUp func(ctx context.Context, mark []byte, add func(key []byte)) error,
) error {
	if r == nil || catchUp == nil {
		return fault.Invalid("loading a guard needs a reader and a function that catches up")
	}
	return g.exclusively(ctx, func(ctx context.Context) error {
		g.setBuilding(true)
		defer g.setBuilding(false)

		saved, err := readSavedFilter(ctx, r, sizeBytes, g.sizing.rate)
		if err != nil {
			return err
		}
		return g.adopt(ctx, saved.layers, func(ctx context.Context, add func(key []byte)) error {
			return catchUp(ctx, saved.mark, add)
		})
	})
}

// adopt publishes saved layers, once they have the keys that they lacked.
func (g *Guard[V]) adopt(ctx context.Context, layers []*layer, lacking func(context.Context, func(key []byte)) error) error {
	g.imports.Lock()
	p := g.beginPass(layers, 0)
	g.imports.Unlock()
	defer g.endPass()

	if err := g.scan(ctx, p, lacking); err != nil {
		return err
	}
	if g.sizing.saturated(newest(layers)) {
		return errors.New("the source has outgrown the saved filter")
	}
	p.loaded = true
	return g.publish(p)
}
