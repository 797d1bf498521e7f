package target

import (
	"errors"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func TestHealth(t *testing.T) {
	usable := bloomblock.Info{Kind: bloomblock.Bloom, Rate: 0.01}
	for _, c := range []struct {
		info    bloomblock.Info
		problem error
		health  string
		rate    float64
	}{
		{usable, nil, report.HealthOK, 0.01},
		{usable, fault.ErrDamaged, report.HealthFallback, 0.01},
		{bloomblock.Info{}, fault.ErrDamaged, report.HealthDamaged, 1},
		{bloomblock.Info{}, fault.ErrNewerVersion, report.HealthUnknown, 1},
	} {
		if got := filterOf(c.info, 10, c.problem); got.Health != c.health || got.Predicted != c.rate {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAFilterIsRepairedOnlyFromSoundRecords(t *testing.T) {
	inFilter := segment.Fault{File: "a", Part: segment.PartFilter, Err: fault.ErrDamaged}
	inData := segment.Fault{File: "a", Part: segment.PartData, Err: fault.ErrDamaged}
	if got := fileFaults([]segment.Fault{inFilter}, segmentRepairs); got[0].Repair != segmentRepairs[segment.PartFilter] {
		t.Errorf("got %v", got)
	}
	if got := fileFaults([]segment.Fault{inFilter, inData}, segmentRepairs); got[0].Repair != report.RepairRestore {
		t.Errorf("beside damaged records, got %v", got)
	}
}

func TestAVerificationThatWasCutShortIsNeverOK(t *testing.T) {
	if v, err := conclude(report.Verification{}, fault.ErrIO); v != nil || !errors.Is(err, fault.ErrIO) {
		t.Errorf("without faults, got %+v, %v", v, err)
	}
	if v, err := conclude(report.Verification{Faults: report.Faults{{}}}, fault.ErrIO); v.OK || !errors.Is(err, fault.ErrIO) {
		t.Errorf("with a fault, got %+v, %v", v, err)
	}
}

func TestTheHintIsARepairThenRoutingThenABudget(t *testing.T) {
	repair := &store.Advice{Rebuild: store.RebuildOptions{DamagedOnly: true}}
	tighten := &store.Advice{Rebuild: store.RebuildOptions{Budget: bloomblock.Budget{WastedReads: 0.01}}}
	for _, c := range []struct {
		format int
		routed bool
		advice *store.Advice
		want   string
	}{
		{store.CurrentFormat, true, nil, ""},
		{1, true, nil, ""},
		{1, false, repair, "skipstone rebuild s --damaged-only"},
		{1, false, tighten, "skipstone upgrade s"},
		{store.CurrentFormat, false, nil, "skipstone upgrade s"},
		{store.CurrentFormat, true, tighten, "skipstone rebuild s --wasted-reads 0.01"},
	} {
		found := &store.Inspection{
			FormatVersion: c.format,
			Routing:       &store.RoutingInspection{},
			Segments:      []store.SegmentInspection{{Routed: c.routed}},
			Advice:        c.advice,
		}
		if got := describeStore(report.Place{Path: "s"}, found).Hint; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
