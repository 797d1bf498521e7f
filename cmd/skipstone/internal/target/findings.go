package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/segment"
)

// This file is what the kinds share, to turn their findings into reports.

func segmentOf(name string, s segment.Summary) report.Segment {
	return report.Segment{File: name, Keys: s.Keys, Tombstones: s.Tombstones, Bytes: s.SizeBytes, Smallest: s.Smallest, Largest: s.Largest}
}

// filterOf describes the filter of so many keys. The problem is why it, or a
// better placed copy of it, is not in use.
func filterOf(info bloomblock.Info, keys uint64, problem error) report.Filter {
	f := report.Filter{
		Kind: info.Kind.String(), Keys: info.Keys, Bytes: info.Bytes, BitsPerKey: report.Ratio(info.Bits, keys),
		Hashes: info.Hashes, Occupancy: info.Occupancy, Predicted: info.Rate, Health: report.HealthOK,
	}
	if problem != nil {
		f.Health, f.Problem = report.HealthFallback, problem.Error()
	}
	if info.Kind == 0 {
		f.Kind, f.Predicted, f.Health = report.NoKind, 1, report.HealthDamaged
		if errors.Is(problem, fault.ErrNewerVersion) {
			f.Health = report.HealthUnknown
		}
	}
	return f
}

// surveyFiles completes an inspection whose Segments are described. Of each
// file, the caller need not give the range or the rate.
func surveyFiles(ctx context.Context, in *report.Inspection, files []survey.File, e survey.Experiment) (*report.Inspection, error) {
	for i, s := range in.Segments {
		files[i].Range, files[i].Rate = s.Range(), s.Filter.Predicted
	}
	cost, err := survey.Inspect(ctx, files, e)
	if err != nil {
		return nil, err
	}
	return withCost(in, cost), nil
}

// withCost adds the cost of a miss, and the totals of the Segments.
func withCost(in *report.Inspection, cost survey.Cost) *report.Inspection {
	in.MaxOverlap, in.WastedReads = cost.MaxOverlap, cost.WastedReads
	if cost.AbsentKeys+cost.PresentKeys > 0 {
		in.Measured = &report.Measured{AbsentKeys: cost.AbsentKeys, PresentKeys: cost.PresentKeys, WastedReads: cost.MeasuredWastedReads}
	}
	for i, file := range cost.Files {
		s := &in.Segments[i]
		s.MissShare = file.MissShare
		if n := cost.AbsentKeys; n > 0 {
			low, high := survey.Wilson(file.FalsePositives, n)
			s.Filter.Measured, s.Filter.Samples, s.Filter.Interval = new(report.Ratio(file.FalsePositives, n)), n, &[2]float64{low, high}
		}
		in.Keys += s.Keys
		in.Tombstones += s.Tombstones
		in.Bytes += s.Bytes
		in.FilterBytes += s.Filter.Bytes
		in.Overlap += s.MissShare
	}
	return in
}

// noteProblems says what is wrong with the first unhealthy filter, and how to
// learn the rest.
func noteProblems(in *report.Inspection, place report.Place) {
	var first string
	count := 0
	for _, s := range in.Segments {
		if s.Filter.Problem != "" {
			first, count = cmp.Or(first, s.Filter.Problem), count+1
		}
	}
	if count > 0 {
		text := fmt.Sprintf("Not healthy: %s. The first cause is %s. This lists every fault:", render.Counted(count, "filter"), first)
		in.Notes = append(in.Notes, render.Note{Text: text, Command: place.Command("verify"), Warning: true})
	}
}

// fileFaults offers a part's repair only if the file's records are sound.
func fileFaults(found []segment.Fault, repairs map[segment.Part]string) report.Faults {
	lost := slices.ContainsFunc(found, func(f segment.Fault) bool { return repairs[f.Part] == "" })
	faults := report.Faults{}
	for _, f := range found {
		repair := report.RepairRestore
		if !lost {
			repair = repairs[f.Part]
		}
		faults = append(faults, report.NewFault(f.File, f.Err, repair))
	}
	return faults
}

// conclude ends a verification that err may have cut short.
func conclude(v report.Verification, err error) (*report.Verification, error) {
	if err != nil && len(v.Faults) == 0 {
		return nil, err
	}
	v.OK = len(v.Faults) == 0
	return &v, err
}
