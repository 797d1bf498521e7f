// Package jsonstring quotes bytes as JSON strings, for loops over millions of
// records where encoding/json would allocate for each. Unlike encoding/json it
// never replaces a byte: text that is not UTF-8 passes through unchanged.
package jsonstring

import "fmt"

// escapes holds the spelling of each byte that cannot stand for itself.
var escapes = func() (table [256]string) {
	for c := range 0x20 {
		table[c] = fmt.Sprintf(`\u%04x`, c)
	}
	table['"'] = `\"`
	table['\\'] = `\\`
	table['\n'] = `\n`
	table['\r'] = `\r`
	table['\t'] = `\t`
	return table
}()

// Append appends text as a JSON string, in quotes.
func Append(dst, text []byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for i, c := range text {
		if escapes[c] != "" {
			dst = append(dst, text[copied:i]...)
			dst = append(dst, escapes[c]...)
			copied = i + 1
		}
	}
	dst = append(dst, text[copied:]...)
	return append(dst, '"')
}

// Len returns the length of text as a JSON string, quotes included.
func Len(text []byte) int {
	n := len(`""`)
	for _, c := range text {
		n += max(1, len(escapes[c]))
	}
	return n
}
