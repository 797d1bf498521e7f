package target

import (
	"errors"
	"fmt"
	"math"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

func tableFilter(filter *lsm.Filter, keys uint64, problem error, probes int) report.Filter {
	f := report.Filter{Kind: report.NoKind, Keys: keys, Bytes: uint64(filter.SizeBytes), BitsPerKey: 8 * report.Ratio(filter.SizeBytes, keys), Predicted: 1}
	switch {
	case errors.Is(problem, fault.ErrDamaged):
		f.Health, f.Problem = report.HealthDamaged, problem.Error()
	case problem != nil:
		f.Health, f.Problem = report.HealthUnknown, problem.Error()
	case filter.Policy == "":
		f.Health = report.HealthMissing
	case filter.Kind == "":
		f.Health, f.Problem = report.HealthUnknown, fmt.Sprintf("the filter policy %q is neither built into an engine nor ours", filter.Policy)
	default:
		f.Health, f.Hashes, f.Occupancy = report.HealthOK, filter.Hashes, filter.Occupancy
		if f.Kind, f.Predicted = filter.Kind, filter.Rate(probes); filter.Ours == nil {
			f.Keys = distinctKeys(filter, keys)
			f.BitsPerKey = 8 * report.Ratio(f.Bytes, f.Keys)
		}
	}
	return f
}

// distinctKeys allows for a table whose entries are many versions of fewer
// keys, by how full its Bloom filter is.
func distinctKeys(filter *lsm.Filter, entries uint64) uint64 {
	estimate := -8 * float64(filter.SizeBytes) / float64(filter.Hashes) * math.Log1p(-filter.Occupancy)
	if estimate >= 1 && estimate < 0.8*float64(entries) {
		return uint64(estimate)
	}
	return entries
}
