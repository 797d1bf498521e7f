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
	table['"'], table['\\'] = `\"`, `\\`
	table['\n'], table['\r'], table['\t'] = `\n`, `\r`, `\t`
	return table
}()

// Append appends text in quotes.
func Append(dst, text []byte) []byte {
	dst = append(dst, '"')
	plain := 0
	for i, c := range text {
		if escapes[c] != "" {
			dst = append(append(dst, text[plain:i]...), escapes[c]...)
			plain = i + 1
		}
	}
	return append(append(dst, text[plain:]...), '"')
}

// Len returns the number of bytes that Append adds.
func Len(text []byte) int {
	n := len(`""`)
	for _, c := range text {
		n += max(1, len(escapes[c]))
	}
	return n
}
