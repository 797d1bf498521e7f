package files

import (
	"context"
	"errors"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// ViewOptions say how a View learns of the files.
type ViewOptions struct {
	// NoListing takes the index's word for the files, and so does no I/O. The view
	// misses files that are new, and may miss rows of those that have changed.
	NoListing bool
}

// View is the files at one moment, with what the index knows of each. It never
// changes, and is safe for concurrent use. Make a new one to see files that have
// been added or changed since, and to gain from an Update or a Refresh.
type View struct {
	reader reader
	listing

	// filters answers for the covered files. Its file i is files[covered[i]].
	filters  *index.View
	covered  []int
	keyTypes []parquet.KeyType // of the covered files, each once
}

var errPathsGone = errors.New(
	"none of its paths leads anywhere; index the files at their new path if they have moved, or index again to forget them")

// View lists the index's paths. It fails if they have all gone, as a scan would:
// files that were moved, or are on a disk that is away, may have any key.
func (x *Index) View(ctx context.Context, opts ViewOptions) (*View, error) {
	settings, err := x.Settings()
	if err != nil {
		return nil, err
	}
	if len(settings.Paths) == 0 {
		return nil, fault.Invalid("%s has no paths before its first Update", x.location)
	}

	indexed := x.index.Files()
	if opts.NoListing {
		return x.newView(settings, compare(recordedFiles(indexed), indexed, settings))
	}

	listed, err := x.listPaths(ctx, settings, settings)
	if err != nil {
		return nil, err
	}
	if len(listed.Missing) == len(settings.Paths) && len(indexed) > 0 {
		return nil, fault.IO(x.location, fault.NoOffset, errPathsGone)
	}
	return x.newView(settings, compare(listed.Files, indexed, settings))
}

// newView may meet a newer commit than the listing was compared with. A file
// whose stamp has changed is then a candidate as a whole, so no key is hidden.
func (x *Index) newView(settings Settings, l listing) (*View, error) {
	v := &View{reader: x.newReader(settings), listing: l}

	covered := make([]index.File, 0, len(l.files))
	for i, f := range l.files {
		if f.Status != Covered {
			continue
		}
		covered = append(covered, index.File{Name: f.listed.Name, Version: f.stamp})
		v.covered = append(v.covered, i)
		if !slices.Contains(v.keyTypes, f.KeyType) {
			v.keyTypes = append(v.keyTypes, f.KeyType)
		}
	}

	filters, err := x.index.View(covered)
	if err != nil {
		return nil, err
	}
	v.filters = filters
	return v, nil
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
