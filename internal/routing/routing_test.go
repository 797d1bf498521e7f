package routing

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

const testSalt = 0x5eed

// memFile counts its reads.
type memFile struct {
	data             []byte
	reads, readBytes atomic.Int64
}

func (f *memFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	f.reads.Add(1)
	f.readBytes.Add(int64(len(p)))
	if offset+int64(len(p)) > int64(len(f.data)) {
		return io.ErrUnexpectedEOF
	}
	copy(p, f.data[offset:])
	return nil
}

func bytesOf(s Stored) []byte { return s.File.(*memFile).data }

func withBytes(s Stored, data []byte) Stored { return Stored{s.Name, &memFile{data: data}, s.Shape} }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A model lists each member's hashes.
type model [][]uint64

func randomModel(seed uint64, members, each int) model {
	r, m := rand.New(rand.NewPCG(seed, 1)), make(model, members)
	for i := range m {
		for range each {
			m[i] = append(m[i], r.Uint64())
		}
	}
	return m
}

func (m model) builder(t testing.TB, budgetBytes int64) *Builder {
	b := NewBuilder(testSalt, budgetBytes)
	t.Cleanup(func() { _ = b.Close() })
	for member, hashes := range m {
		for _, hash := range hashes {
			if err := b.Add(member, hash); err != nil {
				t.Fatal(err)
			}
		}
	}
	return b
}

func singles(n int) []int { return slices.Repeat([]int{1}, n) }

func testSpec(groups []int, rate float64) Spec {
	return Spec{ID: [16]byte{1, 2, 3}, Salt: testSalt, Groups: groups, Rate: rate}
}

func write(t testing.TB, groups []int, rate float64, inputs ...Input) Stored {
	t.Helper()
	var file bytes.Buffer
	shape, err := Write(t.Context(), &file, testSpec(groups, rate), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return Stored{"filter", &memFile{data: file.Bytes()}, must(ParseShape(shape.Append(nil)))}
}

func (m model) write(t testing.TB, groups []int, rate float64) Stored {
	t.Helper()
	return write(t, groups, rate, Input{Builder: m.builder(t, 0)})
}

func drain(m Matches) (numbers []int) {
	for number, ok := m.Next(); ok; number, ok = m.Next() {
		numbers = append(numbers, number)
	}
	return numbers
}

// unsalt returns the hash that testSalt turns into x.
func unsalt(x uint64) uint64 { return filter.Unmix(x) ^ testSalt }

// expect returns the numbers of each fingerprint, highest first, and hashes that are worth a probe.
func (m model) expect(t *testing.T, shape *Shape) (want map[uint64][]int, hashes []uint64) {
	t.Helper()
	want = map[uint64][]int{}
	hashes = randomModel(99, 1, 3000)[0]
	add := func(hash uint64, number int) {
		x := filter.Remix(hash, testSalt)
		numbers := want[shape.fingerprint(x)]
		if len(numbers) == 0 || numbers[len(numbers)-1] != number {
			want[shape.fingerprint(x)] = append(numbers, number)
		}
		if len(numbers) == 0 { // with a likely miss in its slot, and one in its bucket
			slot := math.MaxUint64 / shape.slots()
			hashes = append(hashes, hash, unsalt(x+slot/3), unsalt(x+(hash%64-32)*slot))
		}
	}

	for number := shape.Numbers() - 1; number >= 0; number-- {
		for member, end := shape.Group(number); member < end; member++ {
			distinct := slices.Compact(slices.Sorted(slices.Values(m[member])))
			if got := shape.MemberEntries(member); got != int64(len(distinct)) {
				t.Fatalf("member %d has %d entries, want %d", member, got, len(distinct))
			}
			for _, hash := range distinct {
				add(hash, number)
			}
		}
	}
	return want, hashes
}

// check compares every way of probing with a map from fingerprint to numbers.
func (m model) check(t *testing.T, s Stored) {
	t.Helper()
	if err := Verify(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	shape := s.Shape
	want, hashes := m.expect(t, shape)
	filters := []*Filter{must(Load(t.Context(), s)), NewCache(1 << 30).Open(s)}
	masks := make([]uint64, len(hashes))
	ProbeBatch(filters[:1], hashes, masks)
	for i, hash := range hashes {
		numbers := want[shape.fingerprint(filter.Remix(hash, testSalt))]
		for _, f := range filters {
			if got := drain(must(f.Find(t.Context(), hash))); !slices.Equal(got, numbers) {
				t.Fatalf("hash %#x has numbers %v, want %v", hash, got, numbers)
			}
		}
		if mask, found := Probe(filters, hash), uint64(min(len(numbers), 1)); mask != 3*found || masks[i] != found {
			t.Fatalf("hash %#x with numbers %v has mask %b, and %b in a batch", hash, numbers, mask, masks[i])
		}
	}
}

func everywhere(m model, hashes ...uint64) model {
	for i := range m {
		m[i] = append(m[i], hashes...)
	}
	return m
}

func TestAgainstAModel(t *testing.T) {
	if filter.Remix(unsalt(12345), testSalt) != 12345 {
		t.Fatal("unsalt does not invert Remix")
	}
	const mid = 1 << 63
	onePage := []uint64{unsalt(mid), unsalt(mid + 1), unsalt(mid + 1<<40), unsalt(mid + 1<<48), unsalt(mid + 1<<50)}
	extremes := []uint64{0, math.MaxUint64, unsalt(0), unsalt(1), unsalt(math.MaxUint64)}
	for name, c := range map[string]struct {
		model  model
		groups []int
		rate   float64
	}{
		"no members":          {nil, nil, 0.001},
		"no entries":          {make(model, 3), []int{2, 1}, 0.001},
		"one entry":           {randomModel(1, 1, 1), singles(1), 0.5},
		"one number":          {randomModel(2, 5, 2000), []int{5}, 0.001},
		"uneven groups":       {randomModel(3, 40, 300), []int{1, 30, 2, 3, 1, 3}, 0.001},
		"coarse":              {randomModel(4, 9, 1000), []int{3, 1, 5}, 7},
		"fine":                {randomModel(5, 300, 30), singles(300), 1e-30},
		"mostly empty group":  {append(make(model, 5000), []uint64{7}), []int{5001}, 0.3},
		"extreme hashes":      {everywhere(randomModel(6, 3, 900), extremes...), singles(3), 0.01},
		"repeats":             {everywhere(randomModel(7, 4, 10), slices.Repeat(randomModel(8, 1, 500)[0], 5)...), []int{2, 2}, 0.01},
		"a hash in all":       {everywhere(randomModel(9, 3000, 1), 42), singles(3000), 0.001},
		"a page of 70,000":    {everywhere(randomModel(10, 14000, 1), onePage...), singles(14000), 0.001},
		"more than a handful": {randomModel(11, 7, 9000), singles(7), 0.02},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.model.write(t, c.groups, c.rate)
			c.model.check(t, s)
			if again := write(t, c.groups, c.rate, Input{Stored: s}); !bytes.Equal(bytesOf(again), bytesOf(s)) {
				t.Error("a merge that changes nothing gives other bytes")
			}
		})
	}
}

func TestMergesDropRegroupAndUnite(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	shared := randomModel(100, 1, 300)[0]
	var m model
	s := m.write(t, nil, 0.5)
	for round := range uint64(12) {
		fresh := everywhere(randomModel(round, 1+r.IntN(4), r.IntN(4000)), shared[:r.IntN(len(shared))]...)
		var next model
		rename := func(from model) []int {
			members := make([]int, len(from))
			for i, hashes := range from {
				switch choice := r.IntN(8); {
				case choice == 0:
					members[i] = Dropped
				case choice == 1 && len(next) > 0:
					members[i] = r.IntN(len(next))
					next[members[i]] = slices.Concat(next[members[i]], hashes)
				default:
					members[i], next = len(next), append(next, hashes)
				}
			}
			return members
		}
		inputs := []Input{{Builder: fresh.builder(t, int64(round%2)), Members: rename(fresh)}, {Stored: s, Members: rename(m)}}
		var groups []int
		for left := len(next); left > 0; left -= groups[len(groups)-1] {
			groups = append(groups, 1+r.IntN(min(left, 5)))
		}
		m, s = next, write(t, groups, math.Pow(10, -5*r.Float64()), inputs...)
		m.check(t, s)
	}
}

func TestRateAndSizeAreAsPredicted(t *testing.T) {
	for _, numbers := range []int{1, 3, 65, 100} {
		m := randomModel(1, numbers, 100_000/numbers)
		b := m.builder(t, 0)
		for _, rate := range []float64{0.0007, 0.001, 0.0013, 0.02} {
			t.Run(fmt.Sprint(numbers, " at ", rate), func(t *testing.T) {
				s := write(t, singles(numbers), rate, Input{Builder: b})
				shape, entries := s.Shape, float64(s.Shape.Entries())
				predicted, size := Predict(shape.Entries(), numbers, rate)
				if predicted != shape.Rate() || predicted > rate || predicted < 0.995*rate {
					t.Errorf("rate %g, predicted %g", shape.Rate(), predicted)
				}
				if math.Abs(float64(size)/float64(shape.LookupBytes())-1) > 0.001 {
					t.Errorf("%d lookup bytes, predicted %d", shape.LookupBytes(), size)
				}
				f := must(Load(t.Context(), s))
				memory := max(shape.LookupBytes(), int64(len(f.table.data))+int64(len(f.table.heads))*headBytes)
				if over := 8*float64(memory)/entries - math.Log2(float64(numbers)/rate); over > 2.5 {
					t.Errorf("%.2f bits per entry above log2(numbers/rate)", over)
				}
				if size := len(bytesOf(s)); int64(size) != shape.SizeBytes() || float64(size) > 8*entries {
					t.Errorf("%d bytes for %v entries; the shape says %d", size, entries, shape.SizeBytes())
				}
				const trials = 200_000
				var hits uint64
				for hash := range uint64(trials) {
					hits += Probe([]*Filter{f}, hash)
				}
				testenv.CheckRate(t, hits, trials, -math.Expm1(-predicted))
			})
		}
	}
}
