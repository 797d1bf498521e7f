package survey

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
)

// The sample of real keys is short runs, from places spread over files.
const sampleFiles, samplePlaces, sampleRun = 32, 128, 8

func sampleKeys(ctx context.Context, files []File) ([][]byte, error) {
	samples := make([][][]byte, min(len(files), sampleFiles))
	err := parallel.OnCores(ctx, len(samples), func(i int) (err error) {
		offset := (float64(i) + 0.5) / float64(len(samples))
		samples[i], err = sampleFile(ctx, files[i*len(files)/len(samples)], samplePlaces/len(samples), offset)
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
			from = append(slices.Clone(key), 0)
			sample = append(sample, from[:len(key)])
		}
	}
	return sample, nil
}
