package main

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
)

func (a *app) inspectCommand() *cobra.Command {
	n := &inspector{app: a, absent: keySource{quiet: true}}
	c := &cobra.Command{
		Use:   "inspect STORE|INDEX|SEGMENT|FOLDER|FILTER|TABLE|DATABASE",
		Short: "Describe the filters, and what a miss costs",
		Long: `Describe each filter: its kind, size, occupancy, predicted rate and health. For a
store, add the filters' memory, the overlap of the key ranges and the reads that a
miss is expected to waste, with a command that lowers them if they are above 0.1.
For one segment, add its block layout. For a TABLE or DATABASE of Pebble, RocksDB or
LevelDB, add what other filters would save.
A FOLDER holds a program's own segments, and a FILTER is one saved filter block.

A measurement counts only keys that an exact read proves absent. Without one,
no data block of a store or a segment is read.`,
		Example: `  seq 1000 | skipstone load demo.db - --segment-keys 100
  skipstone inspect demo.db

  skipstone inspect users.db --measure 100000 --html report.html
  skipstone inspect users.db --absent misses.txt --json
  skipstone inspect /var/lib/app/pebble`,
		Args: arguments("STORE, INDEX, SEGMENT, FOLDER, FILTER, TABLE or DATABASE"),
		RunE: func(c *cobra.Command, args []string) error { return n.run(c.Context(), a.locate(c, args[0])) },
	}

	flags := c.Flags()
	flags.Func("measure", "measure the rates with this `number` of generated absent keys", positiveInt(&n.experiment.Generate))
	flags.Func("absent", "measure the rates with the keys of this `file`, or - for standard input", nonEmpty(&n.absent.path))
	flags.Func("html", "also write a self-contained page with charts to this `file`", nonEmpty(&n.html))
	flags.BoolVar(&n.all, "all", false, "list every segment or block, however many there are")
	a.keyFileFlags(c, &n.absent.input)
	c.MarkFlagsMutuallyExclusive("measure", "absent")
	return c
}

// inspector is one run of the inspect command.
type inspector struct {
	*app
	experiment survey.Experiment
	absent     keySource
	html       string
	all        bool
}

func (n *inspector) run(ctx context.Context, location target.Location) error {
	if n.html != "" {
		if err := checkPagePath(n.html); err != nil {
			return err
		}
	}
	if err := n.readAbsentKeys(ctx); err != nil {
		return err
	}

	in, err := n.inspect(ctx, location)
	if err != nil {
		return err
	}
	if in.Measured != nil && in.Measured.AbsentKeys == 0 {
		n.warnf("nothing was measured: none of the keys is absent")
	}

	if n.html != "" {
		page := in.Page(report.View{All: n.all, Hex: n.hex, HTML: true})
		if err := writePage(n.html, page.Write); err != nil {
			return err
		}
	}
	return n.printReport(in, func() render.Page { return in.Page(report.View{All: n.all, Hex: n.hex}) })
}

// maxAbsentBytes bounds the keys of --absent, which are held in memory.
const maxAbsentBytes = 1 << 30

func (n *inspector) readAbsentKeys(ctx context.Context) error {
	if n.absent.path == "" {
		if n.absent.input != (input.Options{}) {
			return errNoKeyFile("--absent")
		}
		return n.experiment.Validate()
	}

	heldBytes := 0
	return n.absent.each(ctx, n.app, "", func(key []byte) error {
		heldBytes += len(key)
		if heldBytes > maxAbsentBytes || len(n.experiment.Keys) == survey.MaxKeys {
			return fault.Invalid("--absent takes up to %s, or 1 GiB of them", render.Counted(survey.MaxKeys, "key"))
		}
		n.experiment.Keys = append(n.experiment.Keys, bytes.Clone(key))
		return nil
	})
}

func (n *inspector) inspect(ctx context.Context, location target.Location) (*report.Inspection, error) {
	t, err := target.Identify(ctx, location)
	if err != nil {
		return nil, err
	}
	bar := n.progress("measuring")
	defer bar.finish()
	n.experiment.Progress = bar.update
	return t.Inspect(ctx, n.experiment)
}
