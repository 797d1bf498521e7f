package main

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
)

// This file reads the values of flags.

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

func rateValue(dst *float64) func(string) error {
	return func(text string) error {
		f, err := parseFraction(text)
		if err != nil {
			return err
		}
		if f <= 0 || f >= 1 {
			return errors.New("a rate is above 0 and below 1, such as 0.01 or 1%")
		}
		*dst = f
		return nil
	}
}

func positiveFloat(dst *float64) func(string) error {
	return func(text string) error {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || f <= 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return errors.New("want a number above 0")
		}
		*dst = f
		return nil
	}
}

func positiveInt[N int | uint64](dst *N) func(string) error {
	return func(text string) error {
		n, err := parseCount(text)
		fits := N(n) >= 0 && uint64(N(n)) == n
		if err != nil || n == 0 || !fits {
			return errors.New("want a whole number above 0")
		}
		*dst = N(n)
		return nil
	}
}

func positiveBytes[N int64 | uint64](dst *N) func(string) error {
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		ambiguous := strings.Contains(text, ",") // the parser drops commas, and would read 1,5GiB as 15 GiB
		if err != nil || ambiguous || N(n) <= 0 {
			return errors.New("want a size above 0, such as 64MiB or 1.5GB")
		}
		*dst = N(n)
		return nil
	}
}

// nonEmpty refuses what an unset shell variable gives, which would pass for the default.
func nonEmpty(dst *string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New("it is empty")
		}
		*dst = text
		return nil
	}
}

// repeated is the value of a flag that may be given several times. It keeps each text once.
type repeated struct {
	values *[]string
	// emptyClears makes an empty text mean "none", where it would be refused.
	emptyClears bool
}

func (r *repeated) Set(text string) error {
	switch {
	case text == "" && r.emptyClears:
		*r.values = nil
	case text == "":
		return errors.New("it is empty")
	case !slices.Contains(*r.values, text):
		*r.values = append(*r.values, text)
	}
	return nil
}

func (*repeated) String() string { return "" }
func (*repeated) Type() string   { return "string" }
