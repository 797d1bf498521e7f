package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/skipstone/skipstone/internal/render"
)

// filesSection lists the files or, when they are too many to read, groups of
// them and the few that matter most.
func (in *Inspection) filesSection(v View) render.Section {
	var tables []render.Table
	if len(in.Segments) <= v.rowLimit() {
		tables = []render.Table{in.listTable(in.Segments)}
	} else {
		tables = []render.Table{in.groupTable(), in.worstTable(v.foldedRows())}
	}
	if in.hasRoutingFilters() {
		tables[0].Caption = "Each segment's own filter, which lookups use only where no routing filter answers:"
	}
	return render.Section{Heading: "Files", Tables: tables}
}

// worstTable lists so many files: the least healthy, and then those that waste the most reads.
func (in *Inspection) worstTable(rows int) render.Table {
	worstFirst := slices.Clone(in.Segments)
	slices.SortStableFunc(worstFirst, func(a, b Segment) int {
		return cmp.Or(cmp.Compare(b.Filter.severity(), a.Filter.severity()), cmp.Compare(b.wastedReads(), a.wastedReads()))
	})

	t := in.listTable(worstFirst[:rows])
	all := render.Counted(len(in.Segments), in.Noun)
	t.Caption = fmt.Sprintf("The %d worst of %s, by health and wasted reads (--all lists every one):", rows, all)
	return t
}

// listTable has a row for each of the files, of which there is at least one.
func (in *Inspection) listTable(files []Segment) render.Table {
	t := render.Table{
		TextColumns: 3,
		Header:      []string{"file", "health", "kind", "keys", "size", "filter", "bits/key", "hashes", "occupancy", "predicted"},
	}
	if files[0].Table != nil {
		t.Header = append(t.Header, "level")
	}
	if len(in.Families) > 0 {
		t.Header = append(t.Header, "family")
	}
	if in.hasMeasuredRates() {
		t.Header = append(t.Header, "measured", "95% interval")
	}

	for _, s := range files {
		f := s.Filter
		row := []string{
			s.File, f.Health, f.Kind, render.Comma(s.Keys), render.Bytes(s.Bytes),
			render.Bytes(f.Bytes), render.Decimals(f.BitsPerKey, 1), render.Comma(f.Hashes),
			render.Percent(f.Occupancy), render.Percent(f.Predicted),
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

// group is the files with the same health and kind, and as many digits in their key counts.
type group struct {
	health, kind string
	digits       int
}

func compareGroups(a, b group) int {
	return cmp.Or(cmp.Compare(a.digits, b.digits), cmp.Compare(a.kind, b.kind), cmp.Compare(a.health, b.health))
}

// groupSums add up the files of one group.
type groupSums struct {
	files                          int
	fewestKeys, mostKeys           uint64
	keys, filterBytes              uint64
	bits, wastedReads              float64
	occupancy, predicted, measured float64
}

func (sums *groupSums) add(s Segment) {
	if sums.files == 0 || s.Keys < sums.fewestKeys {
		sums.fewestKeys = s.Keys
	}
	sums.mostKeys = max(sums.mostKeys, s.Keys)

	sums.files++
	sums.keys += s.Keys
	sums.filterBytes += s.Filter.Bytes
	sums.bits += s.Filter.BitsPerKey * float64(s.Keys)
	sums.wastedReads += s.wastedReads()
	sums.occupancy += s.Filter.Occupancy
	sums.predicted += s.Filter.Predicted
	if s.Filter.Measured != nil {
		sums.measured += *s.Filter.Measured
	}
}

func (sums *groupSums) keysEach() string {
	if sums.fewestKeys == sums.mostKeys {
		return render.Comma(sums.mostKeys)
	}
	return render.Comma(sums.fewestKeys) + " to " + render.Comma(sums.mostKeys)
}

// groupTable has a row for each group. Its rates are means over the group's files.
func (in *Inspection) groupTable() render.Table {
	groups := map[group]*groupSums{}
	for _, s := range in.Segments {
		g := group{health: s.Filter.Health, kind: s.Filter.Kind, digits: len(strconv.FormatUint(s.Keys, 10))}
		if groups[g] == nil {
			groups[g] = &groupSums{}
		}
		groups[g].add(s)
	}

	t := render.Table{
		TextColumns: 3,
		Header: []string{
			"keys each", "health", "kind", in.Noun + "s", "keys", "filters", "bits/key", "occupancy", "predicted", "wasted reads",
		},
	}
	if in.hasMeasuredRates() {
		t.Header = append(t.Header, "measured")
	}
	for _, g := range slices.SortedFunc(maps.Keys(groups), compareGroups) {
		sums := groups[g]
		files := float64(sums.files)
		row := []string{
			sums.keysEach(), g.health, g.kind, render.Comma(sums.files), render.Comma(sums.keys),
			render.Bytes(sums.filterBytes), render.Decimals(sums.bits/float64(max(sums.keys, 1)), 1),
			render.Percent(sums.occupancy / files), render.Percent(sums.predicted / files), render.Number(sums.wastedReads),
		}
		if in.hasMeasuredRates() {
			row = append(row, render.Percent(sums.measured/files))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
