package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestPercentagesAreExact(t *testing.T) {
	for text, want := range map[string]float64{"0.01": 0.01, "1%": 0.01, "0.07%": 0.0007, "1e-10 %": 1e-12} {
		if got, err := parseFraction(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "%", "0,1%", "NaN", "inf%"} {
		if got, err := parseFraction(text); err == nil {
			t.Errorf("%q passes for %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]uint64{"64MiB": 64 << 20, "1.5 GB": 1.5e9, "100": 100, "1,5GiB": 0, "0": 0, "-1": 0, "lots": 0} {
		var got uint64
		if err := positiveBytes(&got)(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	var manual string
	for _, page := range []string{"cli.md", "input.md", "find.md"} {
		manual += string(must(os.ReadFile("../../docs/" + page)))
	}
	for _, c := range newApp().commands() {
		c.Flags().VisitAll(func(f *pflag.Flag) {
			if !strings.Contains(manual, "`--"+f.Name+"`") && !strings.Contains(manual, "`--"+f.Name+" ") {
				t.Errorf("the manual lacks --%s of %s", f.Name, c.Name())
			}
		})
		if c.Short == "" || !strings.Contains(c.Example, "skipstone "+c.Name()) {
			t.Errorf("the help of %s lacks a summary or an example", c.Name())
		}
	}
}
