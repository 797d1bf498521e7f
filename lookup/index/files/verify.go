package files

import (
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// errHidden is the one fault that checksums cannot show.
var errHidden = errors.New("the index hides a key that the file has")

// Verification is what Verify found.
type Verification struct {
	// Faults are the index's own files that are damaged. They cost reads, and hide
	// no row. [UpdateOptions.Repair] removes them.
	Faults []index.Fault
	// Hidden are the files with a key that the index does not lead to.
	// [UpdateOptions.Rebuild] cures that.
	Hidden []Failure
	// Uncovered are the files that the index does not answer for, and Unread the
	// covered ones that could not be read. The keys of neither were checked.
	Uncovered []File
	Unread    []Failure
	// Files counts the covered files that no fault affects, and SizeBytes is their size.
	Files     int
	SizeBytes int64
}

// Verify refreshes the index and checks every byte of it. Then it lists the files,
// and looks up every key of the covered ones. It may return what it has found
// together with an error that kept it from finding more.
func (x *Index) Verify(ctx context.Context, opts store.VerifyOptions) (Verification, error) {
	faults, err := x.verifyIndex(ctx, opts)
	result := Verification{Faults: faults}
	if err != nil {
		return result, err
	}
	view, err := x.View(ctx, ViewOptions{})
	if err != nil {
		return result, err
	}
	result.Uncovered = view.Uncovered()
	result.Unread = view.Unreachable()

	damaged := affectedFiles(faults)
	var sound []int // places in view.files
	for _, i := range view.covered {
		if f := view.files[i]; !damaged[f.listed.Name] {
			sound = append(sound, i)
			result.Files++
			result.SizeBytes += f.SizeBytes
		}
	}

	progress := parallel.NewProgress(opts.Progress, result.SizeBytes)
	outcomes := make([]Failure, len(sound))
	err = view.reader.each(ctx, len(sound), func(i int) error {
		f := view.files[sound[i]]
		outcomes[i] = Failure{File: f.Name, Err: view.checkFile(ctx, sound[i])}
		progress.Add(f.SizeBytes)
		return ctx.Err()
	})

	for _, outcome := range outcomes {
		if errors.Is(outcome.Err, errHidden) {
			result.Hidden = append(result.Hidden, outcome)
		} else if outcome.Err != nil {
			result.Unread = append(result.Unread, outcome)
		}
	}
	return result, err
}

// affectedFiles returns the full names of the files whose entries are damaged.
func affectedFiles(faults []index.Fault) map[string]bool {
	affected := map[string]bool{}
	for _, damage := range faults {
		for _, f := range damage.Affected {
			affected[f.Name] = true
		}
	}
	return affected
}
