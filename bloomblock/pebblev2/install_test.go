package pebblev2_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
)

func TestPolicy(t *testing.T) {
	pebbletest.Policy[pebble.FilterType, pebble.FilterWriter](t, pebblev2.NewPolicy)
}

type customPolicy struct{ bloom.FilterPolicy }

func (customPolicy) Name() string { return "custom" }

func TestInstallKeepsEarlierPoliciesReadable(t *testing.T) {
	shared := map[string]pebble.FilterPolicy{"listed": customPolicy{}}
	opts := &pebble.Options{Filters: shared}
	opts.Levels[0].FilterPolicy, opts.Levels[3].FilterPolicy = pebble.NoFilterPolicy, customPolicy{}
	if err := pebblev2.Install(opts, bloomblock.Options{}); err != nil {
		t.Fatal(err)
	}
	pebbletest.CheckReadable(t, opts.Filters, "listed", "custom")
	if len(shared) != 1 {
		t.Error("the caller's map was changed")
	}
}

func TestInstallRefusesBadOptionsAndChangesNothing(t *testing.T) {
	var opts pebble.Options
	err := pebblev2.Install(&opts, bloomblock.Options{}, bloomblock.Options{FalsePositiveRate: 2})
	if !errors.Is(err, bloomblock.ErrInvalid) || opts.Filters != nil || opts.Levels[0].FilterPolicy != nil {
		t.Errorf("got %v, with filters %v", err, opts.Filters)
	}
	if err := pebblev2.Install(nil, bloomblock.Options{}); !errors.Is(err, bloomblock.ErrInvalid) {
		t.Errorf("nil options: got %v, want ErrInvalid", err)
	}
}

func TestLeaveUnfilteredChangesOneLevel(t *testing.T) {
	for _, level := range []int{0, 3, 6} {
		opts := &pebble.Options{}
		if err := errors.Join(pebblev2.Install(opts, bloomblock.Options{}), pebblev2.LeaveUnfiltered(opts, level)); err != nil {
			t.Fatal(err)
		}
		opts.EnsureDefaults()
		for i := range 7 {
			if filtered := opts.Levels[i].FilterPolicy != pebble.NoFilterPolicy; filtered == (i == level) {
				t.Errorf("without a filter in L%d, L%d has one: %v", level, i, filtered)
			}
		}
		pebbletest.CheckReadable(t, opts.Filters)
	}
	for _, err := range []error{
		pebblev2.LeaveUnfiltered(nil, 6),
		pebblev2.LeaveUnfiltered(&pebble.Options{}, 7),
		pebblev2.LeaveUnfiltered(&pebble.Options{}, -1),
	} {
		if !errors.Is(err, bloomblock.ErrInvalid) {
			t.Errorf("got %v, want ErrInvalid", err)
		}
	}
}
