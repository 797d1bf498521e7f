package report

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
)

// Table is what only another engine's table has.
type Table struct {
	Format      string `json:"format"`
	Compression string `json:"compression"`
	Comparer    string `json:"comparer"`
	Policy      string `json:"filter_policy"`
	DataBlocks  int    `json:"data_blocks"`
	// Level is -1, and Family is empty, where no manifest gives them.
	Level  int    `json:"level"`
	Family string `json:"column_family,omitempty"`
	// FilterBypassed says that the engine's Get reads the table without asking its filter.
	FilterBypassed bool `json:"filter_bypassed,omitempty"`
	// OnlyPrefixes says that its filter holds prefixes, and no whole key.
	OnlyPrefixes bool `json:"filter_only_prefixes,omitempty"`
	// Virtual lists the parts of the file that are live, unless all of it is.
	Virtual []VirtualTable `json:"virtual_tables,omitempty"`
}

// VirtualTable is a range of a file's keys that Pebble treats as a table.
type VirtualTable struct {
	Level    int `json:"level"`
	Smallest Key `json:"smallest_hex"`
	Largest  Key `json:"largest_hex"`
}

func (t *Table) levelText() string {
	switch {
	case t.Level < 0:
		return "-"
	case len(t.Virtual) > 0:
		return "virtual " + levelName(t.Level)
	}
	return levelName(t.Level)
}

func levelName(level int) string { return fmt.Sprintf("L%d", level) }

// Family is one of RocksDB's column families.
type Family struct {
	Name        string  `json:"name"`
	Tables      int     `json:"tables"`
	Keys        uint64  `json:"keys"`
	FilterBytes uint64  `json:"filter_bytes"`
	WastedReads float64 `json:"wasted_reads_per_miss"`
}

func (in *Inspection) familySections() []render.Section {
	if len(in.Families) == 0 {
		return nil
	}
	t := render.Table{
		Caption: "The figures above weigh each by its keys:", TextColumns: 1,
		Header: []string{"family", "tables", "keys", "filters", "wasted reads per miss"},
	}
	for _, f := range in.Families {
		row := []string{f.Name, render.Comma(f.Tables), render.Comma(f.Keys), render.Bytes(f.FilterBytes), render.Number(f.WastedReads)}
		t.Rows = append(t.Rows, row)
	}
	return []render.Section{{Heading: "Column families", Tables: []render.Table{t}}}
}
