package survey

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
)

// The sample of real keys is short runs, from places spread over some of the files.
const (
	sampleFiles  = 32
	samplePlaces = 128 // in all those files together
	sampleRun    = 8
)

func sampleKeys(ctx context.Context, files []File) ([][]byte, error) {
	n := min(len(files), sampleFiles)
	samples := make([][][]byte, n)
	err := parallel.OnCores(ctx, n, func(i int) (err error) {
		file := files[i*len(files)/n]
		offset := (float64(i) + 0.5) / float64(n)
		samples[i], err = sampleFile(ctx, file, samplePlaces/n, offset)
		return err
	})
	return slices.Concat(samples...), err
}

// sampleFile reads a run of keys at each of some evenly spaced places, shifted
// by offset so that overlapping files are read at different ones.
func sampleFile(ctx context.Context, f File, places int, offset float64) ([][]byte, error) {
	if f.Keys == 0 {
		return nil, nil
	}
	stored, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stored.Close() }()

	var sample [][]byte
	for place := range places {
		from := f.interpolate((float64(place) + offset) / float64(places))
		for range sampleRun {
			key, ok, err := stored.Ceiling(from)
			if err != nil {
				return nil, err
			}
			if !ok {
				break
			}
			sample = append(sample, slices.Clone(key))
			from = append(slices.Clone(key), 0) // the least key after this one
		}
	}
	return sample, nil
}
