package immutable

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAgainstASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var list List[int]
	var want []int
	for range 2000 {
		old, oldWant := list, slices.Clone(want)
		start := random.IntN(len(want) + 1)
		end := start + random.IntN(min(len(want)-start, 3*chunkItems)+1)
		insert := random.Perm(random.IntN(3 * chunkItems))
		list, want = list.Splice(start, end, insert), slices.Replace(want, start, end, insert...)
		if !slices.Equal(list.Slice(0, list.Len()), want) || !slices.Equal(old.Slice(0, old.Len()), oldWant) {
			t.Fatalf("wrong items after replacing %d to %d with %d", start, end, len(insert))
		}
		if start < len(want) && list.At(start) != want[start] {
			t.Fatalf("wrong item at %d", start)
		}
	}
}
