// Command peers measures Skipstone's filters beside those of other Go libraries
// and prints Markdown tables. It is a module of its own, so that those
// libraries stay out of Skipstone's go.mod. From the repository's root:
//
//	go run -C bench/peers .
//
// The folders below compare stores with Pebble and RocksDB, and filters that change.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/workload"
)

// Shorter keys would repeat among the millions that are drawn.
const minKeyBytes = 8

type config struct {
	keyCounts, ribbonKeyCounts              counts
	only                                    *regexp.Regexp
	keyBytes, rounds, rateProbes, largeKeys int
}

// counts is a flag's list of positive numbers.
type counts []int

func (c *counts) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(*c), "[]"), " ", ",")
}

func (c *counts) Set(text string) error {
	*c = nil
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a count of keys", field)
		}
		*c = append(*c, n)
	}
	return nil
}

func main() {
	c := config{keyCounts: counts{100_000, 1_000_000}, ribbonKeyCounts: counts{1000, 10_000, 100_000, 1_000_000}}
	flag.Var(&c.keyCounts, "keys", "key `counts` of the comparison; empty skips it")
	flag.Var(&c.ribbonKeyCounts, "ribbon-keys", "key `counts` of the table of ribbon sizes; empty skips it")
	flag.IntVar(&c.keyBytes, "key-bytes", workload.KeyBytes, "length of the keys in the comparison, at least 8")
	flag.IntVar(&c.rounds, "rounds", 7, "how many times to time everything; the best counts")
	flag.IntVar(&c.rateProbes, "rate-probes", 1<<23, "absent keys behind each measured rate")
	flag.IntVar(&c.largeKeys, "large-keys", 64_000_000,
		"keys in the filters of the batch test, which takes 25 bytes of memory for each; 0 skips it")
	flag.Func("only", "compare only the filters whose names match `regexp`", func(text string) (err error) {
		c.only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(os.Stdout, c); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(w io.Writer, c config) error {
	if c.rounds < 1 || c.rateProbes < 1 || c.largeKeys < 0 || c.keyBytes < minKeyBytes {
		return errors.New("-rounds and -rate-probes must be at least 1, -large-keys at least 0, and -key-bytes at least 8")
	}
	all := slices.DeleteFunc(contenders(), func(entry contender) bool {
		return c.only != nil && !c.only.MatchString(entry.name)
	})
	if len(all) == 0 {
		return fmt.Errorf("no filter's name matches %q", c.only)
	}
	for _, n := range c.keyCounts {
		results, err := measure(all, n, c)
		if err != nil {
			return err
		}
		printResults(w, n, c.keyBytes, results)
		printRatios(w, results)
	}
	if len(c.ribbonKeyCounts) > 0 {
		if err := printRibbonSizes(w, c.ribbonKeyCounts); err != nil {
			return err
		}
	}
	if c.largeKeys == 0 {
		return nil
	}
	return printBatches(w, c)
}
