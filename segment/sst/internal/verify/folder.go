package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// This file has the checks that an engine makes at open, outside its tables and blob files.

// newestPebbleFormat is the highest format major version whose files this build knows.
const newestPebbleFormat = 28

func checkFolder(ctx context.Context, d *lsm.Database, r *Report) {
	switch err := d.ManifestErr; {
	case errors.Is(err, fault.ErrDamaged):
		r.addFault(err)
	case errors.Is(err, errors.ErrUnsupported):
		r.omit(d.Path, "the manifest against the files: "+reasonOf(d.Path, err))
	case d.Unfinished:
		r.omit(d.Path, "an unfinished edit at its end, which the engine drops")
	}
	if d.ManifestErr != nil {
		return
	}

	for _, family := range d.Families {
		r.addFault(checkLevels(d.Path, family))
	}
	switch d.Engine {
	case lsm.Pebble:
		checkPebbleFolder(d, r)
	case lsm.RocksDB:
		checkRocksDBLogs(ctx, d, r)
	}
}

// addFault takes nil, or an error from fault.Damaged.
func (r *Report) addFault(err error) {
	if damage, ok := errors.AsType[*fault.Error](err); ok {
		r.Faults = append(r.Faults, segment.Fault{Part: segment.PartSummary, File: damage.File, Err: err})
	}
}

func (r *Report) omit(file, reason string) {
	r.NotChecked = append(r.NotChecked, lsm.Omission{File: file, Reason: reason})
}

// checkLevels finds two tables that overlap in a level below L0, where a lookup tries only one.
func checkLevels(manifestPath string, family lsm.Family) error {
	order := family.Comparer
	if !order.Known {
		return nil // as each table's check says
	}
	tables := slices.DeleteFunc(slices.Clone(family.Tables), func(p *lsm.Placement) bool { return p.Level == 0 || !p.HasPoints() })
	slices.SortFunc(tables, func(a, b *lsm.Placement) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), order.Compare(a.Smallest, b.Smallest), order.Compare(a.Largest, b.Largest))
	})

	for i := 1; i < len(tables); i++ {
		a, b := tables[i-1], tables[i]
		// The versions of one key may be split between two tables.
		if a.Level == b.Level && order.Compare(a.Largest, b.Smallest) > 0 {
			return fault.Damaged(manifestPath, fault.NoOffset, "%s and %s overlap in L%d",
				filepath.Base(a.File.Path), filepath.Base(b.File.Path), a.Level)
		}
	}
	return nil
}

func checkPebbleFolder(d *lsm.Database, r *Report) {
	switch {
	case d.Marked && d.PebbleFormat == 0:
		r.addFault(fault.Damaged(d.Dir, fault.NoOffset, "the database has lost its file marker.format-version"))
	case d.PebbleFormat > newestPebbleFormat:
		r.omit(d.Dir, fmt.Sprintf("whatever Pebble's format major version %d adds; this build knows up to %d",
			d.PebbleFormat, newestPebbleFormat))
	}

	// Unlike RocksDB, Pebble reads its last options when it opens.
	options := d.Options
	if options.BadLine != 0 {
		r.addFault(fault.Damaged(options.Path, fault.NoOffset, "line %d is malformed", options.BadLine))
	}
	comparer := options.Get("comparer")
	if comparer != "" && len(d.Families) > 0 && comparer != d.Families[0].Comparer.Name {
		r.addFault(fault.Damaged(options.Path, fault.NoOffset, "it has the comparer %.64q, and the manifest has %.64q",
			comparer, d.Families[0].Comparer.Name))
	}
}

// checkRocksDBLogs finds the write-ahead logs that RocksDB knows of, and that are lost or cut short.
func checkRocksDBLogs(ctx context.Context, d *lsm.Database, r *Report) {
	if len(d.LogDirs()) > 0 {
		return // which LogOmissions lists
	}
	lost := lostLogs(d)
	if len(lost) == 0 {
		return
	}

	// A running database deletes the logs that it is done with, so a loss must show twice.
	again, err := lsm.ReadDatabase(ctx, d.Dir)
	if err != nil || again.ManifestErr != nil {
		r.omit(d.Dir, "its write-ahead logs, since the manifest could not be read a second time")
		return
	}
	stillLost := lostLogs(again)
	for _, path := range slices.Sorted(maps.Keys(lost)) {
		r.addFault(stillLost[path])
	}
}

// lostLogs returns the faults by the log's path. RocksDB has two ways to track
// logs: in the manifest, and by naming in each log the one before it.
func lostLogs(d *lsm.Database) map[string]error {
	lost := map[string]error{}
	require := func(number uint64, leastBytes int64, witness string) {
		path := filepath.Join(d.Dir, fmt.Sprintf("%06d.log", number))
		stat, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			lost[path] = fault.Damaged(path, fault.NoOffset, "%s lists this write-ahead log, but the file does not exist", witness)
		case err == nil && stat.Size() < leastBytes:
			lost[path] = fault.Damaged(path, fault.NoOffset, "the write-ahead log has %d bytes, and %d were synced", stat.Size(), leastBytes)
		}
	}

	if d.Options.Get("track_and_verify_wals") == "true" {
		if !d.HasLogs() {
			lost[d.Dir] = fault.Damaged(d.Dir, fault.NoOffset, "the database tracks its write-ahead logs, and has none")
		}
		for _, l := range d.NeededLogs() {
			if l.Predecessor != 0 && l.Predecessor >= d.FirstLog {
				require(l.Predecessor, 0, filepath.Base(l.Path))
			}
		}
	}
	if d.Options.Get("track_and_verify_wals_in_manifest") != "false" {
		for _, l := range d.TrackedLogs {
			require(l.Number, l.SyncedBytes, "the manifest")
		}
	}
	return lost
}
