package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup"
)

// maxUnfolded is the longest run of like steps that the text form lists in full.
const maxUnfolded = 3

// reasons put each outcome into words.
var reasons = map[lookup.Outcome]string{
	lookup.OutOfRange:     "skipped: its key range excludes the key",
	lookup.FilterNegative: `skipped: its filter says "no"`,
	lookup.FalsePositive:  `read: its filter says "maybe", but it lacks the key`,
	lookup.UnfilteredMiss: "read: no filter was used, and it lacks the key",
	lookup.Found:          "read: it has the value",
	lookup.Deleted:        "read: it has a tombstone, which hides older values",
}

func (g *getter) explainKey(ctx context.Context, key []byte) error {
	e, err := g.store.Explain(ctx, key)
	if err != nil {
		return err
	}
	g.count(key, e.Found)
	if g.json {
		g.beginJSONAnswer(key, e.Value, e.Found)
		g.addJSONSteps(e.Steps)
		return g.end()
	}

	g.begin(key)
	if e.Found {
		g.addValue(e.Value)
	} else {
		g.add("\t(not found)")
	}
	if err := g.end(); err != nil {
		return err
	}
	return g.printSteps(e.Steps)
}

func (g *getter) addJSONSteps(steps []lookup.Step) {
	g.add(`,"steps":[`)
	for i, step := range steps {
		if i > 0 {
			g.add(",")
		}
		g.add(`{"segment":`)
		g.line = jsonstring.Append(g.line, []byte(step.Segment))
		g.add(`,"outcome":"` + step.Outcome.String() + `"}`)
	}
	g.add("]")
}

// printSteps lists the steps, newest segment first, with long runs folded.
func (g *getter) printSteps(steps []lookup.Step) error {
	table := tabwriter.NewWriter(g.stdout, 0, 0, 2, ' ', 0)
	for len(steps) > 0 {
		run := firstRun(steps)
		steps = steps[len(run):]
		if len(run) > maxUnfolded {
			fmt.Fprintf(table, "  %s\t%s\n", render.Counted(len(run), "segment"), describeRun(run))
			continue
		}
		for _, step := range run {
			fmt.Fprintf(table, "  %s\t%s (%s)\n", g.text([]byte(step.Segment)), reasons[step.Outcome], step.Outcome)
		}
	}
	return table.Flush()
}

// firstRun returns the first step, with those after it that can be folded into one line with it.
func firstRun(steps []lookup.Step) []lookup.Step {
	n := 1
	for n < len(steps) && foldTogether(steps[0].Outcome, steps[n].Outcome) {
		n++
	}
	return steps[:n]
}

func isSkip(o lookup.Outcome) bool { return o == lookup.OutOfRange || o == lookup.FilterNegative }

// foldTogether never folds a false positive, which is what the reader is looking for.
func foldTogether(a, b lookup.Outcome) bool {
	if isSkip(a) {
		return isSkip(b)
	}
	return a == lookup.UnfilteredMiss && b == lookup.UnfilteredMiss
}

func describeRun(run []lookup.Step) string {
	if !isSkip(run[0].Outcome) {
		return fmt.Sprintf("read: no filter was used, and they lack the key (%s)", run[0].Outcome)
	}
	counts := map[lookup.Outcome]int64{}
	for _, step := range run {
		counts[step.Outcome]++
	}
	var parts []string
	if n := counts[lookup.FilterNegative]; n > 0 {
		parts = append(parts, fmt.Sprintf("%s by filter (%s)", render.Comma(n), lookup.FilterNegative))
	}
	if n := counts[lookup.OutOfRange]; n > 0 {
		parts = append(parts, fmt.Sprintf("%s by key range (%s)", render.Comma(n), lookup.OutOfRange))
	}
	return "skipped: " + strings.Join(parts, ", ")
}
