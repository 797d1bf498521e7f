// Skipstone loads, queries, inspects and benchmarks stores of filtered
// segments. Run "skipstone --help" for the commands.
package main

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// version is set by the linker in a release build.
var version string

// app is what every command shares.
type app struct {
	// stdout keeps its first error, which the last flush reports. A command
	// need check its writes only to stop early.
	stdout *bufio.Writer
	stderr *console
	logger *slog.Logger // warnings, as plain lines on stderr
	s3     s3Flags

	terminal bool // stdout is a terminal
	json     bool // --json
	hex      bool // --hex, on the commands that call hexFlag
	running  bool // the command line was accepted, so an error is not about usage
}

func main() {
	// Go's collector knows nothing of a container's cap, and would let garbage pass it. Elsewhere this does nothing.
	go func() { _, _ = memlimit.Set() }()

	ctx, stop := catchSignals(context.Background())
	code := newApp().run(ctx, os.Args[1:])
	stop()
	os.Exit(code)
}

func newApp() *app {
	stderr := &console{out: os.Stderr, terminal: isTerminal(os.Stderr)}
	return &app{
		stdout:   bufio.NewWriterSize(os.Stdout, 64<<10),
		stderr:   stderr,
		logger:   slog.New(&warningHandler{console: stderr}),
		terminal: isTerminal(os.Stdout),
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.loadCommand(), a.getCommand(), a.deleteCommand(), a.dumpCommand(),
		a.indexCommand(), a.findCommand(),
		a.inspectCommand(), a.verifyCommand(), a.sizeCommand(),
		a.rebuildCommand(), a.compactCommand(), a.upgradeCommand(), a.exportCommand(),
		a.benchCommand(),
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "skipstone",
		Short: "Find a key among thousands of segments without opening the ones that lack it",
		Long: `Skipstone finds a key among thousands of immutable segments without opening the
ones that do not hold it. A STORE is a directory or s3://bucket/prefix.

Exit codes:
  0  done; for get and find, every key was found
  1  get, find: some key is absent
  2  bad usage or bad input; nothing was changed
  3  damage: found by verify, or preventing an answer
  4  I/O error, no store there, or a file that index or find cannot read
  5  written by a newer version
  6  it is unknown whether the commit took effect`,
		Example: `  printf 'id,name\n007,Ann\n008,Bob\n' > demo.csv
  skipstone load demo.db demo.csv --key id
  skipstone get demo.db 007 --explain
  skipstone inspect demo.db

  skipstone index traces.idx traces/ --key trace_id
  skipstone find traces.idx 4bf92f35
  skipstone bench`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("skipstone {{.Version}}\n")
	root.SetOut(a.stdout)
	root.SetErr(io.Discard) // run prints each error once
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results as JSON")
	a.s3.register(root)

	cobra.EnableCommandSorting = false
	for _, c := range a.commands() {
		c.Flags().SortFlags = false
		body := c.RunE
		c.RunE = func(c *cobra.Command, args []string) error {
			a.running = true
			return body(c, args)
		}
		root.AddCommand(c)
	}
	putExamplesFirst(root)
	refuseUnknownHelpTopics(root)
	requireCompletionShell(root)
	return root
}

// run carries out one command line and returns its exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.PersistentPreRunE = func(c *cobra.Command, _ []string) error { return refuseConflictingRepeats(c, args) }
	c, err := root.ExecuteContextC(ctx)

	flushErr := a.stdout.Flush()
	switch {
	case flushErr != nil && (err == nil || isBareExit(err)):
		err = flushErr
	case err != nil && !a.running:
		a.stderr.printf("%v\nRun '%s --help' for usage.", err, c.CommandPath())
		return int(exitUsage)
	}
	return int(a.report(ctx, err))
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
