package routing

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
)

func withGoKernels(run func()) {
	defer func(k kernels) { kernel = k }(kernel)
	kernel = goKernels
	run()
}

// Every kernel takes part in a merge, and each leaves its mark on the bytes.
func TestKernelsWriteWhatTheirTwinsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for round := range uint64(60) {
		members, rate := 2+r.IntN(40), []float64{0.5, 0.01, 1e-4, 1e-12}[round%4]
		old := everywhere(randomModel(round, members, r.IntN(400)), randomModel(100, 1, r.IntN(20))[0]...)
		groups := append(singles(members/2), members-members/2)
		fresh, shuffled := randomModel(round+200, members, r.IntN(100)), r.Perm(members)
		shuffled[0] = Dropped
		merge := func() []byte {
			stored := Input{Stored: old.write(t, groups, 0.003), Members: shuffled}
			return bytesOf(write(t, groups, rate, stored, Input{Builder: fresh.builder(t, 0)}))
		}
		got := merge()
		withGoKernels(func() {
			if !bytes.Equal(got, merge()) {
				t.Errorf("round %d: the twins write other bytes", round)
			}
		})
	}
}

func TestProbesAnswerAsTheirTwinsDo(t *testing.T) {
	var tables []*table
	var hashes []uint64
	models := []model{
		nil,
		randomModel(1, 1, 1),
		randomModel(2, 3, 3000),
		everywhere(randomModel(3, 200, 20), 1, 2, 3),
		slices.Repeat(randomModel(4, 1, 2000), 5),
	}
	for i, m := range models {
		for _, rate := range []float64{0.5, 0.02, 1e-12} {
			tables = append(tables, &must(Load(t.Context(), m.write(t, singles(len(m)), rate))).table)
		}
		hashes = slices.Concat(hashes, slices.Concat(m...), randomModel(uint64(50+i), 1, 2000)[0])
	}
	r := rand.New(rand.NewPCG(5, 6))
	var seen [2]int
	for range 20_000 {
		probes := make([]probe, r.IntN(maxProbes+1))
		for i := range probes {
			probes[i] = probe{tables[r.IntN(len(tables))], filter.Remix(hashes[r.IntN(len(hashes))], testSalt)}
		}
		got, want := runProbes(probes), runProbesGo(probes)
		if got != want {
			t.Fatalf("%d probes give %b, and their twins %b", len(probes), got, want)
		}
		seen[got&1]++
	}
	if min(seen[0], seen[1]) < 1000 {
		t.Errorf("misses and matches: %v", seen)
	}
}

func TestProbeOfManyFilters(t *testing.T) {
	m := randomModel(1, MaxProbed, 1)
	filters := make([]*Filter, MaxProbed)
	for i := range filters {
		if i != 9 {
			filters[i] = must(Load(t.Context(), m[i:i+1].write(t, singles(1), 1e-9)))
		}
	}
	hashes, masks := slices.Concat(m...), make([]uint64, MaxProbed)
	ProbeBatch(filters, hashes, masks)
	for i, hash := range hashes {
		if got, want := Probe(filters, hash), uint64(1<<i|1<<9); got != want || masks[i] != want {
			t.Errorf("the key of filter %d has mask %b, and %b in a batch", i, got, masks[i])
		}
	}
	if n := testing.AllocsPerRun(10, func() { Probe(filters, 7); ProbeBatch(filters, hashes, masks) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
