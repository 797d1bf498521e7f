package files

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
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
	withRows := slices.DeleteFunc(slices.Clone(v.covered), func(i int) bool {
		p := v.files[i].profile
		return p.rows == 0 || p.lacksKeys()
	})
	samples := make([][][]byte, min(len(withRows), sampleFiles))
	err := v.reader.each(ctx, len(samples), func(i int) error {
		f := v.files[withRows[i*len(withRows)/len(samples)]]
		return v.reader.readListed(ctx, f, func(h *dataset.Handle) error {
			rows, err := input.Scan(ctx, f.Name, h.Bytes(), v.reader.scanOptions(h))
			if err != nil {
				return err
			}
			defer rows.Close()
			random := rand.New(rand.NewPCG(uint64(i), 0))
			if f.ByWords() {
				samples[i] = sampleWords(rows, random)
			} else {
				samples[i] = sampleKeys(rows, random)
			}
			return rows.Err()
		})
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(samples...), nil
}

// sampleKeys gives each key the same chance, by reservoir sampling.
func sampleKeys(rows *input.Scanner, random *rand.Rand) [][]byte {
	var sample [][]byte
	seen := 0
	for read := 0; read < sampleFileRows && rows.Next(); read++ {
		for key, ok := rows.NextKey(); ok; key, ok = rows.NextKey() {
			seen++
			if len(sample) < sampleFileKeys {
				sample = append(sample, bytes.Clone(key.Text))
			} else if at := random.IntN(seen); at < sampleFileKeys {
				sample[at] = bytes.Clone(key.Text)
			}
		}
	}
	return sample
}

// sampleWords draws from the rarest words of a file's first part, since it is IDs that people look for.
func sampleWords(rows *input.Scanner, random *rand.Rand) [][]byte {
	lines := map[string]int{}
	for readBytes := 0; readBytes < largePartBytes && rows.Next(); {
		text, _ := rows.Text()
		readBytes += len(text)
		for line := range bytes.Lines(text) {
			for _, word := range words.Probes(line, false) {
				lines[string(word)]++
			}
		}
	}

	all := slices.Sorted(maps.Keys(lines))
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	slices.SortStableFunc(all, func(a, b string) int { return lines[a] - lines[b] })
	var sample [][]byte
	for _, word := range all[:min(len(all), sampleFileKeys)] {
		if lines[word] <= 2*lines[all[0]] {
			sample = append(sample, []byte(word))
		}
	}
	return sample
}
