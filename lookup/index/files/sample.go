package files

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
)

// A sample is drawn from so many files, with so many keys from the first rows of each.
const (
	sampleFiles    = 32
	sampleFileKeys = 128
	sampleFileRows = 1 << 20
)

// SampleKeys returns up to a few thousand keys, from files that are spread over the
// covered ones, for a benchmark or a health check. Every call returns the same.
func (v *View) SampleKeys(ctx context.Context) ([][]byte, error) {
	samples := make([][][]byte, min(len(v.covered), sampleFiles))
	err := v.reader.each(ctx, len(samples), func(i int) error {
		f := v.files[v.covered[i*len(v.covered)/len(samples)]]
		return v.reader.readListed(ctx, f, func(rows *input.Reader) error {
			samples[i] = sampleKeys(rows, rand.New(rand.NewPCG(uint64(i), 0)))
			return rows.Err()
		})
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(samples...), nil
}

// sampleKeys gives each key the same chance, by reservoir sampling.
func sampleKeys(rows *input.Reader, random *rand.Rand) [][]byte {
	var sample [][]byte
	for seen := 1; seen <= sampleFileRows; seen++ {
		if !rows.Next() {
			break
		}
		if len(sample) < sampleFileKeys {
			sample = append(sample, bytes.Clone(rows.Key()))
		} else if at := random.IntN(seen); at < sampleFileKeys {
			sample[at] = bytes.Clone(rows.Key())
		}
	}
	return sample
}
