package bloomblock

import "github.com/skipstone/skipstone/internal/filter"

// Hash returns the hash that every filter takes of a key, whatever its kind or
// salt: XXH64 with seed 0. Hash once to probe many filters.
func Hash(key []byte) uint64 { return filter.Hash(key) }

// Builder collects keys, in any order, and writes them as a block. It holds
// eight bytes per key. Finishing a Ribbon raises that to at most 24, or to 1 MiB
// if that is more. It is not safe for concurrent use.
type Builder struct {
	builder filter.Builder
}

// NewBuilder returns an empty builder, or an [ErrInvalid] if the options cannot
// be used.
func NewBuilder(opts Options) (*Builder, error) {
	b := new(Builder)
	if err := b.builder.Init(opts); err != nil {
		return nil, err
	}
	return b, nil
}

// Add adds a key, which may be empty, and keeps no reference to it. A key that
// is added several times in a row counts once. Other repeats are harmless, but
// only Ribbon leaves them out of the count that it is sized for.
func (b *Builder) Add(key []byte) { b.builder.Add(key) }

// AddHash adds a key by its [Hash], for a caller that has worked that out already.
func (b *Builder) AddHash(hash uint64) { b.builder.AddHash(hash) }

// Finish appends the block to dst and resets the builder, which keeps its
// options and its memory. No choice of keys makes it fail: only more than 2³⁶
// of them, or a block too large for a 32-bit platform.
func (b *Builder) Finish(dst []byte) ([]byte, error) { return b.builder.Finish(dst) }
