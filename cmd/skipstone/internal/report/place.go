package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// Place is where a store is, as a command line would say it.
type Place struct {
	Path string
	// Flags are those without which a command would not reach it.
	Flags []string
}

// Command returns a line that can be pasted into a shell.
func (p Place) Command(verb string, flags ...string) string {
	location := p.Path
	if strings.HasPrefix(location, "-") {
		location = "./" + location // or it would pass for a flag
	}
	line := "skipstone " + verb + " " + render.ShellWord(location)
	for _, flag := range slices.Concat(flags, p.Flags) {
		line += " " + render.ShellWord(flag)
	}
	return line
}

// RebuildCommand returns the command line that rebuilds the store with opts.
func (p Place) RebuildCommand(opts store.RebuildOptions) string {
	var flags []string
	if reads := opts.Budget.WastedReads; reads != 0 {
		flags = append(flags, "--wasted-reads", strconv.FormatFloat(reads, 'g', -1, 64))
	}
	if n := opts.Budget.MemoryBytes; n != 0 {
		flags = append(flags, "--memory", exactSize(n))
	}
	if opts.DamagedOnly {
		flags = append(flags, "--damaged-only")
	}
	return p.Command("rebuild", flags...)
}

// exactSize writes a positive size in the largest unit that loses nothing.
func exactSize(n uint64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n%1024 == 0 && len(units) > 1 {
		n /= 1024
		units = units[1:]
	}
	return strconv.FormatUint(n, 10) + units[0]
}

// Hint puts advice into words, with its command.
func (p Place) Hint(a *store.Advice) render.Note {
	text := "Some filters are damaged. Lookups are still right, and this repairs them:"
	if !a.Rebuild.DamagedOnly {
		text = fmt.Sprintf("A miss is expected to waste %s reads. With %s of filters, this brings it down to %s:",
			render.Number(a.WastedReads), render.Bytes(a.FilterBytes), render.Number(a.Rebuild.Budget.WastedReads))
	}
	return render.Note{Text: text, Command: p.RebuildCommand(a.Rebuild), Warning: true}
}

// UnroutedHint says how many segments no routing filter covers, and gives the command that routes them.
func (p Place) UnroutedHint(segments int, oldFormat bool) render.Note {
	text := fmt.Sprintf("No routing filter covers %s, so lookups ask each one's own filter. ", render.Counted(segments, "segment"))
	if oldFormat {
		text += "Once no earlier release reads this store, this routes them without rewriting any, as would any other commit:"
	} else {
		text += "The next commit routes them, and so does this:"
	}
	return render.Note{Text: text, Command: p.Command("upgrade")}
}
