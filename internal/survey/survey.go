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
	// MeasuredWastedReads is WastedReads as those absent keys found it.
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
		MaxOverlap: maxOverlap(reaches), AbsentKeys: measured.Absent, PresentKeys: measured.Present,
		MeasuredWastedReads: float64(measured.WastedReads) / float64(max(measured.Absent, 1)),
	}
	for i, share := range NewSpread(rangesOf(files)).exposure(reaches) {
		cost.Files = append(cost.Files, FileCost{share, measured.FalsePositives[i]})
		if !files[i].Bypassed {
			share *= files[i].Rate
		}
		cost.WastedReads += share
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
