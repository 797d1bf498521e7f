package segment

import (
	"context"

	"github.com/skipstone/skipstone/internal/table"
)

// Layout describes how a segment is stored.
type Layout = *table.Layout

// Layout describes the segment, without reading a data block.
func (r *Reader) Layout(ctx context.Context) (Layout, error) {
	return table.ReadLayout(ctx, r.name, r.file, r.summary.SizeBytes)
}
