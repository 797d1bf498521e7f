package survey

import (
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/internal/keygen"
	"github.com/skipstone/skipstone/internal/parallel"
)

const (
	// The sample of real keys is short runs, from places spread over files.
	sampleFiles, samplePlaces, sampleRun = 32, 128, 8
	// firstRound is a small trial, which shows whether keys must be longer.
	firstRound = 1000
)

// generateAbsent makes keys like the files' own and inside their ranges, in
// rounds, until enough have proved absent. The same files give the same keys.
func (e Experiment) generateAbsent(ctx context.Context, files []File) (probes, error) {
	sample, err := sampleKeys(ctx, files)
	if err != nil {
		return probes{}, err
	}
	source := newKeySource(files, sample)
	var absent [][]byte
	for round := min(e.Generate, firstRound); round > 0; round = e.Generate - len(absent) {
		keys := source.make(round)
		if len(keys) == 0 {
			break
		}
		found, err := e.absentOnly(ctx, files, newProbes(keys))
		if err != nil {
			return probes{}, err
		}
		if len(found.keys) < (len(keys)+1)/2 {
			source.generator.Lengthen()
		}
		absent = append(absent, found.keys...)
	}
	return newProbes(absent), nil
}

// keySource spreads new keys over the ranges in proportion to their keys.
type keySource struct {
	generator *keygen.Generator
	random    *rand.Rand
	ranges    []Range
	keysUpTo  []uint64
	// failures counts the times that a range had no room. Once that is the
	// rule, the ranges are ignored.
	failures int
}

func newKeySource(files []File, sample [][]byte) *keySource {
	s := &keySource{generator: keygen.New(sample, 1), random: rand.New(rand.NewPCG(1, 1))}
	var total uint64
	for _, f := range files {
		if f.hasRoom() {
			total += f.Keys
			s.ranges, s.keysUpTo = append(s.ranges, f.Range), append(s.keysUpTo, total)
		}
	}
	return s
}

func (s *keySource) make(n int) [][]byte {
	keys := make([][]byte, 0, n)
	for len(keys) < n {
		var key []byte
		var ok bool
		if len(s.ranges) > 0 && s.failures < 100 {
			at := s.random.Uint64N(max(s.keysUpTo[len(s.ranges)-1], 1))
			r := s.ranges[sort.Search(len(s.ranges)-1, func(i int) bool { return s.keysUpTo[i] > at })]
			if key, ok = s.generator.AppendWithin(nil, r.Smallest, r.Largest); !ok {
				s.failures++
				continue
			}
			s.failures = 0
		} else if key, ok = s.generator.AppendAnywhere(nil); !ok {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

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
