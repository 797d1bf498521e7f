package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

const repairTable = "open the database with no filter policy and compact it, which rewrites the table"

func (t tables) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	dir, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	v := report.Verification{Files: len(dir.Tables), Faults: report.Faults{}, Noun: "table"}
	switch err := dir.ManifestErr; {
	case errors.Is(err, fault.ErrDamaged):
		name := t.path
		if placed, ok := errors.AsType[*fault.Error](err); ok {
			name = cmp.Or(placed.File, t.path)
		}
		v.Faults = append(v.Faults, report.NewFault(name, err, report.RepairRestore))
	case errors.Is(err, errors.ErrUnsupported):
		v.NotChecked = append(v.NotChecked, report.Omission{File: t.path, Reason: fmt.Sprintf("the manifest against the files: %v", err)})
	}
	for _, file := range dir.Tables {
		v.Bytes += file.SizeBytes
	}
	meter := parallel.NewProgress(progress, v.Bytes)
	faults, errs := make([]report.Faults, len(dir.Tables)), make([]error, len(dir.Tables))
	comparers := make([]string, len(dir.Tables))
	err = parallel.OnCores(ctx, len(dir.Tables), func(i int) error {
		// A table that does not open is for verifyTable to report.
		if info, err := tableInfo(ctx, dir.Tables[i].Path); err == nil && !info.KnownComparer {
			comparers[i] = info.Comparer
		}
		faults[i], errs[i] = verifyTable(ctx, dir.Tables[i])
		meter.Add(dir.Tables[i].SizeBytes)
		return nil
	})
	v.Faults = append(v.Faults, slices.Concat(faults...)...)
	if name := cmp.Or(comparers...); name != "" {
		v.NotChecked = append(v.NotChecked, report.Omission{File: t.path, Reason: fmt.Sprintf("key order, and keys against filters, since the comparer %q is unknown", name)})
	}
	return conclude(v, cmp.Or(err, cmp.Or(errs...)))
}

func verifyTable(ctx context.Context, t sst.TableFile) (report.Faults, error) {
	wrong := func(format string, args ...any) report.Fault {
		return report.NewFault(t.Path, fault.Damaged(t.Path, fault.NoOffset, format, args...), report.RepairRestore)
	}
	info, err := os.Stat(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return report.Faults{wrong("the manifest lists it, but the file does not exist (or a running database has just replaced it)")}, nil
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
