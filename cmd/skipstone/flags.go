package main

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/internal/fault"
)

// filterFlags adds --filter, --fpr and --bits-per-key. What is not given
// stays zero, which inherits the store's setting.
func filterFlags(c *cobra.Command, opts *bloomblock.Options) {
	choiceFlag(c, "filter", "the `kind` of filter", opts.Kind.UnmarshalText, "bloom", "blocked", "ribbon")
	c.Flags().Func("fpr", "each filter's false-positive `rate`, as 0.01 or 1%", func(text string) (err error) {
		if opts.FalsePositiveRate, err = parseFraction(text); err != nil {
			return err
		}
		if opts.FalsePositiveRate <= 0 || opts.FalsePositiveRate >= 1 {
			return errors.New("a rate is above 0 and below 1, such as 0.01 or 1%")
		}
		return nil
	})
	c.Flags().Func("bits-per-key", "size each filter by `bits` per key instead of by a rate", positiveFloat(&opts.BitsPerKey))
	c.MarkFlagsMutuallyExclusive("fpr", "bits-per-key")
}

// budgetFlags adds --memory and --wasted-reads, after filterFlags.
func budgetFlags(c *cobra.Command, budget *bloomblock.Budget) {
	c.Flags().Func("memory", "the `size` that all the filters may take together, such as 64MiB", positiveBytes(&budget.MemoryBytes))
	c.Flags().Func("wasted-reads", "the `number` of reads that a miss may waste in the whole store, such as 0.01", positiveFloat(&budget.WastedReads))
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
	list := strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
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
	flags, seen := pflag.NewFlagSet("", pflag.ContinueOnError), map[*pflag.Flag]string{}
	flags.AddFlagSet(c.Flags())
	return flags.ParseAll(args, func(f *pflag.Flag, value string) error {
		if earlier, repeated := seen[f]; repeated && earlier != value {
			return fault.Invalid("--%s is given twice, as %q and as %q, and takes one value", f.Name, earlier, value)
		}
		seen[f] = value
		return nil
	})
}

// parseFraction reads 0.01 or 1%.
func parseFraction(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	f, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New("want a number such as 0.01 or 1%")
	}
	if percent {
		// Dividing by 100 would round twice, and 0.07% would differ from 0.0007.
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		return strconv.ParseFloat(mantissa+"e"+strconv.Itoa(power-2), 64)
	}
	return f, nil
}

var groupedDigits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,3}([,_]\d{3})+$`) })

// parseCount reads 1000000, 1,000,000, 1_000_000 or 1e6.
func parseCount(text string) (uint64, error) {
	if groupedDigits().MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "").Replace(text)
	}
	// Where thousands are set off by points, 1.000 is a thousand.
	ambiguous := strings.Contains(text, ".") && !strings.ContainsAny(text, "eE")
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || ambiguous || f < 0 || f != math.Trunc(f) || f > float64(sizing.MaxCount) {
		return 0, errors.New("want a whole number up to 1e15")
	}
	return uint64(f), nil
}

// The setters below refuse zero, which the libraries take for "not set".

func positiveFloat(dst *float64) func(string) error {
	return func(text string) error {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f > 0) || math.IsInf(f, 0) {
			return errors.New("want a number above 0")
		}
		*dst = f
		return nil
	}
}

func positiveInt[N int | uint64](dst *N) func(string) error {
	return func(text string) error {
		n, err := parseCount(text)
		if err != nil || n == 0 || N(n) < 0 || uint64(N(n)) != n {
			return errors.New("want a whole number above 0")
		}
		*dst = N(n)
		return nil
	}
}

func positiveBytes[N int64 | uint64](dst *N) func(string) error {
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		// The parser drops commas, and would read 1,5GiB as 15 GiB.
		if err != nil || N(n) <= 0 || strings.Contains(text, ",") {
			return errors.New("want a size above 0, such as 64MiB or 1.5GB")
		}
		*dst = N(n)
		return nil
	}
}

// arguments checks the positional arguments against their names. A last name
// in brackets is optional.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if n := len(args); n < len(names) && !strings.HasPrefix(names[n], "[") {
			return fault.Invalid("missing %s", names[n])
		}
		if len(args) > len(names) {
			return fault.Invalid("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
