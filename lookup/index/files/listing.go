package files

import (
	"context"
	"maps"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Status says whether the index answers for a file, or why not.
type Status string

// The statuses. A file of any but Covered is read whole by every search.
const (
	Covered Status = "covered" // it has the version that was indexed, under the present settings
	Added   Status = "new"     // the index has never had it
	Changed Status = "changed" // it was indexed at another version, or under other settings
	Failed  Status = "failed"  // the last update could not read it
)

// File is one of the indexed files, or one that belongs among them.
type File struct {
	// Name is an absolute path or s3://bucket/key. In the working directory from
	// which relative paths were indexed, it is relative as they were.
	Name string
	// SizeBytes is 0 in a view that did not list the files.
	SizeBytes int64
	Status    Status
	// KeyType says how a covered file's keys are spelled.
	KeyType parquet.KeyType

	listed dataset.File // whose Name is always in full, and is the name in the index
	stamp  string       // as the index has it; empty for an added file
}

// listing is the files at one moment, compared with what the index has.
type listing struct {
	files []File   // in the order of their full names
	gone  []string // the full names of those that only the index still has
}

// listPaths lists the paths of the settings. One that leads to nothing is refused
// as a slip, unless the index had it before: its files may have been deleted.
func (x *Index) listPaths(ctx context.Context, settings, stored Settings) (dataset.Listing, error) {
	listed, err := x.source.List(ctx, settings.Dir, settings.Paths)
	if err != nil {
		return dataset.Listing{}, err
	}
	for _, path := range listed.Missing {
		absolute := dataset.Absolute(settings.Dir, path)
		if !stored.hasPath(absolute) {
			return dataset.Listing{}, fault.Invalid("there is no file at %s", path)
		}
		x.opts.Logger.WarnContext(ctx, "there is no longer any file at "+absolute)
	}
	return listed, nil
}

// recordedFiles returns the files as they were when they were indexed.
func recordedFiles(indexed []index.File) []dataset.File {
	files := make([]dataset.File, len(indexed))
	for i, f := range indexed {
		recorded, _ := parseStamp(f.Version) // a failed file has no version
		files[i] = dataset.File{Name: f.Name, Version: recorded.version}
	}
	dataset.SortByName(files)
	return files
}

// compare gives each listed file its status.
func compare(listed []dataset.File, indexed []index.File, settings Settings) listing {
	stamps := make(map[string]string, len(indexed))
	for _, f := range indexed {
		stamps[f.Name] = f.Version
	}

	digests := newDigests(settings.Input)
	prefix := settings.namePrefix()
	files := make([]File, len(listed))
	for i, now := range listed {
		f := File{Name: shortName(now.Name, prefix), SizeBytes: now.SizeBytes, listed: now, stamp: stamps[now.Name]}
		recorded, wasRead := parseStamp(f.stamp)
		switch {
		case f.stamp == "":
			f.Status = Added
		case !wasRead:
			f.Status = Failed
		case recorded.version != now.Version || recorded.digest != digests.of(now.Name):
			f.Status = Changed
		default:
			f.Status = Covered
			f.KeyType = recorded.keyType
		}
		files[i] = f
		delete(stamps, now.Name)
	}
	return listing{files: files, gone: slices.Sorted(maps.Keys(stamps))}
}
