package slab

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
)

// fixture is filters, which are the oracle, beside the same as columns.
type fixture struct {
	filters []*filter.Filter
	columns []Column
	members []uint64
}

func (f *fixture) add(t testing.TB, count, keys int, options bloomblock.Options) {
	t.Helper()
	builder, err := bloomblock.NewBuilder(options)
	if err != nil {
		t.Fatal(err)
	}
	for range count {
		for i := range keys {
			hash := filter.Mix(uint64(len(f.filters))<<32 | uint64(i))
			builder.AddHash(hash)
			if i < 2 {
				f.members = append(f.members, hash)
			}
		}
		block, err := builder.Finish(nil)
		if err != nil {
			t.Fatal(err)
		}
		opened, err := filter.Open(block)
		if err != nil {
			t.Fatal(err)
		}
		f.filters, f.columns = append(f.filters, opened), append(f.columns, NewColumn(opened))
	}
}

// arrange returns how many columns moved.
func (f *fixture) arrange(ctx context.Context) (moved int) {
	Arrange(ctx, slices.Clone(f.columns), func(moves map[Column]Column) {
		moved += len(moves)
		for i, c := range f.columns {
			if to, ok := moves[c]; ok {
				f.columns[i] = to
			}
		}
	})
	return moved
}

func (f *fixture) slabs() int {
	set := NewSet(f.columns)
	return len(set.narrow) + len(set.wide)
}

func (f *fixture) check(t *testing.T) {
	t.Helper()
	set := NewSet(f.columns)
	for i := range 100 {
		hash := filter.Mix(^uint64(i))
		if i%2 == 0 {
			hash = f.members[len(f.members)-1-i*7919%len(f.members)]
		}
		var want []int32
		for id, c := range f.columns {
			if c.IsZero() {
				continue
			}
			maybe := f.filters[id].MayContainHash(hash)
			if c.MayContain(hash) != maybe {
				t.Fatalf("column %d of %d says %v for %#x, unlike its filter", id, len(f.columns), !maybe, hash)
			}
			if maybe {
				want = append(want, int32(id))
			}
		}
		set.Prefetch(hash)
		var got []int32
		set.Match(hash, func(id int32) { got = append(got, id) })
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("%d filters, hash %#x: got %v, want %v", len(f.columns), hash, got, want)
		}
	}
}

func TestEveryWidthAnswersLikeItsFilters(t *testing.T) {
	widths := []int{
		1, 2, 3, 4, 7, 8, 9, 31, 56, 57, 58, 60, 61, 64,
		65, 71, 72, 120, 128, 129, 248, 249, 256, 257, 300, 512, 777, 1024, 1025, 1100,
	}
	for i, width := range widths {
		var f fixture
		rate := []float64{0.5, 0.1, 0.001, 1e-9}[i%4]
		f.add(t, width, 90, bloomblock.Options{FalsePositiveRate: rate, Salt: uint64(i)})
		f.check(t)
		f.arrange(t.Context())
		f.check(t)
		if len(plan(f.columns)) > 0 {
			t.Errorf("width %d: one arrangement left more to do", width)
		}
		if got := f.columns[0].Sliced(); got != (width >= minJoin) {
			t.Errorf("width %d: Sliced is %v", width, got)
		}
	}
}

func TestMixedShapesAndSalts(t *testing.T) {
	var f fixture
	for i := range 3 * lanes / 2 {
		f.add(t, 1+i%9, 50+i*13, bloomblock.Options{FalsePositiveRate: []float64{0.3, 0.01}[i%2], Salt: uint64(i % 5)})
	}
	f.check(t)
	f.arrange(t.Context())
	f.check(t)
}

func TestFiltersComeAndGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var f fixture
	for range 30 {
		f.add(t, 1+random.IntN(40), 100, bloomblock.Options{FalsePositiveRate: 0.05})
		for range random.IntN(30) {
			f.columns[random.IntN(len(f.columns))] = Column{}
		}
		f.check(t)
		f.arrange(t.Context())
		f.check(t)
		for _, s := range NewSet(f.columns).wide {
			if dead := len(slices.DeleteFunc(s.ids, func(id int32) bool { return id >= 0 })); dead*deadShare > s.width {
				t.Fatalf("a slab of %d keeps %d dead columns", s.width, dead)
			}
		}
	}
}

func TestOneByOneMakesFewSlabsAndFewCopies(t *testing.T) {
	const filters = 1024
	var f fixture
	moved := 0
	for range filters {
		f.add(t, 1, 20, bloomblock.Options{})
		moved += f.arrange(t.Context())
		if n := f.slabs(); n > 4+minJoin {
			t.Fatalf("%d filters lie in %d slabs", len(f.columns), n)
		}
	}
	f.check(t)
	if moved > 16*filters {
		t.Errorf("%d filters were copied %d times in all", filters, moved)
	}
}

func TestPaddingStaysUnderASixteenth(t *testing.T) {
	for n := 1; n <= 2*maxWidth; n++ {
		width := nextWidth(n, maxWidth)
		if width < 1 || width > n || (strideFor(width)-width)*16 > width {
			t.Fatalf("of %d columns it takes %d, in rows of %d bits", n, width, strideFor(width))
		}
	}
}

func TestCancelledArrangeMovesNothing(t *testing.T) {
	var f fixture
	f.add(t, 8, 20, bloomblock.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if moved := f.arrange(ctx); moved != 0 {
		t.Errorf("%d columns moved", moved)
	}
}

func TestBothTranspositions(t *testing.T) {
	var original tile
	for i := range 64 * tileWords {
		original[i/tileWords][i%tileWords] = filter.Mix(uint64(i))
	}
	for name, run := range map[string]func(*tile){"native": transpose, "generic": transposeGo} {
		got := original
		run(&got)
		for i := range 64 * 64 * tileWords {
			r, c, w := i%64, i/64%64, i/4096
			if got[r][w]>>c&1 != original[c][w]>>r&1 {
				t.Fatalf("%s: matrix %d is wrong at row %d, column %d", name, w, r, c)
			}
		}
	}
}

func TestBothRowKernelsAgree(t *testing.T) {
	for _, width := range []int{72, 128, 200, 256, 520, 1024} {
		var f fixture
		f.add(t, width, 400, bloomblock.Options{FalsePositiveRate: 0.002})
		f.arrange(t.Context())
		s := &NewSet(f.columns).wide[0]
		for i := range uint64(500) {
			var native, generic row
			if a, b := s.and(&native, filter.Mix(i)), s.andGo(&generic, filter.Mix(i)); a != b || a && native != generic {
				t.Fatalf("width %d: native %v %x, generic %v %x", width, a, native, b, generic)
			}
		}
	}
}
