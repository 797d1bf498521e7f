package target

import (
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

// filterOf describes the own filter of a file with so many keys. An info with
// no kind means that the filter is unusable, and the problem says why. With a
// kind, a problem says why the filter has to stand in for a routing filter.
func filterOf(info bloomblock.Info, keys uint64, problem error) report.Filter {
	f := report.Filter{
		Kind:       info.Kind.String(),
		Keys:       info.Keys,
		Bytes:      info.Bytes,
		BitsPerKey: report.Ratio(info.Bits, keys),
		Hashes:     info.Hashes,
		Occupancy:  info.Occupancy,
		Predicted:  info.Rate,
	}
	if problem != nil {
		f.Problem = problem.Error()
	}

	usable := info.Kind != 0
	if !usable {
		f.Kind = report.NoKind
		f.Predicted = 1
	}
	switch {
	case usable && problem == nil:
		f.Health = report.HealthOK
	case usable:
		f.Health = report.HealthFallback
	case errors.Is(problem, fault.ErrNewerVersion):
		f.Health = report.HealthUnknown
	default:
		f.Health = report.HealthDamaged
	}
	return f
}

// surveyFiles completes an inspection whose Segments are described. Of each
// file, the caller need not give the range or the rate.
func surveyFiles(ctx context.Context, in *report.Inspection, files []survey.File, e survey.Experiment) (*report.Inspection, error) {
	for i, s := range in.Segments {
		files[i].Range = s.Range()
		files[i].Rate = s.Filter.Predicted
	}
	cost, err := survey.Inspect(ctx, files, e)
	if err != nil {
		return nil, err
	}
	addCost(in, cost)
	return in, nil
}

// addCost gives an inspection the cost of a miss, and the totals of its Segments.
func addCost(in *report.Inspection, cost survey.Cost) {
	in.MaxOverlap = cost.MaxOverlap
	in.WastedReads = cost.WastedReads
	if cost.AbsentKeys+cost.PresentKeys > 0 {
		in.Measured = &report.Measured{AbsentKeys: cost.AbsentKeys, PresentKeys: cost.PresentKeys, WastedReads: cost.MeasuredWastedReads}
	}

	for i, file := range cost.Files {
		s := &in.Segments[i]
		s.MissShare = file.MissShare
		if cost.AbsentKeys > 0 {
			low, high := survey.Wilson(file.FalsePositives, cost.AbsentKeys)
			s.Filter.Measured = new(report.Ratio(file.FalsePositives, cost.AbsentKeys))
			s.Filter.Samples = cost.AbsentKeys
			s.Filter.Interval = &[2]float64{low, high}
		}

		in.Keys += s.Keys
		in.Tombstones += s.Tombstones
		in.Bytes += s.Bytes
		in.FilterBytes += s.Filter.Bytes
		in.Overlap += s.MissShare
	}
}

// noteProblems says what is wrong with the first unhealthy filter, and how to
// learn the rest.
func noteProblems(in *report.Inspection, place report.Place) {
	var problems []string
	for _, s := range in.Segments {
		if s.Filter.Problem != "" {
			problems = append(problems, s.Filter.Problem)
		}
	}
	if len(problems) == 0 {
		return
	}
	unhealthy := render.Counted(len(problems), "filter")
	text := fmt.Sprintf("Not healthy: %s. The first cause is %s. This lists every fault:", unhealthy, problems[0])
	in.Notes = append(in.Notes, render.Note{Text: text, Command: place.Command("verify"), Warning: true})
}

// fileFaults describes the faults of one file. The repairs are for the parts that
// can be made again from its records; a fault in any other part calls for a restore.
func fileFaults(found []segment.Fault, repairs map[segment.Part]string) report.Faults {
	needsRestore := slices.ContainsFunc(found, func(f segment.Fault) bool { return repairs[f.Part] == "" })
	faults := report.Faults{}
	for _, f := range found {
		repair := repairs[f.Part]
		if needsRestore {
			repair = report.RepairRestore
		}
		faults = append(faults, report.NewFault(f.File, f.Err, repair))
	}
	return faults
}

// conclude ends a verification that err may have cut short. It is then worth
// reporting only if it has found faults.
func conclude(v report.Verification, err error) (*report.Verification, error) {
	if err != nil && len(v.Faults) == 0 {
		return nil, err
	}
	v.OK = len(v.Faults) == 0
	return &v, err
}
