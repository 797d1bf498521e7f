package pebblev1_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
)

func TestPolicy(t *testing.T) {
	pebbletest.Policy[pebble.FilterType, pebble.FilterWriter](t, pebblev1.NewPolicy)
}

type renamed struct{ bloom.FilterPolicy }

func (renamed) Name() string { return "renamed" }

func TestInstallChangesOnlyTheFilters(t *testing.T) {
	for _, levels := range [][]pebble.LevelOptions{
		nil,
		{{BlockSize: 1 << 15}},
		{{TargetFileSize: 1000}, {TargetFileSize: 5000, Compression: pebble.NoCompression}},
		make([]pebble.LevelOptions, 7),
	} {
		opts := &pebble.Options{Levels: levels}
		if err := pebblev1.Install(opts, bloomblock.Options{}, make([]bloomblock.Options, 3)...); err != nil {
			t.Fatal(err)
		}
		opts.EnsureDefaults()
		plain := (&pebble.Options{Levels: levels}).EnsureDefaults()
		for i := range 7 {
			got := opts.Level(i)
			if got.FilterPolicy == nil {
				t.Errorf("L%d has no filter", i)
			}
			got.FilterPolicy = nil
			if got != plain.Level(i) {
				t.Errorf("L%d is %+v, and was %+v", i, got, plain.Level(i))
			}
		}
	}
}

func TestInstallKeepsEarlierPoliciesReadable(t *testing.T) {
	opts := &pebble.Options{
		Levels:  []pebble.LevelOptions{{}, {FilterPolicy: renamed{}}},
		Filters: map[string]pebble.FilterPolicy{"listed": renamed{}},
	}
	if err := pebblev1.Install(opts, bloomblock.Options{BitsPerKey: -1}); !errors.Is(err, bloomblock.ErrInvalid) || len(opts.Filters) != 1 {
		t.Errorf("bad options: got %v, with filters %v", err, opts.Filters)
	}
	if err := pebblev1.Install(opts, bloomblock.Options{}); err != nil {
		t.Fatal(err)
	}
	pebbletest.CheckReadable(t, opts.Filters, "listed", "renamed")
}

// Whether zstd works depends on the build, so the right verdict is taken from
// a real database in the same binary.
func TestInstallRefusesZstdExactlyWhenPebbleCannotReadIt(t *testing.T) {
	zstdOptions := func() *pebble.Options {
		return &pebble.Options{
			FS:     vfs.NewMem(),
			Logger: quietLogger{pebble.DefaultLogger},
			Levels: []pebble.LevelOptions{{Compression: pebble.ZstdCompression}},
		}
	}
	db, err := pebble.Open("db", zstdOptions())
	if err != nil {
		t.Fatal(err)
	}
	key := []byte("key")
	if err := errors.Join(db.Set(key, bytes.Repeat(key, 1000), pebble.NoSync), db.Flush()); err != nil {
		t.Fatal(err)
	}
	_, readable, readErr := reader{db}.Get(key)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	t.Logf("reading a zstd table gives the error %v", readErr)

	opts := zstdOptions()
	err = pebblev1.Install(opts, bloomblock.Options{})
	if installed := opts.Levels[0].FilterPolicy != nil; installed != readable || errors.Is(err, pebblev1.ErrZstd) == readable {
		t.Errorf("zstd tables readable: %v; filter installed: %v, with error %v", readable, installed, err)
	}
}

func TestLeaveUnfilteredChangesOneLevel(t *testing.T) {
	for _, level := range []int{0, 3, 6} {
		opts := &pebble.Options{}
		if err := errors.Join(pebblev1.Install(opts, bloomblock.Options{}), pebblev1.LeaveUnfiltered(opts, level)); err != nil {
			t.Fatal(err)
		}
		opts.EnsureDefaults()
		for i := range 7 {
			if filtered := opts.Level(i).FilterPolicy != nil; filtered == (i == level) {
				t.Errorf("without a filter in L%d, L%d has one: %v", level, i, filtered)
			}
		}
		pebbletest.CheckReadable(t, opts.Filters)
	}
	for _, err := range []error{
		pebblev1.LeaveUnfiltered(nil, 6),
		pebblev1.LeaveUnfiltered(&pebble.Options{}, 7),
		pebblev1.LeaveUnfiltered(&pebble.Options{}, -1),
	} {
		if !errors.Is(err, bloomblock.ErrInvalid) {
			t.Errorf("got %v, want ErrInvalid", err)
		}
	}
}
