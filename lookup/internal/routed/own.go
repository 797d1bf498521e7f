package routed

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// ReadOwnFilter reads the filter block inside a segment, which answers for it
// wherever no routing filter does. The error for a segment that has left the store
// and been removed is fault.ErrExpired.
func ReadOwnFilter(ctx context.Context, log *manifest.Log, s *manifest.Segment) (table.Filter, error) {
	offset := s.Summary.DataBytes + s.Summary.IndexBytes
	envelope, err := wire.ReadRange(ctx, log.File(s.Name), s.Name, offset, s.Summary.FilterBytes)
	if err != nil {
		return table.Filter{}, err
	}
	own, err := table.OpenFilter(envelope, s.ID())
	return own, fault.At(s.Name, offset, err)
}
