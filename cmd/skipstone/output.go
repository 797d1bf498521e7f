package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/render"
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

// writeJSON prints encoded JSON.
func (a *app) writeJSON(line []byte) error {
	if a.terminal {
		line = escapeForTerminal(line)
	}
	_, err := a.stdout.Write(line)
	return err
}

// escapeForTerminal escapes what JSON lets through and could drive a terminal, such as U+009B.
func escapeForTerminal(encoded []byte) []byte {
	var safe []byte
	for _, r := range string(encoded) {
		if r == '\n' || strconv.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe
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
		return render.AppendPrintable(dst, stored)
	default:
		return append(dst, stored...)
	}
}

// printReport prints v as JSON, or its page as text.
func (a *app) printReport(v any, page func() render.Page) error {
	if a.json {
		return a.printJSON(v)
	}
	return page().WriteText(a.stdout)
}
