package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// Place is where a store is, as a command line would say it.
type Place struct {
	Location string
	// Flags are those without which a command would not reach it.
	Flags []string
}

// command returns a line that can be pasted into a shell.
func (p Place) command(verb string, flags ...string) string {
	location := p.Location
	if strings.HasPrefix(location, "-") {
		location = "./" + location
	}
	line := "skipstone " + verb + " " + shellWord(location)
	for _, flag := range slices.Concat(flags, p.Flags) {
		line += " " + shellWord(flag)
	}
	return line
}

// rebuildCommand is the command line for opts.
func (p Place) rebuildCommand(opts store.RebuildOptions) string {
	var flags []string
	if opts.Filter.Kind != 0 {
		flags = append(flags, "--filter", opts.Filter.Kind.String())
	}
	names := []string{"--fpr", "--bits-per-key", "--wasted-reads"}
	for i, value := range []float64{opts.Filter.FalsePositiveRate, opts.Filter.BitsPerKey, opts.Budget.WastedReads} {
		if value != 0 {
			flags = append(flags, names[i], strconv.FormatFloat(value, 'g', -1, 64))
		}
	}
	if n := opts.Budget.MemoryBytes; n != 0 {
		flags = append(flags, "--memory", exactSize(n))
	}
	if opts.DamagedOnly {
		flags = append(flags, "--damaged-only")
	}
	return p.command("rebuild", flags...)
}

func exactSize(n uint64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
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
	return render.Note{Text: text, Command: p.rebuildCommand(a.Rebuild), Warning: true}
}

// Settings are what a store's next segment would be written with.
type Settings struct {
	Kind        bloomblock.Kind     `json:"kind"`
	Rate        float64             `json:"fpr,omitempty"`
	BitsPerKey  float64             `json:"bits_per_key,omitempty"`
	Compression segment.Compression `json:"compression"`
	PrefixRule  segment.PrefixRule  `json:"prefix_rule"`
}

func settingsOf(o segment.Options) *Settings {
	s := &Settings{
		Kind: cmp.Or(o.Filter.Kind, bloomblock.Bloom), Rate: o.Filter.FalsePositiveRate, BitsPerKey: o.Filter.BitsPerKey,
		Compression: cmp.Or(o.Compression, segment.S2), PrefixRule: cmp.Or(o.PrefixRule, segment.NoPrefix()),
	}
	if s.BitsPerKey == 0 {
		s.Rate = cmp.Or(s.Rate, filter.DefaultRate)
	}
	return s
}

func (s *Settings) String() string {
	strength := render.Percent(s.Rate)
	if s.BitsPerKey != 0 {
		strength = render.Number(s.BitsPerKey) + " bits a key"
	}
	return fmt.Sprintf("%v filters at %s, compression %v, prefix rule %v", s.Kind, strength, s.Compression, s.PrefixRule)
}

// OfStore describes an inspected store.
func OfStore(place Place, found *store.Inspection) *Inspection {
	in := &Inspection{
		Location: place.Location, Type: typeStore, Generation: found.Generation, MaxOverlap: found.MaxOverlap,
		Settings: settingsOf(found.Settings), Segments: make([]Segment, len(found.Segments)),
	}
	for i, d := range found.Segments {
		s := segmentOf(d.Name, d.Summary)
		s.MissShare, s.Filter = d.MissShare, filterOf(d.Filter, s.Keys, d.FilterErr)
		s.Filter.setMeasured(d.FalsePositives, found.AbsentKeys)
		in.Segments[i] = s
	}
	in.addTotals()
	if found.AbsentKeys+found.PresentKeys > 0 {
		in.Measured = &Measured{found.AbsentKeys, found.PresentKeys, found.MeasuredWastedReads}
	}
	in.noteProblems(place)
	if found.Advice != nil {
		hint := place.Hint(found.Advice)
		in.Hint, in.notes = hint.Command, append(in.notes, hint)
	}
	return in
}

// noteProblems says what is wrong with the first unhealthy filter, and how to
// learn the rest.
func (in *Inspection) noteProblems(place Place) {
	var first string
	count := 0
	for _, s := range in.Segments {
		if s.Filter.Problem != "" {
			first, count = cmp.Or(first, s.Filter.Problem), count+1
		}
	}
	if count > 0 {
		text := fmt.Sprintf("Not healthy: %s. The first cause is %s. This lists every fault:", render.Counted(count, "filter"), first)
		in.notes = append(in.notes, render.Note{Text: text, Command: place.command("verify"), Warning: true})
	}
}
