// Package report holds the output of inspect, verify, size and rebuild. Each
// report is a struct whose tags are its JSON form, and which lays itself out as
// a page that prints as text or as HTML. It opens no file.
package report

import (
	"encoding/hex"

	"github.com/skipstone/skipstone/internal/render"
)

// keyText shows enough of a key to recognise it: as text if it is text.
func keyText(key []byte, inHex bool) string {
	const maxRunes = 41
	text := string(key)
	switch {
	case len(key) == 0:
		return `""`
	case inHex:
		text = hex.EncodeToString(key)
	case render.Printable(text) != text:
		text = "0x" + hex.EncodeToString(key)
	}
	return render.Shorten(text, maxRunes)
}

type integer interface{ int | int64 | uint64 }

// Ratio returns a / b, and 0 where JSON would otherwise get a NaN.
func Ratio[A, B integer](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
