package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// The repairs that suit any kind of file.
const (
	RepairRestore = "restore the file from a backup or a replica"
	RepairUpgrade = "use a newer skipstone"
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

// NewFault words err. A file of a newer version gets another repair.
func NewFault(file string, err error, repair string) Fault {
	f := Fault{File: file, Problem: err.Error(), Repair: repair, newer: errors.Is(err, fault.ErrNewerVersion)}
	if f.newer {
		f.Repair = RepairUpgrade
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

// Faults words the faults of the store at p.
func (p Place) Faults(found []store.Fault) Faults {
	faults := Faults{}
	for _, f := range found {
		repair := RepairRestore
		if f.Repairable {
			repair = p.RebuildCommand(store.RebuildOptions{DamagedOnly: true})
		} else if strings.HasSuffix(f.File, ".pack") {
			repair = "restore the damaged segments, and then " + p.RebuildCommand(store.RebuildOptions{DamagedOnly: true})
		}
		faults = append(faults, NewFault(f.File, f.Err, repair))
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

	// Noun is what the files are called.
	Noun string `json:"-"`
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
	checked := render.Counted(v.Files, v.Noun) + " of " + render.Bytes(v.Bytes)
	if v.OK {
		fmt.Fprintf(&out, "ok: no fault in %s\n", checked)
	} else {
		fmt.Fprintf(&out, "%s, after checking %s\n", render.Counted(len(v.Faults), "fault"), checked)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
