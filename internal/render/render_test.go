package render

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func render(t *testing.T, p Page) string {
	t.Helper()
	var out strings.Builder
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func pageOf(charts ...Chart) Page { return Page{Sections: []Section{{Charts: charts}}} }

func TestEveryStringIsText(t *testing.T) {
	const s = `"><b>&`
	axis := Axis{Label: s, Format: func(float64) string { return s }}
	page := render(t, Page{
		Title: s, Subtitle: s, Figures: []Figure{{s, s, s}}, Notes: []Note{{s, s, true}},
		Sections: []Section{{
			Heading: s, Text: []string{s}, Tables: []Table{{s, []string{s}, [][]string{{s}}, 1}},
			Charts: []Chart{
				Plot{s, s, axis, axis, []Series{{s, []Point{{X: 1, Y: 1, Label: s}}, true}}, true},
				Bars{s, s, axis, []Bar{{s, 1, 0}}},
				RangeMap{s, s, s, s, []Range{{0, 1, s, false}, {0, 1, s, true}}, []Mark{{0, s}}},
			},
		}},
	})
	if strings.Contains(page, "<b>") || !strings.Contains(page, "&lt;b&gt;&amp;") {
		t.Errorf("markup got through:\n%s", page)
	}
	for _, outside := range []string{"<script", "src=", "href=", "url("} {
		if strings.Contains(page, outside) {
			t.Errorf("the page has %q", outside)
		}
	}
}

func TestAwkwardValuesStayInsideTheChart(t *testing.T) {
	given := []float64{0, 16}
	axes := []Axis{{}, {Log: true}, {Ticks: given}, {Log: true, Ticks: given}, {Sizes: true}, {Sizes: true, Log: true}}
	for _, values := range [][]float64{
		nil, {0}, {5, 5}, {-3, 2}, {1e-12, 1e12}, {1e-320}, {math.NaN(), 1}, {math.Inf(1), math.Inf(-1)}, {1e-299, 1e299},
	} {
		for _, axis := range axes {
			s := axis.fit(values, 10, 20)
			for _, v := range slices.Concat(values, s.ticks) {
				if at := s.at(v); !(at >= 10 && at <= 20.000001) {
					t.Errorf("%+v of %v puts %v at %v", axis, values, v, at)
				}
			}
			if len(s.ticks) == 0 || len(s.ticks) > 9 {
				t.Errorf("%+v of %v has ticks %v", axis, values, s.ticks)
			}
		}
	}
}

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct{ got, want []float64 }{
		{linearTicks(0, 87, decimalStep), []float64{0, 20, 40, 60, 80, 100}},
		{logTicks(3, 40), []float64{2, 5, 10, 20, 50}},
		{logTicks(3, 4000), []float64{1, 10, 100, 1000, 10000}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestAChartShowsSizesInThePagesUnits(t *testing.T) {
	const size = 2_500_000
	for _, log := range []bool{false, true} {
		chart := Bars{Axis: Axis{Sizes: true, Log: log}, Bars: []Bar{{Label: "filters", Value: size}}}
		page := render(t, pageOf(chart))
		if !strings.Contains(page, ">"+Bytes(size)+"<") || !strings.Contains(page, ">2 MiB<") || strings.Contains(page, " MB") {
			t.Errorf("want the size as %s, and a tick at 2 MiB:\n%s", Bytes(size), page)
		}
	}
}

func TestFormats(t *testing.T) {
	got := []string{
		Number(1024), Number(20000), Number(999999), Number(0.25),
		Percent(0.01003), Percent(1e-5), Percent(1e-9), Bytes(1023), Bytes(3 << 19),
	}
	want := []string{"1024", "20k", "1M", "0.25", "1%", "0.001%", "1e-09", "1023 B", "1.5 MiB"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRoundedFormats(t *testing.T) {
	for want, got := range map[string]string{
		"0": Rounded(0), "0.0044": Rounded(0.00441), "0.000012": Rounded(1.2e-5), "1": Rounded(0.999),
		"33.8": Rounded(33.84), "100": Rounded(99.7), "12,346": Rounded(12345.6),
		"87 ns": Duration(87.4), "1 µs": Duration(999.7), "7.55 µs": Duration(7551),
		"20 ms": Duration(2e7), "3,600 s": Duration(3.6e12),
		"0.5 B": Bytes(0.5), "2 KiB": Bytes(2048),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestManyRowsMakeASmallPage(t *testing.T) {
	var ranges []Range
	var points []Point
	for i := range 10000 {
		ranges = append(ranges, Range{From: float64(i) / 1e4, To: float64(i+1) / 1e4, Flagged: i == 5050})
		points = append(points, Point{X: float64(i), Y: float64(i)})
	}
	page := render(t, pageOf(RangeMap{Ranges: ranges}, Plot{Series: []Series{{Points: points}}}))
	if len(page) > 150<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
	if n := strings.Count(page, `class="flagged"`); n != 1 {
		t.Errorf("%d flagged ranges, want 1", n)
	}
}

func TestTextAlignsAndEscapes(t *testing.T) {
	page := Page{
		Title: "a\x1b[2J", Figures: []Figure{{"Keys", "1", "in all"}}, Notes: []Note{{Text: "fix:", Command: "run\n\xff"}},
		Sections: []Section{{Tables: []Table{{Header: []string{"name", "n"}, Rows: [][]string{{"é", "100"}}, TextColumns: 1}}}},
	}
	var out strings.Builder
	const want = "a\\x1b[2J\n\nKeys  1  in all\n\nname    n\né     100\n\nfix:\n  run\\n\\xff\n"
	if err := page.WriteText(&out); err != nil || out.String() != want {
		t.Errorf("got %q, %v, want %q", out.String(), err, want)
	}
}
