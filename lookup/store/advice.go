package store

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
)

const (
	// Above tolerableWaste reads per miss, a rebuild to advisedWaste or less is advised.
	tolerableWaste = 0.1
	advisedWaste   = 0.01
)

// Advice is a Rebuild that a store would gain by: one that repairs a filter, or
// that takes a miss from more than 0.1 wasted reads down to 0.01 or less.
type Advice struct {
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
	v := s.view.Load()
	allRouted := len(v.manifest.Unrouted()) == 0 && s.routes.Stats(v.routers).Failed == 0
	if allRouted && routed.Waste(v.manifest.Filters) < tolerableWaste/2 {
		return nil, nil
	}
	in, err := s.Inspect(ctx, InspectOptions{})
	if err != nil || in.WastedReads <= tolerableWaste {
		return nil, err
	}
	return in.Advice, nil
}

func (in *Inspection) advise() *Advice {
	var repair *Advice
	var wastedAfterRepair float64
	for i := range in.Segments {
		d := &in.Segments[i]
		if !d.Routed && errors.Is(d.FilterErr, ErrDamaged) {
			repair = &Advice{WastedReads: in.WastedReads, Rebuild: RebuildOptions{DamagedOnly: true}}
		} else {
			wastedAfterRepair += d.MissShare * d.Rate
		}
	}
	if wastedAfterRepair <= tolerableWaste {
		return repair
	}

	var opts RebuildOptions
	if in.Routing.MaxWastedReads > advisedWaste {
		opts.Budget.WastedReads = advisedWaste
	}
	plan, err := in.Plan(opts)
	if err != nil {
		return repair
	}
	return &Advice{WastedReads: in.WastedReads, Rebuild: opts, FilterBytes: plan.FilterBytes}
}
