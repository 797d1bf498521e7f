package catalog

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/survey"
)

// A sample has at most so many keys, from the first rows of files spread over the listing.
const (
	sampleFiles    = 32
	sampleFileKeys = 128
	sampleFileRows = 1 << 20
)

// Covered returns the listing without the files that the index does not answer for.
func (l *Listing) Covered() *Listing {
	return &Listing{Files: slices.DeleteFunc(slices.Clone(l.Files), func(f File) bool { return f.Status != Covered })}
}

// Sample returns some real keys, the same on every call.
func (c *Catalog) Sample(ctx context.Context, l *Listing) ([][]byte, error) {
	files := l.Covered().Files
	samples := make([][][]byte, min(len(files), sampleFiles))
	err := c.Settings.eachFile(ctx, len(samples), func(i int) error {
		return c.readCovered(ctx, files[i*len(files)/len(samples)], func(rows *input.Reader) error {
			random := rand.New(rand.NewPCG(uint64(i), 0))
			for seen := 1; seen <= sampleFileRows && rows.Next(); seen++ {
				if seen <= sampleFileKeys {
					samples[i] = append(samples[i], bytes.Clone(rows.Key()))
				} else if at := random.IntN(seen); at < sampleFileKeys {
					samples[i][at] = bytes.Clone(rows.Key())
				}
			}
			return rows.Err()
		})
	})
	sample := slices.Concat(samples...)
	if err == nil && len(sample) == 0 {
		err = fault.Invalid("%s covers no key to take as a model", c.source.Index)
	}
	return sample, err
}

// AbsentKeys makes up to n keys that look like those of a sample, and that no covered file has.
func (c *Catalog) AbsentKeys(ctx context.Context, l *Listing, sample [][]byte, n int) (absent [][]byte, _ error) {
	const mostRounds = 8
	generator := survey.NewGenerator(sample, []survey.Range{{
		Smallest: slices.MinFunc(sample, bytes.Compare), Largest: slices.MaxFunc(sample, bytes.Compare), Keys: uint64(c.Stats().Entries),
	}})
	for round := 0; round < mostRounds && len(absent) < n; round++ {
		made := generator.Keys(n - len(absent))
		kept, _, err := c.KeepAbsent(ctx, l, made)
		if err != nil {
			return nil, err
		}
		if absent = append(absent, kept...); 2*len(kept) < len(made) {
			generator.Lengthen()
		}
	}
	return absent, nil
}

// KeepAbsent returns those of the keys that no covered file has, and what it took to find out.
func (c *Catalog) KeepAbsent(ctx context.Context, l *Listing, keys [][]byte) (absent [][]byte, _ Counts, _ error) {
	f, err := c.NewFinder(l.Covered(), FindOptions{FilesOnly: true})
	if err != nil {
		return nil, Counts{}, err
	}
	err = f.FindAll(ctx, keys, func(m Match) error {
		if m.File == "" {
			absent = append(absent, m.Key)
		}
		return nil
	})
	return absent, f.Counts, err
}

// FindAll is Find for a caller that fails at a file which cannot be read.
func (f *Finder) FindAll(ctx context.Context, keys [][]byte, visit func(Match) error) error {
	failures, err := f.Find(ctx, keys, visit)
	if err == nil && len(failures) > 0 {
		return failures[0].Err
	}
	return err
}
