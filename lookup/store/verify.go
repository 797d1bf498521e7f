package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment"
)

// Fault is one thing wrong with a store.
type Fault struct {
	_ [0]func()

	// File is the name in the Storage, or "MANIFEST".
	File string
	// Err is an ErrDamaged or, for a filter that this build cannot check, an
	// ErrNewerVersion.
	Err error
	// Repairable says that a Rebuild with DamagedOnly removes the fault. Other
	// damage has lost data, and the file must be restored from a copy.
	Repairable bool
}

// VerifyOptions configure Verify.
type VerifyOptions struct {
	_ [0]func()

	// Progress, if set, is told how many of the segments' bytes are checked.
	Progress func(done, total int64)
}

// Verification is the outcome of Verify.
type Verification struct {
	_ [0]func()

	// Generation is zero if the manifest is damaged.
	Generation uint64
	// Segments, Keys and SizeBytes say what was checked.
	Segments  int
	Keys      uint64
	SizeBytes int64
	// Faults are ordered by file. A sound store has none.
	Faults []Fault
}

// maxRestarts bounds how often work starts over because a writer got ahead.
const maxRestarts = 4

// Verify reads every live file of a store and returns all of its faults. It
// checks each checksum, the order of the keys, the manifest against the files,
// and every key against both copies of its filter. Files that await [Store.Clean]
// are ignored. If the manifest is damaged, each segment is checked by itself.
//
// Verify changes nothing, needs no open Store, and may run beside writers. It
// uses every core, and holds one index and a few filters for each.
//
// Damage is never an error. An error means that something could not be checked,
// and comes with the faults that were found elsewhere.
func Verify(ctx context.Context, storage Storage, opts VerifyOptions) (Verification, error) {
	if storage == nil {
		return Verification{}, fault.Invalid("the Storage is nil")
	}
	for range maxRestarts {
		m, err := readManifest(ctx, storage, "")
		if errors.Is(err, ErrDamaged) {
			return verifyUnlisted(ctx, storage, err, opts)
		}
		if err != nil {
			return Verification{}, explainNoStore(ctx, storage, err)
		}
		a, err := auditStore(ctx, storage, m, opts.Progress)
		if errors.Is(err, errOvertaken) {
			continue
		}
		v := Verification{Generation: m.generation, Segments: len(m.segments), Faults: a.faults()}
		for i := range m.segments {
			v.Keys += m.segments[i].summary.Keys
			v.SizeBytes += m.segments[i].summary.SizeBytes
		}
		return v, err
	}
	return Verification{}, errOvertaken
}

// errOvertaken means that work on one generation no longer fits the store.
var errOvertaken = fmt.Errorf("%w: the store kept changing", ErrConflict)

// verifyUnlisted checks the segment files of a store without a usable manifest.
func verifyUnlisted(ctx context.Context, storage Storage, manifestErr error, opts VerifyOptions) (Verification, error) {
	v := Verification{Faults: []Fault{{File: manifestName, Err: manifestErr}}}
	files, err := storage.List(ctx, segmentDir)
	if err != nil {
		return v, fault.IO(segmentDir, fault.NoOffset, err)
	}
	files = slices.DeleteFunc(files, func(f FileInfo) bool {
		id, ok := parseFileName(f.Name)
		return !ok || f.Name != id.segmentName()
	})
	for _, f := range files {
		v.SizeBytes += f.SizeBytes
	}
	progress := newMeter(opts.Progress, v.SizeBytes)
	checks, errs := make([]segmentCheck, len(files)), make([]error, len(files))
	err = parallel.OnCores(ctx, len(files), func(i int) error {
		checks[i], errs[i] = checkFile(ctx, storage, files[i].Name, files[i].SizeBytes, segment.VerifyOptions{})
		progress.add(files[i].SizeBytes)
		return nil
	})
	for _, c := range checks {
		v.Segments++
		v.Keys += c.keys
		for _, f := range c.faults {
			v.Faults = append(v.Faults, Fault{File: f.File, Err: f.Err})
		}
	}
	sortFaults(v.Faults)
	return v, cmp.Or(err, cmp.Or(errs...))
}

func sortFaults(faults []Fault) {
	slices.SortStableFunc(faults, func(a, b Fault) int { return strings.Compare(a.File, b.File) })
}

// audit is everything that is wrong with one generation.
type audit struct {
	manifest *manifest
	segments []segmentCheck
	packErrs []error // damage, by the pack's place in the manifest
}

// auditStore goes on past a file that it cannot read, and returns the first
// such error at the end.
func auditStore(ctx context.Context, storage Storage, m *manifest, report func(done, total int64)) (*audit, error) {
	a := &audit{m, make([]segmentCheck, len(m.segments)), make([]error, len(m.packs))}
	sizes, err := listSizes(ctx, storage)
	if err != nil {
		return a, err
	}
	var total int64
	for i := range m.segments {
		total += m.segments[i].summary.SizeBytes
	}
	progress := newMeter(report, total)

	errs := make([]error, len(m.packs)+len(m.segments))
	packErrs, segmentErrs := errs[:len(m.packs)], errs[len(m.packs):]
	err = parallel.OnCores(ctx, len(m.packs), func(i int) error {
		if err := checkPack(ctx, storage, m.packs[i]); isStoredFault(err) {
			a.packErrs[i] = err
		} else {
			packErrs[i] = err
		}
		return nil
	})
	if err != nil {
		return a, err
	}
	err = eachPackedFilter(ctx, storage, m, func(ctx context.Context, i int, packed packedFilter) error {
		var opts segment.VerifyOptions
		if packed.err == nil {
			opts.Filters = []segment.FilterCopy{{File: packed.entry.filter.pack.packName(), Filter: packed.envelope}}
		}
		a.segments[i], segmentErrs[i] = checkSegment(ctx, storage, packed.entry, sizes, opts)
		if isStoredFault(packed.err) {
			a.segments[i].packErr = packed.err
		} else {
			segmentErrs[i] = cmp.Or(segmentErrs[i], packed.err)
		}
		progress.add(packed.entry.summary.SizeBytes)
		return nil
	})
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return a, err
	}
	return a, checkStillLive(ctx, storage, a.faults())
}

// checkStillLive returns errOvertaken if a file is missing only because it has
// since left the store and been cleaned up.
func checkStillLive(ctx context.Context, storage Storage, faults []Fault) error {
	missing := map[string]bool{}
	for _, f := range faults {
		if errors.Is(f.Err, fs.ErrNotExist) {
			missing[f.File] = true
		}
	}
	if len(missing) == 0 {
		return nil
	}
	m, err := readManifest(ctx, storage, "")
	if err != nil {
		return err
	}
	for i := range m.segments {
		delete(missing, m.segments[i].name)
	}
	for _, p := range m.packs {
		delete(missing, p.file.packName())
	}
	if len(missing) > 0 {
		return errOvertaken
	}
	return nil
}

// faults lists each fault once. All the unreadable filters of a pack are one,
// since a lost pack would otherwise fill the screen.
func (a *audit) faults() []Fault {
	type packState struct {
		first      error
		unreadable int
		stuck      bool // it holds a bad filter that nothing can replace
	}
	packs := map[fileID]*packState{}
	for _, p := range a.manifest.packs {
		packs[p.file] = new(packState)
	}
	var faults []Fault
	for i, c := range a.segments {
		pack := packs[a.manifest.segments[i].filter.pack]
		if c.packErr != nil {
			pack.first = cmp.Or(pack.first, c.packErr)
			pack.unreadable++
		}
		pack.stuck = pack.stuck || c.copyDamaged() && !c.hasSourceForCopy()
		for _, f := range c.faults {
			repairable := c.dataSound || f.Part == segment.PartFilterCopy && c.hasSourceForCopy()
			faults = append(faults, Fault{File: f.File, Err: f.Err, Repairable: repairable && errors.Is(f.Err, ErrDamaged)})
		}
	}
	for i, p := range a.manifest.packs {
		state := packs[p.file]
		err := cmp.Or(state.first, a.packErrs[i])
		if err == nil {
			continue
		}
		if state.unreadable > 1 {
			err = fmt.Errorf("%w (%d filters are affected)", err, state.unreadable)
		}
		faults = append(faults, Fault{File: p.file.packName(), Err: err, Repairable: !state.stuck && errors.Is(err, ErrDamaged)})
	}
	sortFaults(faults)
	return faults
}
