package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

// hexFlag gives a command that reads or prints keys its --hex.
func (a *app) hexFlag(c *cobra.Command) {
	c.Flags().BoolVar(&a.hex, "hex", false, "read and print keys in hexadecimal")
}

// printJSON prints v as one line.
func (a *app) printJSON(v any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return a.writeJSON(line.Bytes())
}

// writeJSON prints encoded JSON. JSON lets through characters that drive a
// terminal, such as U+009B, so there they are escaped too.
func (a *app) writeJSON(line []byte) error {
	if a.terminal {
		var safe []byte
		for _, r := range string(line) {
			if r == '\n' || strconv.IsGraphic(r) {
				safe = utf8.AppendRune(safe, r)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				safe = fmt.Appendf(safe, `\u%04x`, unit)
			}
		}
		line = safe
	}
	_, err := a.stdout.Write(line)
	return err
}

// text is stored bytes as the text forms print them: escaped on a terminal,
// and unchanged in a pipe or file.
func (a *app) text(stored []byte) string { return string(a.appendText(nil, stored, false)) }

func (a *app) appendText(dst, stored []byte, inHex bool) []byte {
	switch {
	case a.terminal && len(stored) == 0:
		return append(dst, `""`...)
	case inHex:
		return hex.AppendEncode(dst, stored)
	case a.terminal:
		return appendPrintable(dst, stored)
	default:
		return append(dst, stored...)
	}
}

// appendPrintable writes control characters, invisible ones and bytes that
// are not UTF-8 as Go's escapes.
func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			dst = append(dst, text[:size]...)
		} else {
			quoted := strconv.Quote(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}

// counted is a number with its noun: "1 row", "1,200 rows".
func counted[N int | int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
