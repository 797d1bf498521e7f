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
	blocks := make([]BlockInfo, r.index.Blocks())
	for i := range blocks {
		blocks[i] = BlockInfo{Offset: r.index.Offset(i), SizeBytes: int64(r.index.StoredBytes(i)), LowerBound: r.index.Separator(i)}
	}
	p := r.properties
	return Layout{
		Compression:       NoCompression + Compression(p.Codec),
		BlockBytes:        p.BlockBytes,
		PrefixRule:        PrefixRule(p.Rule),
		UncompressedBytes: p.DecodedBytes,
		TailBytes:         p.SizeBytes - p.PropertiesOffset(),
		Blocks:            blocks,
		FilterErr:         r.filterErr,
	}, nil
}
