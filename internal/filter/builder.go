package filter

import (
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Builder collects hashes and writes them as a block. The zero value builds
// the default filter.
type Builder struct {
	opts   Options
	hashes hashList
}

// Init validates the options, and sets them for the blocks to come.
func (b *Builder) Init(opts Options) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	b.opts = opts
	return nil
}

// Add adds a key, unless it repeats the last one. It spells out the steps of
// AddHash to save a call.
func (b *Builder) Add(key []byte) {
	hash := Hash(key)
	if b.hashes.hasRoom() {
		b.hashes.addToPage(hash)
		return
	}
	b.hashes.addToNextPage(hash)
}

// AddHash adds a key by its Hash, unless it repeats the last one.
func (b *Builder) AddHash(hash uint64) {
	if b.hashes.hasRoom() {
		b.hashes.addToPage(hash)
		return
	}
	b.hashes.addToNextPage(hash)
}

// Finish appends the block to dst and forgets the keys.
func (b *Builder) Finish(dst []byte) ([]byte, error) {
	defer b.hashes.reset()
	keys := b.hashes.count()
	if err := checkKeys(keys); err != nil {
		return dst, err
	}

	opts := b.opts.withDefaults()
	d := designOf(opts.Kind)
	dims := d.size(keys, opts, opts.maxBody())
	if dims.bodyBytes+FrameBytes+lineBytes > uint64(math.MaxInt-len(dst)) {
		return dst, fault.Invalid("a filter of %d bytes is too large for this platform", dims.bodyBytes)
	}

	block := d.appendBlock(dst, &b.hashes, opts, dims)
	return wire.Seal(block, len(dst)), nil
}

// startBlock appends a header and a zeroed body, with room left for the checksum.
func startBlock(dst []byte, h Header, bodyBytes int) (block, body []byte) {
	size := len(dst) + FrameBytes + bodyBytes
	reallocate := size > cap(dst) && bodyBytes >= len(dst)
	if reallocate {
		// A body that starts a cache line is quicker to fill.
		buffer := allocate(size + lineBytes - 1)
		skip := bytesTo(lineBytes, buffer[len(dst)+HeaderBytes:])
		dst = append(buffer[skip:skip], dst...)
	}

	block = AppendHeader(slices.Grow(dst, FrameBytes+bodyBytes), h)
	body = block[len(block):][:bodyBytes]
	if !reallocate {
		clear(body)
	}
	return block[:len(block)+bodyBytes], body
}
