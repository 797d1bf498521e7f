package sst

import (
	"context"
	"os"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/internal/inspect"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// InspectOptions ask Inspect to Measure the filters with so many absent keys, or with given Keys.
type InspectOptions = inspect.Options

// Inspection is what Inspect found: the Tables, the WastedReads of a miss, and
// the Alternatives to today's filters that the engine can adopt.
type Inspection = inspect.Inspection

// InspectedTable is one table of an Inspection, with its Filter.
type InspectedTable = inspect.Table

// Inspect describes the filters of the table or the database at path, and
// estimates what a miss costs the engine's Get. Without a measurement it reads
// few data blocks, except in LevelDB's tables and virtual ones.
func Inspect(ctx context.Context, path string, opts InspectOptions) (*Inspection, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, fault.IO(path, fault.NoOffset, err)
	}
	if !stat.IsDir() {
		return inspect.One(ctx, path, opts)
	}

	db, err := lsm.OpenDatabase(ctx, path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return inspect.Database(ctx, db, opts)
}
