package main

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/internal/render"
)

// recordPrinter prints a line for each record of get and dump. There can be
// hundreds of millions, so it builds them by hand in one buffer.
type recordPrinter struct {
	*app
	hexValues bool
	line      []byte
	unclear   int // records in text that cannot be read back from it
}

func (p *recordPrinter) flags(c *cobra.Command) {
	c.Flags().BoolVar(&p.hexValues, "hex-values", false, "print values in hexadecimal")
}

// begin starts a line with a key.
func (p *recordPrinter) begin(key []byte) {
	p.line = p.line[:0]
	if p.json {
		p.add("{")
		p.line = appendMember(p.line, "key", key, p.hex)
		return
	}
	p.line = p.appendText(p.line, key, p.hex)
}

// beginBareValue starts a line of text that has a value and no key.
func (p *recordPrinter) beginBareValue(value []byte) {
	p.line = p.appendText(p.line[:0], value, p.hexValues)
}

// addValue follows the key with its value.
func (p *recordPrinter) addValue(value []byte) {
	if p.json {
		p.add(",")
		p.line = appendMember(p.line, "value", value, p.hexValues)
		return
	}
	p.add("\t")
	p.line = p.appendText(p.line, value, p.hexValues)
	if !p.terminal && isUnclear(p.line) {
		p.unclear++
	}
}

// isUnclear reports whether a key or value has put a tab or a line end in its line.
func isUnclear(line []byte) bool {
	return bytes.Count(line, []byte{'\t'}) > 1 || bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0
}

// warnOfUnclear follows the last record.
func (p *recordPrinter) warnOfUnclear() {
	if p.unclear > 0 {
		_ = p.stdout.Flush() // the last flush reports a failure
		p.warnf("there are tabs or line ends within %s, so this text cannot be split back into the same records; use --json",
			render.Counted(p.unclear, "record"))
	}
}

// add appends text as it is.
func (p *recordPrinter) add(text string) { p.line = append(p.line, text...) }

// end prints the line.
func (p *recordPrinter) end() error {
	if p.json {
		p.add("}\n")
		return p.writeJSON(p.line)
	}
	p.add("\n")
	_, err := p.stdout.Write(p.line)
	return err
}

// appendMember writes "name":"text", or "name_hex" for what JSON cannot hold.
func appendMember(dst []byte, name string, stored []byte, inHex bool) []byte {
	dst = append(dst, '"')
	dst = append(dst, name...)
	if inHex || !utf8.Valid(stored) {
		dst = append(dst, `_hex":"`...)
		dst = hex.AppendEncode(dst, stored)
		return append(dst, '"')
	}
	dst = append(dst, `":`...)
	return jsonstring.Append(dst, stored)
}
