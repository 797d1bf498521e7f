package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
)

// filterFlags adds --filter, --fpr and --bits-per-key. What is not given
// stays zero, which inherits the store's setting.
func filterFlags(c *cobra.Command, opts *bloomblock.Options) {
	choiceFlag(c, "filter", "the `kind` of filter", opts.Kind.UnmarshalText, "bloom", "blocked", "ribbon")
	c.Flags().Func("fpr", "each filter's false-positive `rate`, as 0.01 or 1%", rateValue(&opts.FalsePositiveRate))
	c.Flags().Func("bits-per-key", "size each filter by `bits` per key instead of by a rate", positiveFloat(&opts.BitsPerKey))
	c.MarkFlagsMutuallyExclusive("fpr", "bits-per-key")
}

// budgetFlags adds --memory and --wasted-reads to a command that has the filter flags.
func budgetFlags(c *cobra.Command, budget *bloomblock.Budget) {
	c.Flags().Func("memory", "the `size` that all the filters may take together, such as 64MiB", positiveBytes(&budget.MemoryBytes))
	c.Flags().Func("wasted-reads", "the `number` of reads that a miss may waste in the whole store, such as 0.01",
		positiveFloat(&budget.WastedReads))
	c.MarkFlagsMutuallyExclusive("fpr", "bits-per-key", "memory", "wasted-reads")
}

// routingFlag adds --routing, which asks for what every store has.
func routingFlag(c *cobra.Command) {
	c.Flags().Bool("routing", false, "use routing filters, as every store does")
}

// filterFlagNames are the flags that filterFlags adds.
var filterFlagNames = []string{"filter", "fpr", "bits-per-key"}

// refuseFilterFlags is the argument check of a command that sizes a store's routing filters.
func refuseFilterFlags(c *cobra.Command, _ []string) error {
	for _, name := range filterFlagNames {
		if c.Flags().Changed(name) {
			return fault.Invalid("--%s is for a segment's own filter, which load sets; "+
				"a store's routing filters take a budget: --wasted-reads or --memory", name)
		}
	}
	return nil
}

// choiceFlag adds a flag that takes one of a few words, in any case, and
// completes them.
func choiceFlag(c *cobra.Command, name, usage string, set func([]byte) error, choices ...string) {
	last := len(choices) - 1
	list := strings.Join(choices[:last], ", ") + " or " + choices[last]
	c.Flags().Func(name, usage+": "+list, func(text string) error {
		for _, choice := range choices {
			if strings.EqualFold(choice, text) {
				return set([]byte(choice))
			}
		}
		return errors.New("want " + list)
	})
	_ = c.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// refuseConflictingRepeats refuses a flag that is given twice with different
// values, of which the last would win in silence.
func refuseConflictingRepeats(c *cobra.Command, args []string) error {
	if c.DisableFlagParsing {
		return nil
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(c.Flags())

	seen := map[*pflag.Flag]string{}
	return flags.ParseAll(args, func(f *pflag.Flag, value string) error {
		_, takesMany := f.Value.(*repeated)
		if earlier, repeats := seen[f]; repeats && earlier != value && !takesMany {
			return fault.Invalid("--%s is given twice, as %q and as %q, and takes one value", f.Name, earlier, value)
		}
		seen[f] = value
		return nil
	})
}

// arguments checks the positional arguments against their names. A last name
// in brackets is optional.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			missing := names[len(args)]
			if !strings.HasPrefix(missing, "[") {
				return fault.Invalid("missing %s", missing)
			}
		}
		if len(args) > len(names) {
			return fault.Invalid("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
