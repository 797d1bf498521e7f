// Package survey works out what a miss costs in any set of filtered files: by
// estimate from their key ranges, and by experiment with absent keys.
package survey

import "context"

// Cost is what a miss costs in a set of files.
type Cost struct {
	Files []FileCost
	// MaxOverlap is the most key ranges that one absent key can fall in.
	MaxOverlap int
	// WastedReads is the number of files that a miss is expected to read.
	WastedReads float64

	// AbsentKeys counts the keys that were measured with, and PresentKeys the
	// given ones that were left out because a file holds them.
	AbsentKeys, PresentKeys uint64
	// MeasuredWastedReads is the mean number of files that those absent keys would read.
	MeasuredWastedReads float64
}

// FileCost is one file's part of a [Cost].
type FileCost struct {
	// MissShare estimates the fraction of misses that fall in the file's range.
	MissShare float64
	// FalsePositives counts the absent keys that passed the file's filter.
	FalsePositives uint64
}

// Inspect estimates the cost of a miss, and measures it if e asks for that.
// Otherwise it reads nothing.
func Inspect(ctx context.Context, files []File, e Experiment, routers ...Router) (Cost, error) {
	measured, err := e.run(ctx, files, routers...)
	if err != nil {
		return Cost{}, err
	}

	reaches := make([]Range, len(files))
	for i, f := range files {
		reaches[i] = f.reach()
	}
	cost := Cost{
		MaxOverlap:          maxOverlap(reaches),
		AbsentKeys:          measured.Absent,
		PresentKeys:         measured.Present,
		MeasuredWastedReads: float64(measured.WastedReads) / float64(max(measured.Absent, 1)),
	}

	shares := NewSpread(rangesOf(files)).exposure(reaches)
	for i, f := range files {
		cost.Files = append(cost.Files, FileCost{MissShare: shares[i], FalsePositives: measured.FalsePositives[i]})
		if f.Bypassed {
			cost.WastedReads += shares[i]
		} else {
			cost.WastedReads += shares[i] * f.Rate
		}
	}
	return cost, nil
}

func rangesOf(files []File) []Range {
	ranges := make([]Range, len(files))
	for i, f := range files {
		ranges[i] = f.Range
	}
	return ranges
}
