package indexbench

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup/index/files"
)

const defaultLookups = 1000

// chooseKeys returns the keys of every run.
func chooseKeys(ctx context.Context, x *files.Index, view *files.View, opts Options) ([][]byte, error) {
	if len(opts.Keys) > 0 {
		return cycle(opts.Keys, cmp.Or(opts.Lookups, len(opts.Keys))), nil
	}

	lookups := cmp.Or(opts.Lookups, defaultLookups)
	present, err := sampleKeys(ctx, view)
	if err != nil {
		return nil, err
	}
	keys, err := makeAbsentKeys(ctx, x, view, present, int(math.Round(opts.MissRatio*float64(lookups))))
	if err != nil {
		return nil, err
	}

	random := rand.New(rand.NewPCG(1, 2))
	shuffle(random, present)
	keys = append(keys, cycle(present, lookups-len(keys))...)
	shuffle(random, keys)
	return keys, nil
}

func shuffle(random *rand.Rand, keys [][]byte) {
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
}

// cycle returns n keys, starting again whenever they run out.
func cycle(keys [][]byte, n int) [][]byte {
	cycled := make([][]byte, n)
	for i := range cycled {
		cycled[i] = keys[i%len(keys)]
	}
	return cycled
}

func sampleKeys(ctx context.Context, view *files.View) ([][]byte, error) {
	sample, err := view.SampleKeys(ctx)
	if err == nil && len(sample) == 0 {
		return nil, fault.Invalid("the index covers no key to take as a model")
	}
	return sample, err
}

// makeAbsentKeys makes up to n keys that look like those of a sample, and that no covered file has.
func makeAbsentKeys(ctx context.Context, x *files.Index, view *files.View, sample [][]byte, n int) ([][]byte, error) {
	const mostRounds = 8
	generator := survey.NewGenerator(sample, []survey.Range{{
		Smallest: slices.MinFunc(sample, bytes.Compare),
		Largest:  slices.MaxFunc(sample, bytes.Compare),
		Keys:     uint64(x.Stats().Entries),
	}})

	var absent [][]byte
	for round := 0; round < mostRounds && len(absent) < n; round++ {
		made := generator.Keys(n - len(absent))
		kept, _, err := keepAbsent(ctx, view, made)
		if err != nil {
			return nil, err
		}
		absent = append(absent, kept...)
		if 2*len(kept) < len(made) { // most keys of this length are taken
			generator.Lengthen()
		}
	}
	return absent, nil
}

// keepAbsent returns those of the keys that no covered file has, and what it took to find out.
func keepAbsent(ctx context.Context, view *files.View, keys [][]byte) ([][]byte, files.Counts, error) {
	var absent [][]byte
	info, err := view.Find(ctx, keys, files.FindOptions{
		FilesOnly: true,
		Skip:      func(f files.File) bool { return f.Status != files.Covered },
		Answered: func(a files.Answer) error {
			if a.Absent() {
				absent = append(absent, a.Key)
			}
			return nil
		},
	}, nil)
	return absent, info.Counts, err
}

// MeasureWaste counts the parts of covered files that absent keys read for nothing.
// The keys are those of the experiment that are absent, or else are made up.
func MeasureWaste(ctx context.Context, x *files.Index, view *files.View, e survey.Experiment) (*report.Measured, error) {
	absent, err := absentKeysFor(ctx, x, view, e)
	if err != nil {
		return nil, err
	}
	_, counts, err := keepAbsent(ctx, view, absent)
	if err != nil {
		return nil, err
	}
	return &report.Measured{
		AbsentKeys:  uint64(len(absent)),
		PresentKeys: uint64(max(len(e.Keys)-len(absent), 0)),
		WastedReads: report.Ratio(counts.FalsePositives, len(absent)),
	}, nil
}

func absentKeysFor(ctx context.Context, x *files.Index, view *files.View, e survey.Experiment) ([][]byte, error) {
	if len(e.Keys) > 0 {
		absent, _, err := keepAbsent(ctx, view, e.Keys)
		return absent, err
	}
	sample, err := sampleKeys(ctx, view)
	if err != nil {
		return nil, err
	}
	return makeAbsentKeys(ctx, x, view, sample, e.Generate)
}
