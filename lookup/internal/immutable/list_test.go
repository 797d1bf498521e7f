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
		old := list
		oldWant := slices.Clone(want)
		start := random.IntN(len(want) + 1)
		end := start + random.IntN(min(len(want)-start, 3*chunkItems)+1)
		insert := random.Perm(random.IntN(3 * chunkItems))
		list = list.Splice(start, end, insert)
		want = slices.Replace(want, start, end, insert...)

		if !slices.Equal(list.Slice(0, list.Len()), want) || !slices.Equal(old.Slice(0, old.Len()), oldWant) {
			t.Fatalf("wrong items after replacing %d to %d with %d", start, end, len(insert))
		}
		if start < len(want) && list.At(start) != want[start] {
			t.Fatalf("wrong item at %d", start)
		}
	}
}

func TestFromYieldsEachLaterItemWithItsPosition(t *testing.T) {
	items := rand.Perm(2*chunkItems + 1)
	list := Of(items...)
	for _, from := range []int{0, 1, chunkItems, len(items) - 1, len(items)} {
		next := from
		for position, item := range list.From(from) {
			if position != next || item != items[next] {
				t.Fatalf("from %d: got %d at %d, want %d at %d", from, item, position, items[next], next)
			}
			next++
		}
		if next != len(items) {
			t.Errorf("from %d: it ended at %d", from, next)
		}
	}
}

func TestAppendsLeaveNoSmallChunks(t *testing.T) {
	var list List[int]
	for i := range 3 * chunkItems {
		list = list.Append(i)
	}
	if len(list.chunks) != 3 {
		t.Errorf("%d chunks, want 3", len(list.chunks))
	}
}
