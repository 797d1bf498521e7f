package routing

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
)

// generated returns a builder with the hashes of count numbers from first on.
func generated(t testing.TB, first, count, members int) *Builder {
	b := NewBuilder(testSalt, 0)
	t.Cleanup(func() { _ = b.Close() })
	for i := first; i < first+count; i++ {
		if err := b.Add(i%members, uint64(i)); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func reportPerEntry(b *testing.B, entries int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*entries), "ns/entry")
}

// BenchmarkProbe has the filters of a store with 21 million keys in 1,024 segments.
func BenchmarkProbe(b *testing.B) {
	var filters []*Filter
	first := 0
	for _, members := range []int{800, 180, 38, 6} {
		count := 20_000 * members
		s := write(b, singles(members), 0.0004, Input{Builder: generated(b, first, count, members)})
		filters, first = append(filters, must(Load(b.Context(), s))), first+count
	}
	for _, n := range []int{1, 4} {
		b.Run(fmt.Sprint("miss/filters=", n), func(b *testing.B) {
			for hash := uint64(first); b.Loop(); hash++ {
				hash += Probe(filters[:n], hash) // so that probes do not overlap
			}
		})
		b.Run(fmt.Sprint("batch/filters=", n), func(b *testing.B) {
			hashes, masks := make([]uint64, 1000), make([]uint64, 1000)
			for hash := uint64(first); b.Loop(); {
				for i := range hashes {
					hashes[i], hash = hash, hash+1
				}
				ProbeBatch(filters[:n], hashes, masks)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(hashes)), "ns/key")
		})
	}
	b.Run("hit/filters=4", func(b *testing.B) {
		for i := uint64(0); b.Loop(); i++ {
			hash := filter.Position(filter.Mix(i), filters[0].shape.entries)
			i += Probe(filters, hash)
			m, _ := filters[0].Peek(hash)
			if _, ok := m.Next(); !ok {
				b.Fatal("a key is hidden")
			}
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	for _, count := range []int{20_000, 2_000_000} {
		b.Run(fmt.Sprint("entries=", count), func(b *testing.B) {
			for b.Loop() {
				builder := generated(b, 0, count, 1)
				must(Write(b.Context(), io.Discard, testSpec(singles(1), 0.0004), []Input{{Builder: builder}}))
				_ = builder.Close()
			}
			reportPerEntry(b, count)
		})
	}
}

// BenchmarkMerge folds three filters into one, as a commit does.
func BenchmarkMerge(b *testing.B) {
	var inputs []Input
	total := 0
	for _, members := range []int{60, 30, 10} {
		in := Input{Stored: write(b, singles(members), 0.0004, Input{Builder: generated(b, 20_000*total, 20_000*members, members)})}
		for range members {
			in.Members, total = append(in.Members, total), total+1
		}
		inputs = append(inputs, in)
	}
	var file bytes.Buffer
	for b.Loop() {
		file.Reset()
		must(Write(b.Context(), &file, testSpec(singles(total), 0.0004), inputs))
	}
	reportPerEntry(b, 20_000*total)
}

func BenchmarkLoad(b *testing.B) {
	const count = 2_000_000
	s := write(b, singles(100), 0.0004, Input{Builder: generated(b, 0, count, 100)})
	for b.Loop() {
		must(Load(b.Context(), s))
	}
	reportPerEntry(b, count)
}
