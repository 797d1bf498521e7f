package input

import (
	"cmp"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/gzipseek"
)

// origin is the file that a cursor reads, as its errors and warnings speak of it.
type origin struct {
	name string
	opts Options
	file *source
	unit string // what a row's line counts, if not lines: in Parquet, "row"
}

func (o *origin) unitName() string { return cmp.Or(o.unit, "line") }

// conclude returns the error of a cursor that stopped for err, or nil if that is the end of the input.
func (o *origin) conclude(err error) error {
	endedCleanly := errors.Is(err, io.EOF) && !o.file.failed()
	if err == nil || endedCleanly {
		return nil
	}
	return o.place(err)
}

// place names the file in an error. A failed read outranks whatever the later
// stages made of it.
func (o *origin) place(err error) error {
	if errors.Is(o.file.err, gzipseek.ErrDamaged) { // from a caller that inflates the text itself
		err = problem(0, "%v", o.file.err)
	} else if o.file.failed() {
		return fault.IO(o.name, fault.NoOffset, o.file.err)
	}
	if bad, ok := errors.AsType[*badRow](err); ok {
		err = bad.explain()
	}
	if e, ok := errors.AsType[*Error](err); ok {
		placed := *e
		placed.File = o.name
		placed.Problem = o.opts.reword(e.Problem)
		placed.unit = o.unit
		return &placed
	}
	if o.opts.FieldNames && errors.Is(err, fault.ErrInvalid) {
		return fault.Invalid("%s", o.opts.reword(err.Error()))
	}
	return fault.At(o.name, fault.NoOffset, err)
}

// placeWarnings names the file in each warning.
func (o *origin) placeWarnings(warnings []string) []string {
	for i, warning := range warnings {
		warnings[i] = o.name + ": " + o.opts.reword(warning)
	}
	return warnings
}
