// Package pebblefilter is the part of a Pebble filter policy that is the same
// in every version of Pebble. A table's filter is one plain filter block.
package pebblefilter

import (
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
)

// Name is stored in every table, and Pebble silently ignores a filter whose
// name it was not given. So it can never change: the version, kind and
// parameters are in the block.
const Name = "skipstone.Filter"

// Levels is the number of levels in a Pebble database.
const Levels = 7

// PerLevel checks the options of the first levels and returns them as a list.
func PerLevel(first bloomblock.Options, deeper []bloomblock.Options) ([]bloomblock.Options, error) {
	levels := append([]bloomblock.Options{first}, deeper...)
	if len(levels) > Levels {
		return nil, fault.Invalid("filters for %d levels, and Pebble has %d", len(levels), Levels)
	}
	for level, opts := range levels {
		if err := opts.Validate(); err != nil {
			return nil, fmt.Errorf("filter for L%d: %w", level, err)
		}
	}
	return levels, nil
}

// CheckLevel refuses a level that Pebble does not have.
func CheckLevel(level int) error {
	if level < 0 || level >= Levels {
		return fault.Invalid("level %d: Pebble has L0 to L%d", level, Levels-1)
	}
	return nil
}

// Writer is a Pebble FilterWriter. Pebble gives it no way to report an error,
// so a filter that cannot be built is written as no bytes, which mean "maybe".
type Writer struct {
	builder *bloomblock.Builder // nil if the options were bad
}

// NewWriter returns a writer for options that have been validated.
func NewWriter(opts bloomblock.Options) Writer {
	builder, _ := bloomblock.NewBuilder(opts)
	return Writer{builder: builder}
}

// AddKey puts a key in the next filter. It keeps no reference to key.
func (w Writer) AddKey(key []byte) {
	if w.builder != nil {
		w.builder.Add(key)
	}
}

// Finish appends the filter and resets the writer.
func (w Writer) Finish(dst []byte) []byte {
	if w.builder == nil {
		return dst
	}
	block, err := w.builder.Finish(dst)
	if err != nil {
		return dst
	}
	return block
}
