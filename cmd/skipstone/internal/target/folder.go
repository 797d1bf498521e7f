package target

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
)

// segmentFolder is a directory in which a host program keeps segments of its own.
// Only the host knows which of them are live, and which are the newer, so all are
// taken, in the order of their names.
type segmentFolder struct{ report.Place }

// folderListing is what a directory holds, as paths in the order of their names.
type folderListing struct {
	segments []string
	// others are all the other entries. One may be a segment whose end is lost.
	others []report.Omission
}

func listFolder(dir string) (folderListing, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return folderListing{}, err
	}

	var listing folderListing
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		c, err := readClues(Location{Place: report.Place{Path: path}})
		if err == nil && c.isSegment() {
			listing.segments = append(listing.segments, path)
			continue
		}

		reason := "it has neither a segment's footer nor the name .seg"
		switch {
		case err != nil:
			reason = err.Error()
		case c.isDir:
			reason = "it is a folder"
		}
		listing.others = append(listing.others, report.Omission{File: path, Reason: reason})
	}
	return listing, nil
}

// holdsSegments reports whether a directory without a manifest has segments right in it.
// What is left of a store that lost its manifest does not count, whatever lies beside it.
func holdsSegments(dir string) bool {
	if info, err := os.Stat(filepath.Join(dir, "segments")); err == nil && info.IsDir() {
		return false
	}
	listing, err := listFolder(dir)
	return err == nil && len(listing.segments) > 0
}

// Inspect describes the segments' own filters, and what a miss in all of them costs.
func (f segmentFolder) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	listing, err := listFolder(f.Path)
	if err != nil {
		return nil, err
	}

	count := len(listing.segments)
	in := &report.Inspection{
		Location: f.Path,
		Type:     "folder of segments",
		Noun:     "segment",
		ByName:   true,
		Segments: make([]report.Segment, count),
	}
	files := make([]survey.File, count)
	err = parallel.OnCores(ctx, count, func(i int) error {
		described, file, err := Segment(listing.segments[i]).describe(ctx)
		if err != nil {
			return err
		}
		described.Layout = nil
		in.Segments[i] = described
		if e.Measures() { // nothing else needs the filters to stay in memory
			files[i] = file
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	noteProblems(in, f.Place)
	if len(listing.others) > 0 {
		text := fmt.Sprintf("Left out, as no segment: %s. This lists each one:", render.Counted(len(listing.others), "other file"))
		in.Notes = append(in.Notes, render.Note{Text: text, Command: f.Command("verify")})
	}
	return surveyFiles(ctx, in, files, e)
}

// Verify checks each segment, and lists the other entries as not checked.
func (f segmentFolder) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	listing, err := listFolder(f.Path)
	if err != nil {
		return nil, err
	}

	v := report.Verification{Files: len(listing.segments), NotChecked: listing.others, Noun: "segment"}
	sizes := make([]int64, len(listing.segments))
	for i, path := range listing.segments {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		sizes[i] = info.Size()
		v.Bytes += info.Size()
	}

	faults := make([]report.Faults, len(listing.segments))
	verified := parallel.NewProgress(progress, v.Bytes)
	err = parallel.OnCores(ctx, len(listing.segments), func(i int) error {
		defer verified.Add(sizes[i])
		one, err := Segment(listing.segments[i]).Verify(ctx, nil)
		if one != nil {
			faults[i] = one.Faults
		}
		return err
	})
	v.Faults = slices.Concat(faults...)
	return conclude(v, err)
}

// Scan always fails, since nothing says which of two values of a key is the newer.
func (f segmentFolder) Scan(context.Context, lookup.ScanOptions) (*Records, error) {
	return nil, fault.Invalid("%s is a folder of segments, whose order only their host knows: dump takes one of them", f.Path)
}
