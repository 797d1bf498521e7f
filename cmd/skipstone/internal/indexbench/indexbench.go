// Package indexbench measures an index of files for bench and inspect: it chooses
// keys, and gives searches with the index and without it to package rig to time.
package indexbench

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// runTime ends a run that looks keys up one at a time, unless it has a number to make.
const runTime = 3 * time.Second

// Options say what to look up.
type Options struct {
	// Keys are the user's own. Without them, MissRatio of the keys are made to be
	// absent, and the others are sampled from the files.
	Keys      [][]byte
	MissRatio float64
	// Lookups, if set, is how many each run makes, however long that takes.
	Lookups int
	// Progress is told how many runs are done.
	Progress func(done, total int64)
}

// run is one way to search.
type run struct {
	name      string
	noFilters bool
	oneBatch  bool
}

var runs = []run{
	{name: "index"},
	{name: "no index", noFilters: true},
	{name: "index, one batch", oneBatch: true},
	{name: "no index, one batch", noFilters: true, oneBatch: true},
}

// Run makes the same lookups with the index and without it, one at a time and all
// at once. It fails if any answer differs from a scan's.
func Run(ctx context.Context, x *files.Index, opts Options) (*report.IndexBench, error) {
	view, err := x.View(ctx, files.ViewOptions{})
	if err != nil {
		return nil, err
	}
	keys, err := chooseKeys(ctx, x, view, opts)
	if err != nil {
		return nil, err
	}

	// This scan also leaves the files as warm as they can be for every run.
	scan := session{view: view, noFilters: true}
	answers, err := scan.appendAnswers(ctx, nil, keys)
	if err != nil {
		return nil, err
	}
	t := trial{view: view, keys: keys, answers: answers}
	if opts.Lookups == 0 {
		t.conditions.Limit = runTime
	}

	result := &report.IndexBench{Files: len(view.Files()), Uncovered: len(view.Uncovered())}
	for i, r := range runs {
		opts.Progress(int64(i), int64(len(runs)))
		measured, err := t.measure(ctx, r)
		if err != nil {
			return nil, err
		}
		result.Runs = append(result.Runs, measured)
	}
	return result, nil
}

// answerBytes is the size of a key's answer, which is a digest of its rows.
const answerBytes = 8

// trial is what all runs share.
type trial struct {
	view       *files.View
	keys       [][]byte
	answers    []byte // of a scan, for each key in turn
	conditions rig.Conditions
}

func (t trial) measure(ctx context.Context, r run) (report.IndexRun, error) {
	// The rig may make several passes. Each does the same work, so the last one's counts stand for all.
	var last *session
	engine := rig.Engine{Name: r.name, Open: func(context.Context, *rig.Meter) (rig.Session, error) {
		last = &session{view: t.view, noFilters: r.noFilters}
		if r.oneBatch {
			last.batch = t.keys
		}
		return last, nil
	}}

	lookups := t.lookups(r)
	timed, err := rig.Measure(ctx, engine, lookups, t.conditions)
	if err != nil {
		return report.IndexRun{}, fmt.Errorf("comparing with a scan of the files: %w", err)
	}

	keysPerLookup := float64(len(t.keys) / len(lookups))
	return report.IndexRun{
		Name:        r.name,
		Lookups:     last.counts.Lookups,
		Found:       last.counts.Found,
		FilesOpened: last.counts.FilesOpened,
		BytesRead:   last.counts.BytesRead,
		NsPerLookup: timed.MeanNs / keysPerLookup,
		P50:         float64(timed.P50) / keysPerLookup,
		P99:         float64(timed.P99) / keysPerLookup,
	}, nil
}

// lookups returns a run's work for the rig, to which a whole batch is one lookup.
// Every lookup has an answer, that of an absent key included.
func (t trial) lookups(r run) []rig.Lookup {
	if r.oneBatch {
		return []rig.Lookup{rig.NewLookup([]byte("all at once"), t.answers, true)}
	}
	lookups := make([]rig.Lookup, len(t.keys))
	for i, key := range t.keys {
		lookups[i] = rig.NewLookup(key, t.answers[i*answerBytes:][:answerBytes], true)
	}
	return lookups
}

// session is a view as a rig.Session.
type session struct {
	view      *files.View
	noFilters bool
	batch     [][]byte // if set, what every lookup searches for
	counts    files.Counts
}

func (s *session) AppendGet(ctx context.Context, dst, key []byte) ([]byte, bool, error) {
	keys := s.batch
	if keys == nil {
		keys = [][]byte{key}
	}
	dst, err := s.appendAnswers(ctx, dst, keys)
	return dst, true, err
}

func (s *session) appendAnswers(ctx context.Context, dst []byte, keys [][]byte) ([]byte, error) {
	digests := make([]uint64, len(keys))
	info, err := s.view.Find(ctx, keys, files.FindOptions{NoFilters: s.noFilters}, func(m files.Match) error {
		row := xxhash.Sum64String(m.File) ^ xxhash.Sum64(m.Row)
		digests[m.Position] = 31*digests[m.Position] + row
		return nil
	})
	s.counts.Add(info.Counts)

	for _, digest := range digests {
		dst = binary.LittleEndian.AppendUint64(dst, digest)
	}
	return dst, err
}

func (*session) Filters() rig.Filters { return rig.Filters{} }

func (*session) Close() error { return nil }
