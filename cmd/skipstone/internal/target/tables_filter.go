package target

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst"
)

const pebbleBloomKind = "pebble-bloom"

func tableFilter(filter *sst.Filter, keys uint64, problem error, probes int) report.Filter {
	info := filter.Info()
	f := report.Filter{Kind: report.NoKind, Keys: keys, Bytes: uint64(info.SizeBytes), BitsPerKey: 8 * report.Ratio(info.SizeBytes, keys), Predicted: 1}
	switch {
	case errors.Is(problem, fault.ErrDamaged):
		f.Health, f.Problem = report.HealthDamaged, problem.Error()
	case problem != nil:
		f.Health, f.Problem = report.HealthUnknown, problem.Error()
	case info.Policy == "":
		f.Health = report.HealthMissing
	case !info.Known:
		f.Health, f.Problem = report.HealthUnknown, fmt.Sprintf("the filter policy %q is neither Pebble's nor ours", info.Policy)
	default:
		f.Health, f.Hashes, f.Occupancy = report.HealthOK, info.Hashes, info.Occupancy
		if f.Kind, f.Predicted = info.Kind.String(), info.Rate; info.Kind == 0 {
			f.Kind, f.Predicted = pebbleBloomKind, probeRate(filter, probes)
			f.Keys = distinctKeys(info, keys)
			f.BitsPerKey = 8 * report.Ratio(f.Bytes, f.Keys)
		}
	}
	return f
}

// distinctKeys allows for a table whose entries are many versions of fewer
// keys, by how full its Bloom filter is.
func distinctKeys(info sst.FilterInfo, entries uint64) uint64 {
	estimate := -8 * float64(info.SizeBytes) / float64(info.Hashes) * math.Log1p(-info.Occupancy)
	if estimate >= 1 && estimate < 0.8*float64(entries) {
		return uint64(estimate)
	}
	return entries
}

// probeRate finds the real rate of Pebble's filter, which the textbook formula
// puts far too low. No table holds a key of 128 fresh random bits.
func probeRate(filter *sst.Filter, probes int) float64 {
	random := rand.NewPCG(0x736b697073746f6e, 0x70726f6265)
	key := make([]byte, 0, 16)
	hits := 0
	for range probes {
		key = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(key[:0], random.Uint64()), random.Uint64())
		if filter.MayContain(key) {
			hits++
		}
	}
	// Seeing none shows only that the rate is small.
	return max(float64(hits), 0.5) / float64(probes)
}
