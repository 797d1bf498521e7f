package pebblebench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/parallel"
)

// The two databases of a copy, as folders inside it.
const (
	overlappingDir = "overlapping"
	compactedDir   = "compacted"
)

// build writes both databases into dir.
func build(ctx context.Context, dir string, data rig.Data, progress rig.Progress) error {
	tables, err := buildOverlapping(ctx, dir, data, progress)
	if err != nil || len(tables) == 0 {
		return err
	}
	return compact(ctx, filepath.Join(dir, compactedDir), tables, sizesOf(data), progress)
}

// buildOverlapping ingests one table for each segment, and links the same
// tables into the database that is to be compacted. It returns those tables.
func buildOverlapping(ctx context.Context, dir string, data rig.Data, progress rig.Progress) (_ []pebble.SSTableInfo, err error) {
	opts := options(sizesOf(data), sparingFS{vfs.Default})
	db, err := pebble.Open(filepath.Join(dir, overlappingDir), opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	path := func(segment int) string { return filepath.Join(dir, fmt.Sprintf("%d.sst", segment)) }
	step := progress.Steps("writing Pebble's tables", data.Segments)
	err = parallel.OnCores(ctx, data.Segments, func(i int) error {
		defer step()
		return writeTable(path(i), opts.MakeWriterOptions(0, db.TableFormat()), func(visit rig.Visit) error {
			return data.Records(ctx, i, visit)
		})
	})
	if err != nil {
		return nil, err
	}

	step = progress.Steps("ingesting into Pebble", data.Segments)
	for i := range data.Segments {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := db.Ingest(ctx, []string{path(i)}); err != nil {
			return nil, err
		}
		step()
	}

	if err := db.Checkpoint(filepath.Join(dir, compactedDir)); err != nil {
		return nil, err
	}
	return listTables(db)
}

func writeTable(path string, opts sstable.WriterOptions, records func(rig.Visit) error) error {
	f, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), opts)
	err = records(func(key, value []byte, deleted bool) error {
		if deleted {
			return w.Delete(key)
		}
		return w.Set(key, value)
	})
	return errors.Join(err, w.Close())
}

// compact merges the tables of the database in dir into the last level.
func compact(ctx context.Context, dir string, tables []pebble.SSTableInfo, size sizes, progress rig.Progress) error {
	var totalBytes, filterBytes int64
	var largest string
	for _, table := range tables {
		totalBytes += int64(table.Size)
		filterBytes += int64(table.Properties.FilterSize)
		largest = max(largest, string(table.Largest.UserKey))
	}

	written := parallel.NewProgress(func(done, total int64) {
		progress("compacting Pebble (MiB)", min(done, total)>>20, total>>20)
	}, totalBytes)
	// Pebble finishes a compaction whose context is cancelled, which can take
	// minutes. A failed write stops it.
	opts := options(size, watchedFS{FS: sparingFS{vfs.Default}, beforeWrite: func(sizeBytes int) error {
		written.Add(int64(sizeBytes))
		return ctx.Err()
	}})
	for level := range opts.TargetFileSizes {
		opts.TargetFileSizes[level] = compactedTableBytes(totalBytes, filterBytes, size.cacheBytes)
	}

	db, err := pebble.Open(dir, opts)
	if err != nil {
		return err
	}
	pastEveryKey := []byte(largest + "\x00")
	err = db.Compact(ctx, []byte{}, pastEveryKey, false)
	return errors.Join(err, db.Close())
}
