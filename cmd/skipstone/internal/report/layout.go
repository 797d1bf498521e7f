package report

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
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
	IndexPageBytes    int64               `json:"index_page_bytes"` // of IndexBytes; zero for a flat index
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

type layoutPart struct {
	name  string
	bytes int64
}

func (l *Layout) parts() []layoutPart {
	index := []layoutPart{{"index", l.IndexBytes}}
	if l.IndexPageBytes > 0 {
		index = []layoutPart{{"index pages", l.IndexPageBytes}, {"top level of the index", l.IndexBytes - l.IndexPageBytes}}
	}
	return slices.Concat([]layoutPart{{"data blocks", l.DataBytes}}, index, []layoutPart{{"filter", l.FilterBytes}, {"properties and footer", l.TailBytes}})
}

func (l *Layout) sections(v View) []render.Section {
	parts := render.Table{TextColumns: 1, Header: []string{"part", "offset", "bytes", "share"}}
	bars := render.Bars{Title: "Where the bytes go", Axis: render.Axis{Label: "bytes", Format: render.DecimalBytes}}
	var offset int64
	for _, part := range l.parts() {
		name, bytes := part.name, part.bytes
		share := Ratio(bytes, l.DataBytes+l.IndexBytes+l.FilterBytes+l.TailBytes)
		parts.Rows = append(parts.Rows, []string{name, render.Comma(offset), render.Comma(bytes), render.Decimals(100*share, 1) + "%"})
		bars.Bars = append(bars.Bars, render.Bar{Label: name, Value: float64(bytes)})
		offset += bytes
	}

	blocks := render.Table{TextColumns: 2, Header: []string{"block", "keys from", "offset", "bytes"}}
	listed := len(l.Blocks)
	if listed > v.rowLimit() {
		listed = v.foldedRows()
		blocks.Caption = fmt.Sprintf("The first %d of %s (--all lists every one):", listed, render.Counted(len(l.Blocks), "block"))
	}
	var sizes []render.Point
	for i, b := range l.Blocks {
		sizes = append(sizes, render.Point{X: float64(i), Y: float64(b.Bytes)})
		if i < listed {
			blocks.Rows = append(blocks.Rows, []string{render.Comma(i), keyText(b.LowerBound, v.Hex), render.Comma(b.Offset), render.Comma(b.Bytes)})
		}
	}
	plot := render.Plot{
		Title: "Stored size of each block", X: render.Axis{Label: "block"}, Y: render.Axis{Label: "bytes", Format: render.DecimalBytes},
		Series: []render.Series{{Points: sizes}},
	}
	return []render.Section{{Heading: "Layout", Charts: []render.Chart{bars, plot}, Tables: []render.Table{parts, blocks}}}
}
