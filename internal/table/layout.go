package table

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Metadata is all of a segment but its data blocks.
type Metadata struct {
	// Properties has the filter envelope in its Summary, unless FilterErr is set.
	Properties
	// Index holds every page.
	Index *Index
	// Filter is the segment's own filter, or zero if FilterErr is set.
	Filter Filter
	// FilterErr says why the filter must be bypassed: it is damaged or too new.
	FilterErr error
}

// ReadMetadata reads the tail, the index and the filter of the segment in f,
// which is sizeBytes long and is called name in errors.
func ReadMetadata(ctx context.Context, name string, f wire.File, sizeBytes int64) (*Metadata, error) {
	properties, err := ReadProperties(ctx, name, f, sizeBytes)
	if err != nil {
		return nil, err
	}
	m := &Metadata{Properties: *properties}
	m.Index, err = LoadIndex(ctx, f, RefOf(name, &m.Summary))
	if err != nil {
		return nil, err
	}

	filterAt := FilterOffset(&m.Summary)
	envelope, err := wire.ReadRange(ctx, f, name, filterAt, m.Summary.FilterBytes)
	if err != nil {
		return nil, err
	}
	m.Filter, err = OpenFilter(envelope, m.Summary.ID)
	if err != nil {
		m.FilterErr = fault.At(name, filterAt, err)
		return m, nil
	}
	m.Summary.Filter = envelope
	return m, nil
}

// Layout describes how a segment's bytes are spent.
type Layout struct {
	Metadata
	// IndexPageBytes is the length of the pages of a two-level index, and zero
	// for a flat one. They follow the data blocks, within Summary.DataBytes.
	IndexPageBytes int64
	// TailBytes is the length of the properties and the footer.
	TailBytes int64
	Blocks    []BlockInfo
}

// BlockInfo describes a data block.
type BlockInfo struct {
	Offset, SizeBytes int64
	// LowerBound is above every key of the earlier blocks, and at most this
	// block's first.
	LowerBound []byte
}

// ReadLayout describes the segment in f, which is sizeBytes long and is called
// name in errors. It reads no data block.
func ReadLayout(ctx context.Context, name string, f wire.File, sizeBytes int64) (*Layout, error) {
	m, err := ReadMetadata(ctx, name, f, sizeBytes)
	if err != nil {
		return nil, err
	}
	blocks := make([]BlockInfo, 0, m.Index.Blocks())
	for number := range m.Index.Pages() {
		page := m.Index.Held(number)
		for block := range page.Blocks() {
			blocks = append(blocks, BlockInfo{
				Offset:     page.Offset(block),
				SizeBytes:  int64(page.StoredBytes(block)),
				LowerBound: page.Separator(block),
			})
		}
	}
	return &Layout{
		Metadata:       *m,
		IndexPageBytes: m.Index.PageBytes(),
		TailBytes:      sizeBytes - PropertiesOffset(&m.Summary),
		Blocks:         blocks,
	}, nil
}
