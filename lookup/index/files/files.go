// Package files indexes Parquet, JSON, CSV and logs where they lie, on a disk or in
// a bucket, and finds the rows that have a key. It is what the commands
// "skipstone index" and "skipstone find" do, and opens the same indexes.
//
// [Open] an index, and [Index.Update] it with the [Settings] that say which files
// it has and where their keys are. Then call [Index.Find] from any number of
// goroutines. Each call lists the files. Searches can share one listing through a [View].
//
// Find gives the rows that a scan of the files would. The index answers for a file
// only while the file has the version that was indexed, under the present settings.
// Any other file is uncovered, and is read whole, but for leading parts whose bytes the
// index has seen, as in a log that has grown or been renamed. So an index that lags
// behind costs reads, and never a row.
//
// Errors are of the classes in package store.
package files

// The package has one path for each direction:
//
//	update.go       which files to read, and one commit
//	update_file.go  one file, and what becomes of it      entries.go       its entries
//
//	view.go         which files the index answers for     away.go          disks that are away
//	find_search.go  a search, in rounds                   find_changes.go  files that move meanwhile
//	find_plan.go    which parts to read
//	find_file.go    one file, and what becomes of it      find_scan.go     its parts
//	find_collect.go their rows that have a key            find_context.go  the lines around those
//	find_output.go  the order in which rows are given
//
// They meet in stamp.go and notes.go, which say what the index records of a file,
// and in ancestors.go, which finds what it has of a file that was renamed or has grown.
// Listing and opening are in internal/dataset, and the formats in internal/input
// at the root of the module.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/store"
)

// ErrForeign means that an index was made through package index by another program,
// so that its files and their keys are unknown. It comes with [store.ErrInvalid].
var ErrForeign = errors.New("was not made by skipstone index, so its files and their keys are unknown here")

// Bucket is an object store that holds files. Package s3files has one for S3. It
// is used from many goroutines at once, and has these methods:
//
//	// List returns every object whose key starts with prefix, or fails.
//	List(ctx context.Context, prefix string) ([]Object, error)
//	// Stat describes one object as it is now. A missing one is fs.ErrNotExist.
//	Stat(ctx context.Context, key string) (Object, error)
//	// ReadAt fills p from an offset in an object. If the key no longer has that
//	// version, or any, the error is fs.ErrNotExist.
//	ReadAt(ctx context.Context, object Object, p []byte, offset int64) error
type Bucket = dataset.Bucket

// Object describes a file in a [Bucket] by its Key, its SizeBytes, and a Version
// that changes whenever its bytes may have.
type Object = dataset.Object

// Options configure an Index. The zero value opens an existing index of local files.
type Options struct {
	// Create allows opening a storage that has no index yet. Nothing is written
	// before the first Update.
	Create bool

	// WastedReads is how many parts a search for an absent key may expect to read,
	// from 1e-9 to 1. Update stores it. Zero keeps what is stored, which is 0.002 at first.
	WastedReads float64

	// FilterCacheBytes is the most memory for pages of the index, which are read as
	// searches need them. The default is 256 MiB.
	FilterCacheBytes int64

	// Buckets returns the bucket of a name, the first time that a path such as
	// s3://name/prefix needs it. Without it, such paths are refused.
	Buckets func(ctx context.Context, name string) (Bucket, error)

	// FlagNames makes errors and warnings name the command's flags, such as --key,
	// in place of the fields of [Input].
	FlagNames bool

	// Logger receives warnings, such as of a damaged filter. The default is [slog.Default].
	Logger *slog.Logger
}

const defaultFilterCacheBytes = 256 << 20

// Index is an open index of files. It is safe for concurrent use.
type Index struct {
	opts     Options
	location string // for messages
	index    *index.Index
	source   *dataset.Source
}

// Open opens the index in a storage. Without [Options.Create], one that holds no
// index is [store.ErrNoStore].
//
// The index may lie among its files. Listings pass over the folder or prefix that
// the storage's String method names, as those of [store.Dir] and of package s3 do.
func Open(ctx context.Context, in store.Storage, opts Options) (*Index, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	inner, err := index.Open(ctx, in, index.Options{
		Create:           opts.Create,
		WastedReads:      opts.WastedReads,
		FilterCacheBytes: cmp.Or(opts.FilterCacheBytes, defaultFilterCacheBytes),
		Logger:           opts.Logger,
	})
	if err != nil {
		return nil, err
	}

	x := &Index{opts: opts, location: "the index", index: inner, source: &dataset.Source{Connect: opts.Buckets}}
	if named, ok := in.(fmt.Stringer); ok {
		x.location = named.String()
		x.source.Index = named.String()
	}

	if _, err := x.Settings(); err != nil {
		_ = inner.Close()
		return nil, err
	}
	return x, nil
}

// Settings returns those of the last Update. They are zero if there has been none.
func (x *Index) Settings() (Settings, error) {
	stored, err := x.storedSettings()
	return stored.Settings, err
}

func (x *Index) storedSettings() (storedSettings, error) {
	metadata := x.index.Metadata()
	if x.opts.Create && len(metadata) == 0 && len(x.index.Files()) == 0 {
		return storedSettings{}, nil
	}

	stored, err := parseSettings(metadata)
	if errors.Is(err, ErrForeign) {
		return storedSettings{}, fault.Invalid("%s %w", x.location, err)
	}
	if err != nil {
		return storedSettings{}, fault.At(x.location, fault.NoOffset, err)
	}
	stored.followIndex(x.source.LocalIndex())
	return stored, nil
}

// option returns what a message calls an option.
func (x *Index) option(flag, field string) string {
	if x.opts.FlagNames {
		return flag
	}
	return field
}

// Refresh takes in what other processes have committed, for the views that are made after it.
func (x *Index) Refresh(ctx context.Context) error { return x.index.Refresh(ctx) }

// Stats describes the stored index, and counts the reads of it since Open. It does no I/O.
func (x *Index) Stats() index.Stats { return x.index.Stats() }

// Close frees the index's memory. From then on it and its views fail with [store.ErrClosed].
func (x *Index) Close() error { return x.index.Close() }
