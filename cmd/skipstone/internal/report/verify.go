package report

import (
	"encoding/json"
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

// NewFault describes the error that a file gave. If the file is only of a newer
// version, the repair is RepairUpgrade and not the given one.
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

// String is the fault as one line.
func (f Fault) String() string { return fmt.Sprintf("%s: %s; repair: %s", f.File, f.Problem, f.Repair) }

// Class returns nil for no faults, ErrNewerVersion if all are files of a newer
// version, and otherwise ErrDamaged.
func (faults Faults) Class() error {
	switch {
	case len(faults) == 0:
		return nil
	case slices.ContainsFunc(faults, func(f Fault) bool { return !f.newer }):
		return fault.ErrDamaged
	}
	return fault.ErrNewerVersion
}

// Faults describes the faults of the store at p, each with its repair.
func (p Place) Faults(found []store.Fault) Faults {
	rebuild := p.RebuildCommand(store.RebuildOptions{DamagedOnly: true})
	faults := Faults{}
	for _, f := range found {
		repair := RepairRestore
		switch {
		case f.Repairable:
			repair = rebuild
		case strings.HasPrefix(f.File, "filters/"):
			repair = "restore the damaged segments, and then " + rebuild
		}
		faults = append(faults, NewFault(f.File, f.Err, repair))
	}
	return faults
}

// RepairRollback returns the repair of a manifest that has gone back in time.
func (p Place) RepairRollback() string {
	return "put the newest MANIFEST back, or go on from this one, and keep the later files for good, with " +
		p.Command("compact", "--clean-only")
}

// Omission is something that verify could not check. It is no fault.
type Omission struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// String is the omission as one line.
func (o Omission) String() string { return o.File + ": " + o.Reason }

// Verification is the outcome of verify.
type Verification struct {
	// OK says that verify finished, and found no fault.
	OK         bool       `json:"ok"`
	Files      int        `json:"files"`
	Bytes      int64      `json:"bytes"`
	NotChecked []Omission `json:"not_checked"`
	// Leftovers are nil unless this is a store.
	*Leftovers
	Faults Faults `json:"faults"`
	// Noun is what the files are called.
	Noun string `json:"-"`
}

// Verdict is "damaged" if there is a fault, "sound" if everything was read and
// there is none, and otherwise "not_checked".
func (v *Verification) Verdict() string {
	switch {
	case errors.Is(v.Faults.Class(), fault.ErrDamaged):
		return "damaged"
	case !v.OK || len(v.NotChecked) > 0:
		return "not_checked"
	}
	return "sound"
}

// MarshalJSON adds the verdict, and shows no list as null.
func (v *Verification) MarshalJSON() ([]byte, error) {
	type withoutMarshaler Verification
	rest := withoutMarshaler(*v)
	rest.NotChecked = append([]Omission{}, v.NotChecked...)
	rest.Faults = append(Faults{}, v.Faults...)

	return json.Marshal(struct {
		OK      bool   `json:"ok"` // repeated here, to come first
		Verdict string `json:"verdict"`
		withoutMarshaler
	}{v.OK, v.Verdict(), rest})
}

// WriteText prints a line for each fault and omission, and one to sum up.
func (v *Verification) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, f := range v.Faults {
		fmt.Fprintln(&out, render.Printable(f.String()))
	}
	for _, o := range v.NotChecked {
		fmt.Fprintln(&out, "not checked:", render.Printable(o.String()))
	}
	for _, line := range v.unlistedLines() {
		fmt.Fprintln(&out, line)
	}

	checked := render.Counted(v.Files, v.Noun) + " of " + render.Bytes(v.Bytes)
	switch {
	case !v.OK:
		fmt.Fprintf(&out, "%s, after checking %s\n", render.Counted(len(v.Faults), "fault"), checked)
	case len(v.NotChecked) > 0:
		fmt.Fprintf(&out, "ok: no fault in %s, but what is listed above was not checked\n", checked)
	default:
		fmt.Fprintf(&out, "ok: no fault in %s\n", checked)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
