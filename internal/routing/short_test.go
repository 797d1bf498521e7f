package routing

import (
	"bytes"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
)

func writeShort(t *testing.T, groups []int, rate float64, inputs ...Input) Stored {
	t.Helper()
	spec := testSpec(groups, rate)
	spec.ShortHashes = true
	var file bytes.Buffer
	shape := must(Write(t.Context(), &file, spec, inputs))
	return Stored{"filter", &memFile{data: file.Bytes()}, must(ParseShape(shape.Append(nil)))}
}

// checkHoldsAll is for a filter in which each group has so many members.
func (m model) checkHoldsAll(t *testing.T, s Stored, groupMembers int) {
	t.Helper()
	if err := Verify(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	f := must(Load(t.Context(), s))
	for member, hashes := range m {
		for _, hash := range hashes {
			numbers := drain(must(f.Find(t.Context(), hash)))
			if !slices.Contains(numbers, member/groupMembers) || Probe([]*Filter{f}, hash) == 0 {
				t.Fatalf("a hash of member %d gives the numbers %v", member, numbers)
			}
		}
	}
}

func TestShortHashesSaveThreeBytesAndSurviveMerges(t *testing.T) {
	m := randomModel(1, 6, 3000)
	m[0] = append(m[0], unsalt(filter.Remix(m[0][0], testSalt)^1)) // the same, once it is short
	for _, rate := range []float64{0.1, 0.002, 1e-12} {            // the last has more fingerprints than there are short hashes
		short := writeShort(t, singles(6), rate, Input{Builder: m.builder(t, 0)})
		m.checkHoldsAll(t, short, 1)
		for _, nextRate := range []float64{0.3, 1e-6} {
			m.checkHoldsAll(t, write(t, []int{3, 3}, nextRate, Input{Stored: short}), 3)
		}
	}

	long := m.write(t, singles(6), 0.002)
	short := writeShort(t, singles(6), 0.002, Input{Stored: long})
	m.checkHoldsAll(t, short, 1)
	if saved := float64(long.Shape.SizeBytes()-short.Shape.SizeBytes()) / 18_000; saved < 2.99 {
		t.Errorf("%.2f bytes an entry are saved", saved)
	}
}
