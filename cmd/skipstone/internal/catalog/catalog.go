// Package catalog keeps an index of a user's own files, and finds rows through it.
//
// The index answers for a file only while the file has the version that was
// read, and the settings that it was read with are the present ones. Any other
// file is uncovered, and is read whole.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/dataset"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Catalog is an open index, with the way to its files.
type Catalog struct {
	*index.Index
	// Settings are nil for a new index, and for one that another program keeps.
	Settings *Settings

	source *dataset.Source
	logger *slog.Logger
}

// New takes over an open index, which lies at source.Index.
func New(ix *index.Index, source *dataset.Source, logger *slog.Logger) (*Catalog, error) {
	settings, err := parseSettings(source.Index, ix.Metadata())
	if err != nil {
		return nil, errors.Join(err, ix.Close())
	}
	return &Catalog{Index: ix, Settings: settings, source: source, logger: logger}, nil
}

func (c *Catalog) errForeign() error {
	return fault.Invalid("%s was not made by skipstone index, so its files and their keys are unknown here", c.source.Index)
}

// File is one of the user's files, with what the index knows of it.
type File struct {
	dataset.File
	Status  Status
	KeyType parquet.KeyType // if it is covered

	stamp string // the index's version of it
}

// Status says whether the index answers for a file, or why not.
type Status string

// The statuses. A file is also Changed if it was indexed with other settings.
const (
	Covered Status = "covered"
	Added   Status = "new"
	Changed Status = "changed"
	Failed  Status = "failed"
)

// Listing is the files at one moment, in the order of their names.
type Listing struct {
	Files []File
	// Gone are those that only the index still has.
	Gone []string

	lost bool // no path leads anywhere
}

// Uncovered returns the files that the index does not answer for.
func (l *Listing) Uncovered() []File {
	return slices.DeleteFunc(slices.Clone(l.Files), func(f File) bool { return f.Status == Covered })
}

var errLost = errors.New("none of its paths leads anywhere; run index with the files' new path if they have moved, or with none to forget them")

// List lists the index's paths again. It fails if they have all gone, as a scan
// would: files that were moved, or are on a disk that is away, may have any key.
func (c *Catalog) List(ctx context.Context) (*Listing, error) {
	if c.Settings == nil {
		return nil, c.errForeign()
	}
	l, err := c.list(ctx, c.Settings)
	if err == nil && l.lost && len(l.Gone) > 0 {
		return nil, fault.IO(c.source.Index, fault.NoOffset, errLost)
	}
	return l, err
}

func (c *Catalog) list(ctx context.Context, s *Settings) (*Listing, error) {
	listed, missing, err := c.source.List(ctx, s.Dir, s.Paths)
	if err != nil {
		return nil, err
	}
	for _, path := range missing {
		if c.Settings == nil || !slices.ContainsFunc(c.Settings.Paths, func(old string) bool { return c.Settings.absolute(old) == s.absolute(path) }) {
			return nil, fault.Invalid("there is no file at %s", path)
		}
		c.logger.WarnContext(ctx, "there is no longer any file at "+s.absolute(path))
	}
	l := compare(listed, c.Files(), s)
	l.lost = len(missing) == len(s.Paths)
	return l, nil
}

// Recorded is List without the listing: it takes the index's word for the files.
func (c *Catalog) Recorded() (*Listing, error) {
	if c.Settings == nil {
		return nil, c.errForeign()
	}
	indexed := c.Files()
	listed := make([]dataset.File, len(indexed))
	for i, f := range indexed {
		listed[i] = dataset.File{Name: f.Name, Version: parseStamp(f.Version).version}
	}
	slices.SortFunc(listed, func(a, b dataset.File) int { return strings.Compare(a.Name, b.Name) })
	return compare(listed, indexed, c.Settings), nil
}

func compare(listed []dataset.File, indexed []index.File, s *Settings) *Listing {
	stamps := make(map[string]string, len(indexed))
	for _, f := range indexed {
		stamps[f.Name] = f.Version
	}
	l, digests := &Listing{Files: make([]File, len(listed))}, s.digests()
	for i, now := range listed {
		f := File{File: now, stamp: stamps[now.Name]}
		switch was := parseStamp(f.stamp); {
		case f.stamp == "":
			f.Status = Added
		case was.keyType == 0:
			f.Status = Failed
		case was.version != now.Version || was.digest != digests.of(now.Name):
			f.Status = Changed
		default:
			f.Status, f.KeyType = Covered, was.keyType
		}
		l.Files[i] = f
		delete(stamps, now.Name)
	}
	for name := range stamps {
		l.Gone = append(l.Gone, name)
	}
	slices.Sort(l.Gone)
	return l
}

func isRelative(path string) bool { return !dataset.IsBucket(path) && !filepath.IsAbs(path) }

func (s *Settings) absolute(path string) string {
	if isRelative(path) {
		return filepath.Join(s.Dir, path)
	}
	return path
}

// Namer returns how to print a file's name: as the paths were typed if that
// still leads to the file, and otherwise in full.
func (s *Settings) Namer() func(name string) string {
	dir, _ := os.Getwd()
	if dir != s.Dir || !slices.ContainsFunc(s.Paths, isRelative) {
		dir = ""
	}
	return func(name string) string { return dataset.Relative(name, dir) }
}

// Failure is a file that could not be read.
type Failure struct {
	File string
	Err  error
}

// eachFile reads n files on all cores, and more at once if reads are requests.
func (s *Settings) eachFile(ctx context.Context, n int, read func(i int) error) error {
	workers := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(s.Paths, dataset.IsBucket) {
		workers = max(workers, parallel.Requests)
	}
	return parallel.Each(ctx, n, workers, read)
}

// open opens a file as it is now.
func (c *Catalog) open(ctx context.Context, f File, onRead func(bytes int64)) (*dataset.Handle, error) {
	h, err := c.source.Open(ctx, f.File)
	if err != nil {
		return nil, err
	}
	h.OnRead = onRead
	return h, nil
}
