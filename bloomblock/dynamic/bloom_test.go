package dynamic_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/bench/duel"
)

func randomHashes(hashes []uint64, random *rand.PCG) []uint64 {
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	return hashes
}

func TestAddNewHashesAddsEachKeyAndCountsItOnce(t *testing.T) {
	const keys = 1000
	filter, err := dynamic.NewBloom(dynamic.Options{Capacity: keys, FalsePositiveRate: 1e-9, Salt: 7})
	if err != nil {
		t.Fatal(err)
	}
	hashes := randomHashes(make([]uint64, keys), rand.NewPCG(1, 2))
	added := filter.AddNewHashes(slices.Concat(hashes[:10], hashes, hashes[500:]))
	if added != keys || filter.Info().Keys != keys {
		t.Errorf("added %d keys: %+v", added, filter.Info())
	}
	for i, hash := range hashes {
		if !filter.MayContainHash(hash) {
			t.Fatalf("key %d is hidden", i)
		}
	}
}

func BenchmarkAddNewHashes(b *testing.B) {
	filter, err := dynamic.NewBloom(dynamic.Options{Capacity: uint64(duel.Scale(50_000_000))})
	duel.Must(b, err)
	const batchKeys, turnKeys = 1000, 1_000_000
	hashes := make([]uint64, batchKeys)
	random := rand.NewPCG(1, 2)
	together := func(n int) {
		for range n / batchKeys {
			filter.AddNewHashes(randomHashes(hashes, random))
		}
	}
	singly := func(n int) {
		for range n {
			filter.AddHash(random.Uint64())
		}
	}
	duel.Run(b, duel.Side{Name: "together", Ops: turnKeys, Do: together}, duel.Side{Name: "singly", Ops: turnKeys, Do: singly})
}
