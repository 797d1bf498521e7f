package files

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// ViewOptions say how a View learns of the files.
type ViewOptions struct {
	// NoListing takes the index's word for the files, and so does no I/O. The view
	// misses files that are new, and may miss rows of those that have changed. An index
	// with outdated files is listed all the same.
	NoListing bool
}

// View is the files at one moment, with what the index knows of each. It never
// changes, and is safe for concurrent use. Make a new one to see files that have
// been added or changed since, and to gain from an Update or a Refresh.
type View struct {
	index    *Index
	settings storedSettings
	reader   reader
	unlisted bool // the files are those that the index has

	files      []File   // in the order of their full names
	gone       []string // the full names of those that only the index still has, in order
	absent     []absence
	passedOver []string
	warnings   []string

	// filters answers for the covered files. Its file i is files[covered[i]].
	filters *index.View
	covered []int
	// ancestors are found when a search first meets an uncovered file.
	ancestors func() (*ancestors, error)
}

// View lists the index's paths. It fails if they have all gone, as a scan would:
// files that were moved, or are on a disk that is away, may have any key.
func (x *Index) View(ctx context.Context, opts ViewOptions) (*View, error) {
	settings, err := x.storedSettings()
	if err != nil {
		return nil, err
	}
	if !settings.hasPaths() {
		return nil, fault.Invalid("%s has no paths before its first Update", x.location)
	}

	if opts.NoListing {
		if recorded, ok := recordedFiles(x.index.Files()); ok {
			v, err := x.newView(settings, dataset.Listing{Files: recorded})
			if err != nil {
				return nil, err
			}
			v.unlisted = true
			return v, nil
		}
	}
	return x.listedView(ctx, settings)
}

func (x *Index) listedView(ctx context.Context, settings storedSettings) (*View, error) {
	listed, err := x.listPaths(ctx, settings.Settings)
	if err != nil {
		return nil, err
	}
	v, err := x.newView(settings, listed)
	if err != nil {
		return nil, err
	}

	v.absent = append(v.absent, x.unmounted(settings.Mounts)...)
	isExplained := slices.ContainsFunc(v.absent, func(a absence) bool { return a.lasting })
	if len(v.files) == 0 && len(v.gone) > 0 && !isExplained {
		return nil, fault.IO(x.location, fault.NoOffset, errAllGone)
	}
	return v, nil
}

func (x *Index) newView(settings storedSettings, listed dataset.Listing) (*View, error) {
	v := &View{index: x, settings: settings, reader: x.newReader(settings.Settings, listed.Files)}
	v.files, v.gone = compare(listed.Files, x.index.Files(), settings.Settings)
	if err := v.openFilters(); err != nil {
		return nil, err
	}
	v.ancestors = sync.OnceValues(v.findAncestors)

	prefix := settings.namePrefix()
	for _, name := range listed.PassedOver {
		v.passedOver = append(v.passedOver, strings.TrimPrefix(name, prefix))
	}
	if settings.leftBehind {
		v.warnings = append(v.warnings, fmt.Sprintf("the index has moved without its files, so its relative paths start at %q", settings.Dir))
	}
	var harmless []dataset.Vacancy
	v.absent, harmless = x.absences(listed, v.gone)
	v.warnOfVacancies(harmless, prefix)
	return v, nil
}

// warnOfVacancies has one warning for them all, since a list of paths may have thousands.
func (v *View) warnOfVacancies(places []dataset.Vacancy, namePrefix string) {
	var texts []string
	for _, place := range places {
		if text := describeVacancy(place, namePrefix); text != "" {
			texts = append(texts, text)
		}
	}
	if len(texts) > 1 {
		texts[0] += fmt.Sprintf(" (and %d more like it)", len(texts)-1)
	}
	v.warnings = append(v.warnings, texts[:min(len(texts), 1)]...)
}

// openFilters may meet a newer commit than the listing was compared with. A file
// whose stamp has changed then has no notes, and is no longer covered.
func (v *View) openFilters() error {
	for i := range v.files {
		if v.files[i].Status == Covered {
			v.covered = append(v.covered, i)
		}
	}
	for {
		filters, err := v.filtersOf(v.covered)
		if err != nil {
			return err
		}
		for position, i := range v.covered {
			v.files[i].takeNotes(filters, position)
		}

		before := len(v.covered)
		v.covered = slices.DeleteFunc(v.covered, func(i int) bool { return v.files[i].Status != Covered })
		if len(v.covered) == before {
			v.filters = filters
			return nil
		}
	}
}

func (f *File) takeNotes(filters *index.View, position int) {
	profile, _, ok := cutProfile(filters.Notes(position))
	if !ok {
		f.Status = Changed
		f.profile.types = nil
		return
	}
	f.position = position
	f.profile = profile
}

// filtersOf returns what answers for some covered files, given by their places in v.files.
func (v *View) filtersOf(files []int) (*index.View, error) {
	indexed := make([]index.File, len(files))
	for position, i := range files {
		indexed[position] = v.files[i].indexed()
	}
	return v.index.index.View(indexed)
}

// Files returns the view's files, in the order of their full names. The caller
// must not change the slice.
func (v *View) Files() []File { return v.files }

// Uncovered returns the files that the index does not answer for.
func (v *View) Uncovered() []File {
	var uncovered []File
	for _, f := range v.files {
		if f.Status != Covered {
			uncovered = append(uncovered, f)
		}
	}
	return uncovered
}

// Gone returns the full names of the files that only the index still has.
func (v *View) Gone() []string { return slices.Clone(v.gone) }

// PassedOver names what lies below the paths and is not searched, though nothing excludes
// it: markers such as _SUCCESS, links to what is listed already or to nothing, and sockets.
func (v *View) PassedOver() []string { return slices.Clone(v.passedOver) }

// Unreachable returns the folders and links whose files could not be listed, as when
// a disk is away. While there are any, no search calls a key absent.
func (v *View) Unreachable() []Failure {
	var failures []Failure
	prefix := v.settings.namePrefix()
	for _, a := range v.absent {
		failures = append(failures, Failure{File: strings.TrimPrefix(a.name, prefix), Err: a.err})
	}
	return failures
}

// Warnings says what was odd in the listing, such as a path that leads to nothing.
func (v *View) Warnings() []string { return slices.Clone(v.warnings) }
