package routing

import (
	"bytes"
	"testing"
)

// A batch salts its hashes once for neighbouring filters that salt alike.
func TestABatchGivesEachFilterItsOwnSaltedHashes(t *testing.T) {
	hashes := randomModel(1, 1, 3*maxProbes+1)[0]
	load := func(salt uint64, shortHashes bool) *Filter {
		b := NewBuilder(salt, 0)
		defer func() { _ = b.Close() }()
		for _, hash := range hashes {
			if err := b.Add(0, hash); err != nil {
				t.Fatal(err)
			}
		}
		var file bytes.Buffer
		spec := Spec{Salt: salt, Groups: singles(1), Rate: minRate, ShortHashes: shortHashes}
		shape := must(Write(t.Context(), &file, spec, []Input{{Builder: b}}))
		return must(Load(t.Context(), Stored{Name: "filter", File: &memFile{data: file.Bytes()}, Shape: shape}))
	}
	filters := []*Filter{load(1, false), load(1, false), load(2, false), load(2, true), nil, load(2, false), load(1, false)}

	masks := make([]uint64, len(hashes))
	ProbeBatch(filters, hashes, masks)
	for i, mask := range masks {
		if want := uint64(1)<<len(filters) - 1; mask != want {
			t.Fatalf("hash %d, which every filter has, got the mask %b", i, mask)
		}
	}
}
