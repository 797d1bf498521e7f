package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

// The repairs that no command of ours can make.
const (
	repairRestore = "restore the file from a backup or a replica"
	repairUpgrade = "use a newer skipstone"
	repairSegment = "in a store, skipstone rebuild STORE --damaged-only; elsewhere, copy its records to a new segment"
	repairFooter  = "in a store, skipstone rebuild STORE --damaged-only; elsewhere, restore the file"
	repairTable   = "open the database with no filter policy and compact it, which rewrites the table"
	repairBlock   = "build the filter again from its keys"
)

// Fault is one thing wrong, and what to do about it.
type Fault struct {
	File    string `json:"file"`
	Problem string `json:"problem"`
	Repair  string `json:"repair"`

	newer bool
}

// Faults is a list that JSON never shows as null.
type Faults []Fault

func newFault(file string, err error, repair string) Fault {
	f := Fault{File: file, Problem: err.Error(), Repair: repair, newer: errors.Is(err, fault.ErrNewerVersion)}
	if f.newer {
		f.Repair = repairUpgrade
	}
	// The file has a field of its own.
	if rest, ok := strings.CutPrefix(f.Problem, file); ok {
		f.Problem = strings.Replace(strings.TrimLeft(rest, ": "), "damaged: ", "", 1)
	}
	return f
}

func (f Fault) String() string { return fmt.Sprintf("%s: %s; repair: %s", f.File, f.Problem, f.Repair) }

// Class is nil for no faults, and otherwise the class of error that they amount to.
func (faults Faults) Class() error {
	switch {
	case len(faults) == 0:
		return nil
	case slices.ContainsFunc(faults, func(f Fault) bool { return !f.newer }):
		return fault.ErrDamaged
	}
	return fault.ErrNewerVersion
}

func storeFaults(place Place, found []store.Fault) Faults {
	faults := Faults{}
	for _, f := range found {
		repair := repairRestore
		if f.Repairable {
			repair = place.rebuildCommand(store.RebuildOptions{DamagedOnly: true})
		} else if strings.HasSuffix(f.File, ".pack") {
			repair = "restore the damaged segments, and then " + place.rebuildCommand(store.RebuildOptions{DamagedOnly: true})
		}
		faults = append(faults, newFault(f.File, f.Err, repair))
	}
	return faults
}

// fileFaults offers a part's repair only if the file's records are sound.
func fileFaults(found []segment.Fault, repairs map[segment.Part]string) Faults {
	lost := slices.ContainsFunc(found, func(f segment.Fault) bool { return repairs[f.Part] == "" })
	faults := Faults{}
	for _, f := range found {
		repair := repairRestore
		if !lost {
			repair = repairs[f.Part]
		}
		faults = append(faults, newFault(f.File, f.Err, repair))
	}
	return faults
}

// Verification is the outcome of verify. It is not OK if it could not finish.
type Verification struct {
	OK     bool   `json:"ok"`
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`
	Faults Faults `json:"faults"`
	// Unchecked says what was beyond checking, though it is no fault.
	Unchecked []string `json:"unchecked,omitempty"`

	noun string
}

func (v Verification) outcome(err error) (*Verification, error) {
	if err != nil && len(v.Faults) == 0 {
		return nil, err
	}
	v.OK = len(v.Faults) == 0
	return &v, err
}

// WriteText prints a line for each fault, and one to sum up.
func (v *Verification) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, f := range v.Faults {
		fmt.Fprintln(&out, render.Printable(f.String()))
	}
	for _, what := range v.Unchecked {
		fmt.Fprintln(&out, "not checked:", render.Printable(what))
	}
	checked := render.Counted(v.Files, v.noun) + " of " + render.Bytes(v.Bytes)
	if v.OK {
		fmt.Fprintf(&out, "ok: no fault in %s\n", checked)
	} else {
		fmt.Fprintf(&out, "%s, after checking %s\n", render.Counted(len(v.Faults), "fault"), checked)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// VerifyStore checks a store. Like the other Verify functions, it may return
// both the faults that it found and an error that kept it from finding more.
func VerifyStore(ctx context.Context, place Place, storage store.Storage, progress func(done, total int64)) (*Verification, error) {
	found, err := store.Verify(ctx, storage, store.VerifyOptions{Progress: progress})
	return Verification{Files: found.Segments, Bytes: found.SizeBytes, Faults: storeFaults(place, found.Faults), noun: "segment"}.outcome(err)
}

// VerifySegment checks a segment file by itself.
func VerifySegment(ctx context.Context, path string) (*Verification, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	found, err := segment.Verify(ctx, path, segment.NewFile(f), info.Size(), segment.VerifyOptions{})
	faults := fileFaults(found, map[segment.Part]string{segment.PartFilter: repairSegment, segment.PartFooter: repairFooter})
	return Verification{Files: 1, Bytes: info.Size(), Faults: faults, noun: "segment"}.outcome(err)
}

// VerifyBlock checks a saved filter's checksum and structure. Without its keys
// there is nothing more to check.
func VerifyBlock(path string) (*Verification, error) {
	block, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	v := Verification{Files: 1, Bytes: int64(len(block)), Faults: Faults{}, noun: typeBlock}
	if _, err := describeBlock(block); err != nil {
		v.Faults = Faults{newFault(path, fault.At(path, 0, err), repairBlock)}
	}
	return v.outcome(nil)
}

// VerifyTables checks a Pebble table, or the live tables of a database.
func VerifyTables(ctx context.Context, path string, progress func(done, total int64)) (*Verification, error) {
	dir, _, err := listTables(ctx, path)
	if err != nil {
		return nil, err
	}
	v := Verification{Files: len(dir.Tables), Faults: Faults{}, noun: "table"}
	switch err := dir.ManifestErr; {
	case errors.Is(err, fault.ErrDamaged):
		name := path
		if placed, ok := errors.AsType[*fault.Error](err); ok {
			name = cmp.Or(placed.File, path)
		}
		v.Faults = append(v.Faults, newFault(name, err, repairRestore))
	case errors.Is(err, errors.ErrUnsupported):
		v.Unchecked = append(v.Unchecked, fmt.Sprintf("the manifest against the files: %v", err))
	}
	for _, t := range dir.Tables {
		v.Bytes += t.SizeBytes
	}
	var done atomic.Int64
	faults, errs := make([]Faults, len(dir.Tables)), make([]error, len(dir.Tables))
	comparers := make([]string, len(dir.Tables))
	err = parallel.OnCores(ctx, len(dir.Tables), func(i int) error {
		comparers[i] = unknownComparer(ctx, dir.Tables[i].Path)
		faults[i], errs[i] = verifyTable(ctx, dir.Tables[i])
		progress(done.Add(dir.Tables[i].SizeBytes), v.Bytes)
		return nil
	})
	v.Faults = append(v.Faults, slices.Concat(faults...)...)
	if name := cmp.Or(comparers...); name != "" {
		v.Unchecked = append(v.Unchecked, fmt.Sprintf("key order, and keys against filters, since the comparer %q is unknown", name))
	}
	return v.outcome(cmp.Or(err, cmp.Or(errs...)))
}

// unknownComparer leaves a table that does not open to verifyTable.
func unknownComparer(ctx context.Context, path string) string {
	t, err := sst.Open(ctx, path)
	if err != nil {
		return ""
	}
	defer func() { _ = t.Close() }()
	if info := t.Info(); !info.KnownComparer {
		return info.Comparer
	}
	return ""
}

func verifyTable(ctx context.Context, t sst.TableFile) (Faults, error) {
	wrong := func(format string, args ...any) Fault {
		return newFault(t.Path, fault.Damaged(t.Path, fault.NoOffset, format, args...), repairRestore)
	}
	info, err := os.Stat(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return Faults{wrong("the manifest lists it, but the file does not exist (or a running database has just replaced it)")}, nil
	}
	if err != nil {
		return nil, err
	}
	found, err := sst.Verify(ctx, t.Path)
	faults := fileFaults(found, map[segment.Part]string{segment.PartFilter: repairTable})
	if len(faults) == 0 && info.Size() != t.SizeBytes {
		faults = append(faults, wrong("the file has %d bytes, and the manifest says %d", info.Size(), t.SizeBytes))
	}
	return faults, err
}
