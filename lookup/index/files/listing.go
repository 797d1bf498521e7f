package files

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Status says whether the index answers for a file, or why not.
type Status string

// The statuses. Of a file of any but Covered, every search reads all that the index lacks.
const (
	Covered  Status = "covered"  // it has the version that was indexed, under the present settings
	Added    Status = "new"      // the index has never had it
	Changed  Status = "changed"  // it was indexed at another version, or under other settings
	Outdated Status = "outdated" // another release indexed it, and may have found other keys in it
	Failed   Status = "failed"   // the last update could not read it
)

// File is one of the indexed files, or one that belongs among them.
type File struct {
	// Name is an absolute path or s3://bucket/key. In the working directory from
	// which relative paths were indexed, it is relative as they were.
	Name      string
	SizeBytes int64
	Status    Status

	listed dataset.File // whose Name is always in full, and is the name in the index
	stamp  string       // as the index has it; empty for an added file

	// A covered file has these too.
	position int // in its view's filters
	profile  profile
}

// indexed returns the file as the index has it.
func (f File) indexed() index.File { return index.File{Name: f.listed.Name, Version: f.stamp} }

// KeyTypes returns the types of a covered file's key columns, each once.
func (f File) KeyTypes() []parquet.KeyType { return f.profile.typesIn(anyColumn).members() }

// ByWords reports whether a covered file is indexed by its words, and has no key column.
func (f File) ByWords() bool { return f.profile.byWords }

// listPaths lists what the settings select.
func (x *Index) listPaths(ctx context.Context, settings Settings) (dataset.Listing, error) {
	selection := dataset.Selection{Dir: settings.Dir, Paths: settings.Paths, Exclude: settings.Exclude}
	if settings.PathsFrom != "" {
		more, err := x.readPaths(ctx, dataset.Absolute(settings.Dir, settings.PathsFrom))
		if err != nil {
			return dataset.Listing{}, err
		}
		selection.Paths = slices.Concat(settings.Paths, more)
	}

	listed, err := x.source.List(ctx, selection)
	if err != nil {
		return dataset.Listing{}, err
	}
	return listed, x.refuseTables(settings, listed.Tables)
}

// readPaths returns the lines of a file, but for blank ones, and without spaces around them.
func (x *Index) readPaths(ctx context.Context, name string) ([]string, error) {
	listed, err := x.source.Describe(ctx, name)
	if err != nil {
		return nil, fault.IO("", fault.NoOffset, err)
	}
	h, err := x.source.Open(ctx, listed)
	if err != nil {
		return nil, fault.IO("", fault.NoOffset, err)
	}
	defer h.Close()

	lines, err := input.NewReader(name, h.Bytes(), input.Options{Format: input.Lines, Trim: true})
	if err != nil {
		return nil, err
	}
	var paths []string
	for lines.Next() {
		paths = append(paths, string(lines.Key()))
	}
	_, err = h.Conclude(lines.Err())
	return paths, err
}

func (x *Index) refuseTables(settings Settings, tables []dataset.Table) error {
	if len(tables) == 0 || settings.AllFiles {
		return nil
	}
	table := slices.MinFunc(tables, func(a, b dataset.Table) int { return strings.Compare(a.Folder, b.Folder) })
	return fault.Invalid("%q holds a table of %s, whose files also have the rows that were removed from it. "+
		"To search those too, as an audit of erasure must, index with %s. "+
		"For the live files only, have the table's engine list them, and index that list with %s in place of the folder",
		strings.TrimPrefix(table.Folder, settings.namePrefix()), table.Kind,
		x.option("--all-files", "Settings.AllFiles"), x.option("--paths-from", "Settings.PathsFrom"))
}

// recordedFiles returns the files as they were when they were indexed, if the stamps tell.
func recordedFiles(indexed []index.File) ([]dataset.File, bool) {
	files := make([]dataset.File, len(indexed))
	for i, f := range indexed {
		recorded, isCurrent := parseStamp(f.Version)
		if !isCurrent {
			return nil, false
		}
		files[i] = dataset.File{Name: f.Name, Version: recorded.version, SizeBytes: recorded.sizeBytes}
	}
	dataset.SortByName(files)
	return files, true
}

// compare gives each listed file its status. It also returns the full names of
// the files that only the index still has, in order.
func compare(listed []dataset.File, indexed []index.File, settings Settings) (files []File, gone []string) {
	stamps := make(map[string]string, len(indexed))
	for _, f := range indexed {
		stamps[f.Name] = f.Version
	}

	digests := newDigests(settings.Input)
	prefix := settings.namePrefix()
	files = make([]File, len(listed))
	for i, now := range listed {
		f := File{Name: strings.TrimPrefix(now.Name, prefix), SizeBytes: now.SizeBytes, listed: now, stamp: stamps[now.Name]}
		recorded, isCurrent := parseStamp(f.stamp)
		switch {
		case f.stamp == "":
			f.Status = Added
		case !isCurrent:
			f.Status = Outdated
		case recorded.digest == failedDigest:
			f.Status = Failed
		case recorded != newStamp(digests.of(now.Name), now):
			f.Status = Changed
		default:
			f.Status = Covered
		}
		files[i] = f
		delete(stamps, now.Name)
	}
	return files, slices.Sorted(maps.Keys(stamps))
}
