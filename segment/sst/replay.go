package sst

import (
	"context"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/replay"
)

// ReplayOptions give Replay its Keys or a number of Lookups to make, a column
// Family, and a TableFilter to try besides the usual ones.
type ReplayOptions = replay.Options

// ReplayReport is what Replay found: one of its Runs for each choice of filters,
// and a Verdict in one sentence.
type ReplayReport = replay.Report

// ReplayCost is the FilterBytes, FilterSkips and TableReads of a run, or of one level in it.
type ReplayCost = replay.Cost

// Replay counts what lookups cost the Get of the database in dir, and what they
// would cost under other filters. It reads every table of one column family once,
// and builds the other filters from that table's keys.
func Replay(ctx context.Context, dir string, opts ReplayOptions) (*ReplayReport, error) {
	db, err := lsm.OpenDatabase(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return replay.Database(ctx, db, opts)
}
