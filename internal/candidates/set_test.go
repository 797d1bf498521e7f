package candidates

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/filter"
)

// modelFile is a file of a set, as a plain loop sees it.
type modelFile struct {
	content
	File
	route      Route
	unfiltered bool
}

var (
	keyGenerator  = rapid.StringOfN(rapid.SampledFrom([]rune("abcd")), 2, 2, -1)
	ruleGenerator = rapid.SampledFrom([]filter.PrefixRule{filter.NewPrefixRule(filter.None, 0), filter.NewPrefixRule(filter.Fixed, 1)})
)

func drawKeys(t *rapid.T, least, most int) []string {
	keys := rapid.SliceOfNDistinct(keyGenerator, least, most, rapid.ID).Draw(t, "keys")
	slices.Sort(keys)
	return keys
}

// drawUnrouted returns files with filters of their own, or none.
func drawUnrouted(t *rapid.T) []modelFile {
	files := make([]modelFile, rapid.IntRange(0, 50).Draw(t, "files"))
	kinds := rapid.SampledFrom([]filter.Kind{filter.Bloom, filter.Bloom, filter.Bloom, filter.Ribbon, 0})
	for i := range files {
		c := content{keys: drawKeys(t, 0, 3), rule: ruleGenerator.Draw(t, "rule")}
		if kind := kinds.Draw(t, "kind"); kind != 0 {
			files[i] = modelFile{content: c, File: c.file(c.ownFilter(t, kind))}
		} else {
			files[i] = modelFile{content: c, File: c.file(Filter{}), unfiltered: true}
		}
	}
	return files
}

// drawRouted returns the files of one router, in another order than its members'.
func drawRouted(t *rapid.T) []modelFile {
	var members []content
	groups := make([]int, rapid.IntRange(1, 12).Draw(t, "groups"))
	for g := range groups {
		rule := ruleGenerator.Draw(t, "rule")
		for keys := range slices.Chunk(drawKeys(t, 1, 6), 2) {
			members = append(members, content{keys: keys, rule: rule})
			groups[g]++
		}
	}

	router := newTestRouter(t, members, groups)
	switch rapid.SampledFrom([]string{"loaded", "on demand", "failing", "unusable", "blind"}).Draw(t, "router") {
	case "loaded":
		router.load(t)
	case "on demand":
		router.openOnDemand()
	case "failing":
		router.openOnDemand()
		router.failsReads = true
	case "blind":
		router.blind = true
	}

	files := make([]modelFile, len(members))
	for member, c := range members {
		files[member] = modelFile{content: c, File: c.file(RoutedFilter(c.rule)), route: router.route(member), unfiltered: router.blind}
	}
	return rapid.Permutation(files).Draw(t, "order")
}

// drawEdit makes the same edit of a set and of its model.
func drawEdit(t *rapid.T, set *Set, model []modelFile) (*Set, []modelFile) {
	start := rapid.OneOf(rapid.Just(len(model)), rapid.IntRange(0, len(model))).Draw(t, "start")
	end := rapid.IntRange(start, min(start+8, len(model))).Draw(t, "end")
	draw := drawUnrouted
	if rapid.Bool().Draw(t, "routed") {
		draw = drawRouted
	}
	insert := draw(t)
	model = slices.Replace(model, start, end, insert...)

	edit := Edit{Start: start, End: end}
	for _, f := range insert {
		edit.Insert = append(edit.Insert, f.File)
	}
	for _, f := range model[start:] {
		edit.Routes = append(edit.Routes, f.route)
	}
	return set.Apply(edit), model
}

func TestASetAgainstALoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := new(Set)
		var model []modelFile
		for range rapid.IntRange(1, 5).Draw(t, "edits") {
			set, model = drawEdit(t, set, model)
			if rapid.Bool().Draw(t, "sliced") {
				slab.Arrange(context.Background(), set.Columns(), func(moves map[slab.Column]slab.Column) { set = set.WithMoves(moves) })
			}
			checkUnfiltered(t, set, model)
			for _, key := range drawKeys(t, 4, 4) {
				checkFind(t, set, model, key)
				checkScan(t, set, model, Span{Start: []byte(key)})
				checkScan(t, set, model, Span{Start: []byte(key[:1]), End: []byte{key[0] + 1}, Prefix: []byte(key[:1])})
			}
		}
	})
}

func checkUnfiltered(t *rapid.T, set *Set, model []modelFile) {
	count := 0
	for position, f := range model {
		if set.Unfiltered(int32(position)) != f.unfiltered {
			t.Fatalf("file %d: unfiltered should be %v", position, f.unfiltered)
		}
		if f.unfiltered {
			count++
		}
	}
	if stats := set.Stats(); set.Len() != len(model) || stats.Unfiltered != count {
		t.Fatalf("%d of %d files are unfiltered, want %d of %d", stats.Unfiltered, set.Len(), count, len(model))
	}
}

func checkFind(t *rapid.T, set *Set, model []modelFile, key string) {
	var want []int32
	covering := 0
	for position, f := range slices.Backward(model) {
		if f.Covers([]byte(key)) {
			covering++
			if f.unfiltered || slices.Contains(f.keys, key) {
				want = append(want, int32(position))
			}
		}
		if got := set.Covering([]byte(key), int32(position)); got != covering {
			t.Fatalf("%d files cover %q from position %d on, want %d", got, key, position, covering)
		}
	}
	if covering > set.MaxOverlap() {
		t.Fatalf("%d files cover %q, over the bound of %d", covering, key, set.MaxOverlap())
	}
	for _, room := range []int{1, 3, 1000} {
		if got := candidatesOf(context.Background(), set, MayRead, key, room); !slices.Equal(got, want) {
			t.Fatalf("%q, %d at a time: got %v, want %v", key, room, got, want)
		}
	}
}

// admitsSpan reports whether a file's filter lets a span through.
func (f modelFile) admitsSpan(span Span) bool {
	_, covered := span.hashUnder(f.rule)
	hasPrefix := func(key string) bool { return strings.HasPrefix(key, string(span.Prefix)) }
	return !covered || f.unfiltered || slices.ContainsFunc(f.keys, hasPrefix)
}

func checkScan(t *rapid.T, set *Set, model []modelFile, span Span) {
	var want []int32
	skipped := 0
	for position, f := range model {
		switch {
		case f.Empty || bytes.Compare(f.Largest, span.Start) < 0 || span.endsBy(f.Smallest):
		case f.admitsSpan(span):
			want = append(want, int32(position))
		default:
			skipped++
		}
	}

	var got []int32
	var bound []byte
	scan := set.Scan(context.Background(), MayRead, span)
	for !scan.Done() {
		positions, nextBound := scan.Next()
		for _, position := range positions {
			if bytes.Compare(model[position].Smallest, bound) < 0 {
				t.Fatalf("file %d starts at %q, and came after the bound %q", position, model[position].Smallest, bound)
			}
		}
		got = append(got, positions...)
		bound = nextBound
	}
	slices.Sort(got)
	if !slices.Equal(got, want) || scan.Skipped != skipped {
		t.Fatalf("from %q to %q: got %v and %d skipped, want %v and %d", span.Start, span.End, got, scan.Skipped, want, skipped)
	}
}
