package candidates

import (
	"encoding/binary"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestAnAppendCostsTheSameInAnySizeOfSet(t *testing.T) {
	set := new(Set)
	grow := func(n int) {
		for range n {
			key := binary.BigEndian.AppendUint32(nil, uint32(set.Len()))
			set = set.Apply(Edit{Start: set.Len(), End: set.Len(), Insert: []File{{Smallest: key, Largest: key}}})
		}
	}
	small := testenv.AllocatedBytes(func() { grow(500) })
	grow(9000)
	if large := testenv.AllocatedBytes(func() { grow(500) }); large > 4*small || len(set.tiers) > 4 {
		t.Errorf("500 appends took %d bytes at first, and %d at the end, in %d tiers", small, large, len(set.tiers))
	}
}
