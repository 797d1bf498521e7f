package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// inspectionOf describes n files of 1,000 keys and up, each wasting more reads than the one before.
func inspectionOf(n int) *Inspection {
	in := &Inspection{Location: "s", Type: "store", Noun: "segment"}
	for i := range n {
		in.Segments = append(in.Segments, Segment{
			File:      fmt.Sprint(i),
			Keys:      uint64(1000 + i),
			Bytes:     2_500_000,
			Smallest:  fmt.Appendf(nil, "a%d", i),
			Largest:   fmt.Appendf(nil, "z%d", i),
			MissShare: 1,
			Filter:    Filter{Kind: "bloom", Bytes: 1024, BitsPerKey: 8, Occupancy: 0.5, Predicted: float64(i+1) / 1000, Health: HealthOK},
		})
	}
	return in
}

func TestALongListIsFoldedToGroupsAndTheWorstFiles(t *testing.T) {
	in := inspectionOf(40)
	in.Segments[0].Filter.Health = HealthDamaged
	in.Segments[39].RoutedRate = new(1e-9) // which counts instead of its own filter's

	tables := in.filesSection(View{}).Tables
	wantGroup := []string{"1,001 to 1,039", "ok", "bloom", "39", "39,780", "39 KiB", "8.0", "50%", "2.1%", "0.779"}
	if groups := tables[0].Rows; len(groups) != 2 || !slices.Equal(groups[1], wantGroup) {
		t.Errorf("got the groups %q, want the second to be %q", groups, wantGroup)
	}
	if worst := tables[1].Rows; len(worst) != 10 || worst[0][0] != "0" || worst[1][0] != "38" {
		t.Errorf("got %q, want the damaged file and then the most wasteful", worst)
	}

	for _, v := range []View{{All: true}, {HTML: true}} {
		if tables := in.filesSection(v).Tables; len(tables) != 1 || len(tables[0].Rows) != 40 {
			t.Errorf("%+v does not list every file", v)
		}
	}
}

func TestAPageHasOneUnitForSizes(t *testing.T) {
	set := inspectionOf(3)
	set.Today = Saving{Kind: "today", BytesAtSameRate: 2_500_000}
	set.Kinds = []Saving{{Kind: "ribbon", BytesAtSameRate: 1_700_000}}
	single := inspectionOf(1)
	single.Noun = ""
	single.Segments[0].Layout = &Layout{DataBytes: 2_500_000, Blocks: []Block{{Bytes: 4000}}}

	decimalSize := regexp.MustCompile(`[\d.]+ [kMG]B`)
	for _, in := range []*Inspection{set, single} {
		var page strings.Builder
		if err := in.Page(View{HTML: true}).Write(&page); err != nil {
			t.Fatal(err)
		}
		if others := decimalSize.FindAllString(page.String(), -1); len(others) > 0 || !strings.Contains(page.String(), "2.38 MiB") {
			t.Errorf("the page lacks 2.38 MiB, or has %q", others)
		}
	}
}

func TestKeysAreShownAsTextOnlyIfTheyAreText(t *testing.T) {
	long := strings.Repeat("a", 30) + strings.Repeat("z", 30)
	for key, want := range map[string]string{"": `""`, "é": "é", "a\x1b": "0x611b", "\xff": "0xff", long: long[:20] + "…" + long[40:]} {
		if got := keyText([]byte(key), false); got != want {
			t.Errorf("%q: got %s, want %s", key, got, want)
		}
	}
	if got := keyText([]byte("a"), true); got != "61" {
		t.Errorf("in hexadecimal, got %s", got)
	}
}
