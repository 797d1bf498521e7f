package report

import (
	"context"
	"fmt"

	"github.com/skipstone/skipstone/internal/chart"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
)

// Layout is how a segment's bytes are spent.
type Layout struct {
	Compression       segment.Compression `json:"compression"`
	PrefixRule        segment.PrefixRule  `json:"prefix_rule"`
	BlockBytes        int                 `json:"block_bytes"`
	UncompressedBytes int64               `json:"uncompressed_bytes"`
	DataBytes         int64               `json:"data_bytes"`
	IndexBytes        int64               `json:"index_bytes"`
	FilterBytes       int64               `json:"filter_bytes"`
	TailBytes         int64               `json:"tail_bytes"`
	Blocks            []Block             `json:"blocks"`
}

// Block is one data block.
type Block struct {
	Offset     int64 `json:"offset"`
	Bytes      int64 `json:"bytes"`
	LowerBound Key   `json:"lower_bound_hex"`
}

func segmentOf(name string, s segment.Summary) Segment {
	return Segment{File: name, Keys: s.Keys, Tombstones: s.Tombstones, Bytes: s.SizeBytes, Smallest: s.Smallest, Largest: s.Largest}
}

// InspectSegment describes a segment file and the filter inside it.
func InspectSegment(ctx context.Context, path string, e survey.Experiment) (*Inspection, error) {
	r, err := segment.OpenFile(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	layout, err := r.Layout(ctx)
	if err != nil {
		return nil, err
	}
	summary := r.Summary()
	var filter table.Filter
	if layout.FilterErr == nil {
		if filter, err = table.OpenFilter(summary.Filter, summary.ID); err != nil {
			return nil, err
		}
	}
	s := segmentOf(path, summary)
	s.Filter, s.Layout = filterOf(filter.Info(), s.Keys, layout.FilterErr), layoutOf(summary, layout)
	in := &Inspection{Location: path, Type: typeSegment, Segments: []Segment{s}}
	in.addOverlap()
	result, err := e.Run(ctx, []survey.File{{
		Range:      s.keyRange(),
		MayContain: func(_ []byte, hash uint64) bool { return filter.MayContainHash(hash) },
		Open: func(ctx context.Context) (survey.Keys, error) {
			return survey.CursorKeys{Cursor: r.NewCursor(ctx)}, nil
		},
	}})
	if err != nil {
		return nil, err
	}
	in.addResult(result)
	return in, nil
}

func layoutOf(s segment.Summary, l segment.Layout) *Layout {
	blocks := make([]Block, len(l.Blocks))
	for i, b := range l.Blocks {
		blocks[i] = Block{b.Offset, b.SizeBytes, b.LowerBound}
	}
	return &Layout{l.Compression, l.PrefixRule, l.BlockBytes, l.UncompressedBytes, s.DataBytes, s.IndexBytes, s.FilterBytes, l.TailBytes, blocks}
}

func (l *Layout) sections(v View) []chart.Section {
	parts := chart.Table{TextColumns: 1, Header: []string{"part", "offset", "bytes", "share"}}
	bars := chart.Bars{Title: "Where the bytes go", Axis: chart.Axis{Label: "bytes", Format: decimalBytes}}
	var offset int64
	for i, bytes := range []int64{l.DataBytes, l.IndexBytes, l.FilterBytes, l.TailBytes} {
		name := [...]string{"data blocks", "index", "filter", "properties and footer"}[i]
		share := ratio(bytes, l.DataBytes+l.IndexBytes+l.FilterBytes+l.TailBytes)
		parts.Rows = append(parts.Rows, []string{name, chart.Comma(offset), chart.Comma(bytes), decimals(100*share, 1) + "%"})
		bars.Bars = append(bars.Bars, chart.Bar{Label: name, Value: float64(bytes)})
		offset += bytes
	}

	blocks := chart.Table{TextColumns: 2, Header: []string{"block", "keys from", "offset", "bytes"}}
	listed := len(l.Blocks)
	if listed > v.rowLimit() {
		listed = v.foldedRows()
		blocks.Caption = fmt.Sprintf("The first %d of %s (--all lists every one):", listed, chart.Counted(len(l.Blocks), "block"))
	}
	var sizes []chart.Point
	for i, b := range l.Blocks {
		sizes = append(sizes, chart.Point{X: float64(i), Y: float64(b.Bytes)})
		if i < listed {
			blocks.Rows = append(blocks.Rows, []string{chart.Comma(i), keyText(b.LowerBound, v.Hex), chart.Comma(b.Offset), chart.Comma(b.Bytes)})
		}
	}
	plot := chart.Plot{
		Title: "Stored size of each block", X: chart.Axis{Label: "block"}, Y: chart.Axis{Label: "bytes", Format: decimalBytes},
		Series: []chart.Series{{Points: sizes}},
	}
	return []chart.Section{{Heading: "Layout", Charts: []chart.Chart{bars, plot}, Tables: []chart.Table{parts, blocks}}}
}
