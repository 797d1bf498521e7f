package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
)

// View says how much of an inspection a page shows, and how.
type View struct {
	// All lists every segment and block, however many there are.
	All bool
	// Hex shows keys in hexadecimal even where they are text.
	Hex bool
	// HTML adds charts, and allows longer lists since they scroll.
	HTML bool
}

// rowLimit is the length from which a list is folded.
func (v View) rowLimit() int {
	switch {
	case v.All:
		return math.MaxInt
	case v.HTML:
		return 500
	}
	return 32
}

// foldedRows is how much of a folded list is still shown.
func (v View) foldedRows() int {
	if v.HTML {
		return v.rowLimit()
	}
	return 10
}

// Page lays the inspection out.
func (in *Inspection) Page(v View) render.Page {
	page := render.Page{Title: in.Location, Subtitle: in.subtitle(), Notes: slices.Clone(in.Notes)}
	if m := in.Measured; m != nil && m.PresentKeys > 0 {
		page.Notes = append(page.Notes, render.Note{
			Text: fmt.Sprintf("Left out of the measurement: %s stored here, as a value or as a delete.", render.Counted(m.PresentKeys, "given key")),
		})
	}
	if in.Index != nil {
		return in.Index.page(in, page, v)
	}
	if in.Noun != "" {
		page.Figures = append(in.totalFigures(), in.figures()...)
		if v.HTML && len(in.Segments) > 0 {
			page.Sections = in.chartSections(v)
		}
		page.Sections = slices.Concat(page.Sections, in.familySections(), in.savingSections())
		if len(in.Segments) > 0 {
			tables := in.segmentTables(v)
			if in.routed() {
				tables[0].Caption = "Each segment's own filter, which lookups use only if its routing filter fails:"
			}
			page.Sections = append(page.Sections, render.Section{Heading: "Files", Tables: tables})
		}
		page.Sections = append(page.Sections, in.sections(v)...)
		return page
	}
	only := in.Segments[0]
	page.Figures = only.figures(in.FilterOnly, v)
	page.Sections = in.savingSections()
	if only.Layout != nil {
		page.Sections = append(page.Sections, only.Layout.sections(v)...)
	}
	if only.Filter.Problem != "" {
		page.Notes = append(page.Notes, render.Note{Text: "The filter is bypassed: " + only.Filter.Problem, Warning: true})
	}
	return page
}

func (in *Inspection) subtitle() string {
	if in.Settings == nil {
		return in.Type
	}
	kept := "new segments get"
	if in.routed() {
		kept = "routed, and as a fallback new segments get"
	}
	return fmt.Sprintf("%s in format %d at generation %d; %s %s", in.Type, in.Version, in.Generation, kept, in.Settings)
}

func keysFigure(keys, tombstones uint64) render.Figure {
	f := render.Figure{Label: "Keys", Value: render.Comma(keys)}
	if tombstones > 0 {
		f.Detail = "including " + render.Counted(tombstones, "tombstone")
	}
	return f
}

func (in *Inspection) totalFigures() []render.Figure {
	overlap := "filters probed by a miss"
	if in.routed() {
		overlap = "key ranges that hold a miss"
	}
	figures := []render.Figure{
		{Label: strings.ToUpper(in.Noun[:1]) + in.Noun[1:] + "s", Value: render.Comma(len(in.Segments)), Detail: render.Bytes(in.Bytes) + " stored"},
		keysFigure(in.Keys, in.Tombstones),
		{Label: "Filter memory", Value: render.Bytes(in.FilterBytes), Detail: render.Decimals(8*Ratio(in.FilterBytes, in.Keys), 1) + " bits per key, headers included"},
		{Label: "Overlap", Value: render.Number(in.Overlap), Detail: overlap + ", at most " + render.Comma(in.MaxOverlap)},
		{Label: "Wasted reads per miss", Value: render.Number(in.WastedReads), Detail: "expected"},
	}
	if in.routed() {
		r := in.Routing
		figures = slices.Insert(figures, 2, render.Figure{
			Label: "Routing filters", Value: render.Comma(r.Filters),
			Detail: fmt.Sprintf("%s stored, for at most %s wasted reads per miss", render.Bytes(r.FileBytes), render.Number(r.MaxWastedReads)),
		})
	}
	return append(figures, in.Measured.figures()...)
}

func (m *Measured) figures() []render.Figure {
	if m == nil || m.AbsentKeys == 0 {
		return nil
	}
	return []render.Figure{{Label: "Measured", Value: render.Number(m.WastedReads), Detail: "wasted reads per miss, over " + render.Counted(m.AbsentKeys, "absent key")}}
}

// figures describe a file that is inspected by itself.
func (s Segment) figures(filterOnly bool, v View) []render.Figure {
	figures := []render.Figure{keysFigure(s.Keys, s.Tombstones)}
	add := func(label, value, detail string) {
		figures = append(figures, render.Figure{Label: label, Value: value, Detail: detail})
	}
	if !filterOnly {
		add("Size", render.Bytes(s.Bytes), render.Decimals(Ratio(s.Bytes, s.Keys), 1)+" bytes per key")
	}
	if t := s.Table; t != nil {
		add("Table format", t.Format, t.Compression+" compression")
	}
	if l := s.Layout; l != nil {
		add("Compression", l.Compression.String(), fmt.Sprintf("%s to %s, %s×", render.Bytes(l.UncompressedBytes), render.Bytes(l.DataBytes), render.Decimals(Ratio(l.UncompressedBytes, l.DataBytes), 2)))
		add("Data blocks", render.Comma(len(l.Blocks)), "of up to "+render.Bytes(l.BlockBytes)+" before compression")
		add("Prefix rule", l.PrefixRule.String(), "")
	}
	f := s.Filter
	add("Filter", f.Kind, "health: "+f.Health)
	if f.Kind != NoKind {
		add("Filter size", render.Bytes(f.Bytes), render.Decimals(f.BitsPerKey, 2)+" bits per key")
		add("Hashes", render.Comma(f.Hashes), "")
		add("Occupancy", render.Percent(f.Occupancy), "")
		add("Predicted rate", render.Percent(f.Predicted), "")
	}
	if f.Measured != nil {
		add("Measured rate", render.Percent(*f.Measured), fmt.Sprintf("95%% interval %s, over %s", f.intervalText(), render.Counted(f.Samples, "absent key")))
	}
	if f.Layers > 0 {
		add("Layers", render.Comma(f.Layers), "")
	}
	if f.FingerprintBits > 0 {
		add("Fingerprint", render.Counted(f.FingerprintBits, "bit"), "")
	}
	if f.StuckCells > 0 {
		add("Stuck cells", render.Comma(f.StuckCells), "full, and never to be cleared")
	}
	if !filterOnly && s.Keys > 0 {
		add("Key range", "", keyText(s.Smallest, v.Hex)+" to "+keyText(s.Largest, v.Hex))
	}
	return figures
}

func (f Filter) intervalText() string {
	return render.Percent(f.Interval[0]) + " to " + render.Percent(f.Interval[1])
}

// segmentTables lists the files or, when they are too many to read, groups of
// them and the few that matter most.
func (in *Inspection) segmentTables(v View) []render.Table {
	if len(in.Segments) <= v.rowLimit() {
		return []render.Table{in.listTable("", in.Segments)}
	}
	worst := slices.Clone(in.Segments)
	slices.SortStableFunc(worst, func(a, b Segment) int {
		return cmp.Or(cmp.Compare(b.Filter.severity(), a.Filter.severity()), cmp.Compare(b.wastedReads(), a.wastedReads()))
	})
	rows := v.foldedRows()
	caption := fmt.Sprintf("The %d worst of %s, by health and wasted reads (--all lists every one):", rows, render.Counted(len(worst), in.Noun))
	return []render.Table{in.groupTable(), in.listTable(caption, worst[:rows])}
}

func (in *Inspection) listTable(caption string, segments []Segment) render.Table {
	t := render.Table{
		Caption: caption, TextColumns: 3,
		Header: []string{"file", "health", "kind", "keys", "size", "filter", "bits/key", "hashes", "occupancy", "predicted"},
	}
	if segments[0].Table != nil {
		t.Header = append(t.Header, "level")
	}
	if len(in.Families) > 0 {
		t.Header = append(t.Header, "family")
	}
	if segments[0].Filter.Measured != nil {
		t.Header = append(t.Header, "measured", "95% interval")
	}
	for _, s := range segments {
		f := s.Filter
		row := []string{
			s.File, f.Health, f.Kind, render.Comma(s.Keys), render.Bytes(s.Bytes), render.Bytes(f.Bytes), render.Decimals(f.BitsPerKey, 1),
			render.Comma(f.Hashes), render.Percent(f.Occupancy), render.Percent(f.Predicted),
		}
		if s.Table != nil {
			row = append(row, s.Table.levelText())
		}
		if len(in.Families) > 0 {
			row = append(row, s.Table.Family)
		}
		if f.Measured != nil {
			row = append(row, render.Percent(*f.Measured), f.intervalText())
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// group is files with the same health and kind, and as many digits in their
// key counts.
type group struct {
	health, kind string
	digits       int
}

func (in *Inspection) groupTable() render.Table {
	members := map[group][]Segment{}
	for _, s := range in.Segments {
		g := group{s.Filter.Health, s.Filter.Kind, len(strconv.FormatUint(s.Keys, 10))}
		members[g] = append(members[g], s)
	}
	t := render.Table{
		TextColumns: 3,
		Header:      []string{"keys each", "health", "kind", in.Noun + "s", "keys", "filters", "bits/key", "occupancy", "predicted", "wasted reads"},
	}
	if in.Segments[0].Filter.Measured != nil {
		t.Header = append(t.Header, "measured")
	}
	for _, g := range slices.SortedFunc(maps.Keys(members), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.digits, b.digits), cmp.Compare(a.kind, b.kind), cmp.Compare(a.health, b.health))
	}) {
		t.Rows = append(t.Rows, g.row(members[g]))
	}
	return t
}

func (g group) row(segments []Segment) []string {
	var keys, filterBytes uint64
	var bits, occupancy, predicted, measured, wasted float64
	fewest, most := segments[0].Keys, segments[0].Keys
	for _, s := range segments {
		fewest, most = min(fewest, s.Keys), max(most, s.Keys)
		keys, filterBytes = keys+s.Keys, filterBytes+s.Filter.Bytes
		bits += s.Filter.BitsPerKey * float64(s.Keys)
		occupancy, predicted, wasted = occupancy+s.Filter.Occupancy, predicted+s.Filter.Predicted, wasted+s.wastedReads()
		if s.Filter.Measured != nil {
			measured += *s.Filter.Measured
		}
	}
	each, n := render.Comma(fewest), float64(len(segments))
	if most > fewest {
		each += " to " + render.Comma(most)
	}
	row := []string{
		each, g.health, g.kind, render.Comma(len(segments)), render.Comma(keys), render.Bytes(filterBytes), render.Decimals(bits/float64(max(keys, 1)), 1),
		render.Percent(occupancy / n), render.Percent(predicted / n), render.Number(wasted),
	}
	if segments[0].Filter.Measured != nil {
		row = append(row, render.Percent(measured/n))
	}
	return row
}
