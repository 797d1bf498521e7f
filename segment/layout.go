package segment

import "context"

// Layout describes how a segment is stored, beyond what its Summary says.
type Layout struct {
	_ [0]func()

	// The options that it was written with, defaults filled in.
	Compression Compression
	BlockBytes  int
	PrefixRule  PrefixRule

	// UncompressedBytes is the length of the data blocks before compression.
	UncompressedBytes int64
	// IndexPageBytes is the length of the pages of a two-level index, and zero
	// for a flat one. They follow the data blocks, within Summary.DataBytes.
	IndexPageBytes int64
	// TailBytes is the length of the properties and the footer.
	TailBytes int64
	Blocks    []BlockInfo
	// FilterErr says why the segment's own filter is bypassed, if it is.
	FilterErr error
}

// BlockInfo describes a data block.
type BlockInfo struct {
	_ [0]func()

	Offset, SizeBytes int64
	// LowerBound is above every key of the earlier blocks, and at most this
	// block's first.
	LowerBound []byte
}

// Layout describes the segment, without reading a data block.
func (r *Reader) Layout(ctx context.Context) (Layout, error) {
	if r.closed.Load() {
		return Layout{}, r.errClosed()
	}
	if err := ctx.Err(); err != nil {
		return Layout{}, err
	}
	blocks := make([]BlockInfo, 0, r.index.Blocks())
	for n := range r.index.Pages() {
		page := r.index.Held(n)
		for i := range page.Blocks() {
			blocks = append(blocks, BlockInfo{Offset: page.Offset(i), SizeBytes: int64(page.StoredBytes(i)), LowerBound: page.Separator(i)})
		}
	}
	p := r.properties
	return Layout{
		Compression:       NoCompression + Compression(p.Codec),
		BlockBytes:        p.BlockBytes,
		PrefixRule:        PrefixRule(p.Rule),
		UncompressedBytes: p.DecodedBytes,
		IndexPageBytes:    r.index.PageBytes(),
		TailBytes:         p.SizeBytes - p.PropertiesOffset(),
		Blocks:            blocks,
		FilterErr:         r.filterErr,
	}, nil
}
