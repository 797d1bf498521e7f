package store

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

const (
	// Above tolerableWaste reads per miss, a rebuild to advisedWaste is advised.
	tolerableWaste = 0.1
	advisedWaste   = 0.01
)

// Advice is a Rebuild that a store would gain by: one that repairs a filter, or
// that takes a miss from more than 0.1 wasted reads down to 0.01.
type Advice struct {
	_ [0]func()

	// WastedReads is what a miss is expected to waste now.
	WastedReads float64
	Rebuild     RebuildOptions
	// FilterBytes is the most that the filters would take afterwards. It is
	// zero for a repair.
	FilterBytes uint64
}

// Advise returns what [Store.Inspect] would advise about wasted reads, or nil.
// It suits a check after each commit: while the manifest shows the filters to
// be ample, it reads nothing.
func (s *Store) Advise(ctx context.Context) (*Advice, error) {
	if s.log.Closed() {
		return nil, manifest.ErrClosed
	}
	if v := s.view.Load(); len(v.lacking) == 0 && !v.routers.Failed() && roughWaste(v.manifest) < tolerableWaste/2 {
		return nil, nil
	}
	in, err := s.Inspect(ctx, InspectOptions{})
	if err != nil || in.WastedReads <= tolerableWaste {
		return nil, err
	}
	return in.Advice, nil
}

// roughWaste guesses each packed filter's rate from its size and from the settings,
// and takes the worse.
func roughWaste(m *manifest.Manifest) float64 {
	packed := unrouted(m, new(manifest.Edit))
	ranges := make([]survey.Range, len(packed))
	for i, s := range packed {
		ranges[i] = rangeOf(s.Summary)
	}
	return routed.Waste(m.Filters) + survey.Peak(ranges, func(i int) float64 {
		e := packed[i]
		asSet := m.Settings.OptionsFor(e.Summary.Keys)
		asSized := bloomblock.Options{Kind: asSet.Filter.Kind, BitsPerKey: maxBitsPerKey, MaxBytes: filterBlockBytes(e)}
		entries := mostEntries(e.Summary.Keys, asSet.PrefixRule)
		set, setErr := bloomblock.Estimate(entries, asSet.Filter)
		sized, sizedErr := bloomblock.Estimate(entries, asSized)
		if setErr != nil || sizedErr != nil {
			return 1
		}
		return max(set.Rate, sized.Rate)
	})
}

func filterBlockBytes(e *manifest.Segment) uint64 {
	return uint64(max(e.Filter.SizeBytes-int64(table.EnvelopeBytes), 1))
}

func (in *Inspection) upgradePays() bool {
	const slowToLoadBytes = 16 << 20
	return in.FormatVersion == 1 && !in.settings.HasFilterOptions() &&
		(in.WastedReads > 2*routed.DefaultWastedReads || in.FilterBytes > slowToLoadBytes)
}

func (in *Inspection) advise() *Advice {
	var repair *Advice
	var wastedAnyway float64
	for i := range in.Segments {
		d := &in.Segments[i]
		rate := d.Rate
		if !d.Routed && errors.Is(d.FilterErr, ErrDamaged) {
			repair = &Advice{WastedReads: in.WastedReads, Rebuild: RebuildOptions{DamagedOnly: true}}
			repaired, _ := bloomblock.Estimate(d.entries(), in.settings.OptionsFor(d.Summary.Keys).Filter)
			if rate = repaired.Rate; in.settings.Routed {
				rate = 0
			}
		}
		wastedAnyway += d.MissShare * rate
	}
	if wastedAnyway <= tolerableWaste {
		return repair
	}
	// The store's own kind may not reach so low a rate.
	for _, kind := range []bloomblock.Kind{0, bloomblock.Bloom} {
		opts := RebuildOptions{Filter: bloomblock.Options{Kind: kind}, Budget: bloomblock.Budget{WastedReads: advisedWaste}}
		if plan, err := in.Plan(opts); err == nil {
			return &Advice{WastedReads: in.WastedReads, Rebuild: opts, FilterBytes: plan.FilterBytes}
		}
	}
	return repair
}
