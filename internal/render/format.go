package render

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

type integer interface{ int | int64 | uint64 }

// Comma prints a count with separators: "1,200".
func Comma[N integer](n N) string { return humanize.Comma(int64(n)) }

// Counted prints a count with its noun: "1 key", "1,200 keys".
func Counted[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Comma(n) + " " + noun
}

// Decimals prints v with a fixed number of decimal places.
func Decimals(v float64, places int) string { return strconv.FormatFloat(v, 'f', places, 64) }

// Rounded prints three significant digits, or two below 1. Unlike [Number] it
// uses no exponent or suffix, and keeps every whole digit.
func Rounded(v float64) string {
	if v >= 99.5 || v <= 0 {
		return Comma(int64(math.Round(v)))
	}
	digits := 3
	if v < 1 {
		digits = 2
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return Decimals(rounded, -1)
}

// Number prints three or four significant digits, with k, M, G or T from 10,000.
func Number(v float64) string {
	suffix := ""
	if math.Abs(v) >= 9999.5 {
		for _, suffix = range []string{"k", "M", "G", "T"} {
			v /= 1000
			if math.Abs(v) < 999.5 {
				break
			}
		}
	}
	if math.Abs(v) >= 999.5 {
		return strconv.FormatFloat(v, 'f', 0, 64) + suffix
	}
	return strconv.FormatFloat(v, 'g', 3, 64) + suffix
}

// Percent prints a fraction as a percentage, or in exponent form when the
// zeros would be too many to count.
func Percent(v float64) string {
	if v != 0 && math.Abs(v) < 0.9995e-5 {
		return strconv.FormatFloat(v, 'g', 2, 64)
	}
	return strconv.FormatFloat(100*v, 'g', 3, 64) + "%"
}

// Bytes prints a size in binary units: "1.5 MiB". Every size on a page goes through it.
func Bytes[N integer | float64](n N) string {
	v := float64(n)
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for math.Round(v) >= 1024 && len(units) > 1 {
		v /= 1024
		units = units[1:]
	}
	return Number(v) + " " + units[0]
}

// DecimalBytes prints a size for an axis whose ticks are powers of ten.
func DecimalBytes(v float64) string { return humanize.SIWithDigits(v, 1, "B") }

// Duration prints nanoseconds in the unit that suits them.
func Duration(ns float64) string {
	switch {
	case ns < 999.5:
		return Rounded(math.Round(ns)) + " ns"
	case ns < 999.5e3:
		return Rounded(ns/1e3) + " µs"
	case ns < 999.5e6:
		return Rounded(ns/1e6) + " ms"
	}
	return Rounded(ns/1e9) + " s"
}

// Printable escapes what could drive a terminal or break a line. Names and
// error messages may quote stored bytes.
func Printable(s string) string { return string(AppendPrintable(nil, []byte(s))) }

// AppendPrintable appends text, with Go's escapes for control characters,
// invisible ones and bytes that are not UTF-8.
func AppendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		invalid := r == utf8.RuneError && size == 1
		if strconv.IsGraphic(r) && !invalid {
			dst = append(dst, text[:size]...)
		} else {
			quoted := strconv.Quote(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}

var plainWord = regexp.MustCompile(`^[\w+./:@%,=-]+$`)

// ShellWord quotes s so that a printed command can be pasted.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Shorten cuts s to limit runes. It keeps both ends, since names tend to differ
// at one of them.
func Shorten(s string, limit int) string {
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	head := (limit - 1) / 2
	tail := limit - 1 - head
	return string(runes[:head]) + "…" + string(runes[len(runes)-tail:])
}
