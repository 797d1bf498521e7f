package report

import (
	"fmt"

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

// Block is one data block of a segment.
type Block struct {
	Offset     int64 `json:"offset"`
	Bytes      int64 `json:"bytes"`
	LowerBound Key   `json:"lower_bound_hex"`
}

func (l *Layout) figures() []render.Figure {
	factor := render.Decimals(Ratio(l.UncompressedBytes, l.DataBytes), 2)
	shrinkage := fmt.Sprintf("%s to %s, %s×", render.Bytes(l.UncompressedBytes), render.Bytes(l.DataBytes), factor)
	blockLimit := "of up to " + render.Bytes(l.BlockBytes) + " before compression"
	return []render.Figure{
		{Label: "Compression", Value: l.Compression.String(), Detail: shrinkage},
		{Label: "Data blocks", Value: render.Comma(len(l.Blocks)), Detail: blockLimit},
		{Label: "Prefix rule", Value: l.PrefixRule.String()},
	}
}

func (l *Layout) section(v View) render.Section {
	return render.Section{
		Heading: "Layout",
		Charts:  []render.Chart{l.partBars(), l.blockPlot()},
		Tables:  []render.Table{l.partTable(), l.blockTable(v)},
	}
}

type layoutPart struct {
	name  string
	bytes int64
}

// parts returns the parts of the file, in their order there.
func (l *Layout) parts() []layoutPart {
	parts := []layoutPart{{"data blocks", l.DataBytes}}
	if l.IndexPageBytes > 0 {
		topLevelBytes := l.IndexBytes - l.IndexPageBytes
		parts = append(parts, layoutPart{"index pages", l.IndexPageBytes}, layoutPart{"top level of the index", topLevelBytes})
	} else {
		parts = append(parts, layoutPart{"index", l.IndexBytes})
	}
	return append(parts, layoutPart{"filter", l.FilterBytes}, layoutPart{"properties and footer", l.TailBytes})
}

func (l *Layout) partBars() render.Bars {
	bars := render.Bars{Title: "Where the bytes go", Axis: render.Axis{Label: "size", Sizes: true}}
	for _, part := range l.parts() {
		bars.Bars = append(bars.Bars, render.Bar{Label: part.name, Value: float64(part.bytes)})
	}
	return bars
}

func (l *Layout) partTable() render.Table {
	t := render.Table{TextColumns: 1, Header: []string{"part", "offset", "bytes", "share"}}
	fileBytes := l.DataBytes + l.IndexBytes + l.FilterBytes + l.TailBytes
	var offset int64
	for _, part := range l.parts() {
		share := render.Decimals(100*Ratio(part.bytes, fileBytes), 1) + "%"
		t.Rows = append(t.Rows, []string{part.name, render.Comma(offset), render.Comma(part.bytes), share})
		offset += part.bytes
	}
	return t
}

func (l *Layout) blockPlot() render.Plot {
	var sizes render.Series
	for i, b := range l.Blocks {
		sizes.Points = append(sizes.Points, render.Point{X: float64(i), Y: float64(b.Bytes)})
	}
	return render.Plot{
		Title:  "Stored size of each block",
		X:      render.Axis{Label: "block"},
		Y:      render.Axis{Label: "size", Sizes: true},
		Series: []render.Series{sizes},
	}
}

func (l *Layout) blockTable(v View) render.Table {
	t := render.Table{TextColumns: 2, Header: []string{"block", "keys from", "offset", "bytes"}}
	listed := l.Blocks
	if len(listed) > v.rowLimit() {
		listed = listed[:v.foldedRows()]
		t.Caption = fmt.Sprintf("The first %d of %s (--all lists every one):", len(listed), render.Counted(len(l.Blocks), "block"))
	}
	for i, b := range listed {
		t.Rows = append(t.Rows, []string{render.Comma(i), keyText(b.LowerBound, v.Hex), render.Comma(b.Offset), render.Comma(b.Bytes)})
	}
	return t
}
