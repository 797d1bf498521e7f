// Package wordstest states the rule by which a key matches a line in the most naive way,
// sharing no code with the real one, and draws texts and keys that try its corners.
package wordstest

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	escapes = regexp.MustCompile(`\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}` +
		`|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]|%[[:xdigit:]]{2}`)
	colours = regexp.MustCompile(`\x1b\[[0-9:;]*[mK]`)
)

// Plain returns the plain form of a line.
func Plain(line string) string {
	if !strings.ContainsAny(line, "\\%\x1b") {
		return line
	}
	decoded := escapes.ReplaceAllStringFunc(line, func(escape string) (text string) {
		if escape[0] == '%' {
			text, _ = url.PathUnescape(escape)
		} else {
			_ = json.Unmarshal([]byte(`"`+escape+`"`), &text)
		}
		return text
	})
	return colours.ReplaceAllString(decoded, "")
}

// Matches reports whether a key matches a line.
func Matches(line, key string, ignoreCase bool) bool {
	for _, form := range []string{line, Plain(line)} {
		if stands(form, key) {
			return true
		}
		if ignoreCase && (stands(fold(form, unicode.MaxASCII), fold(key, unicode.MaxASCII)) ||
			stands(fold(form, unicode.MaxRune), fold(key, unicode.MaxRune))) {
			return true
		}
	}
	return false
}

func stands(form, key string) bool {
	padded := " " + form + " "
	for at := 1; at+len(key) < len(padded); at++ {
		if padded[at:at+len(key)] == key && !inWord(padded[at-1]) && !inWord(padded[at+len(key)]) {
			return true
		}
	}
	return false
}

func inWord(c byte) bool {
	return c == '_' || c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}

// fold replaces each letter up to highest with the first of its cases.
func fold(text string, highest rune) string {
	var folded strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || r > highest {
			folded.WriteString(text[:size])
		} else {
			for unicode.SimpleFold(r) > r {
				r = unicode.SimpleFold(r)
			}
			folded.WriteRune(unicode.SimpleFold(r))
		}
		text = text[size:]
	}
	return folded.String()
}

var pieces = []string{
	" ", " ", " ", " ", ".", ".", ":", "::", "-", "_", "@", "/", "=", `"`, "\t", "\r",
	"a", "K", "s", "10", "0", "255", "db8", "FE80", "10.0.0.1", "1.2.", "2001:db8::1", "2026:15:04:05", "aa:bb:cc:",
	"req7f3a9c", "REQ7F3A9C", "order", "Order", "example", "kelvins", "12345", "0123456789abcdef0123456789abcdef",
	"é", "É", "josé", "σ", "ς", "Σ", "\u212a", "\u212aELVIN\u017f", "İ", "ß", "订单", "\xff", "\xc3", "\xa9",
	`\`, `\\`, `\n`, `\t`, `\/`, `\u00e9`, `\u00C9`, `\u003c`, `\u0041`, `\u212a`, `\ud83d`, `\ude00`, `\u12`, `\u001b[1m`,
	"%", "%4", "%40", "%2E", "%41", "%C3%A9", "%25", "%0A", "\x1b", "\x1b[", "\x1b[32m", "\x1b[0;1m", "\x1b[K",
}

// Line draws a line of fewer than so many pieces, without a line feed.
func Line(rng *rand.Rand, maxPieces int) string {
	var line strings.Builder
	for range rng.IntN(maxPieces) {
		line.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return line.String()
}

// Key draws a key that often matches the line, or nearly does. It is never empty.
func Key(rng *rand.Rand, line string) string {
	if rng.IntN(2) == 0 {
		line = Plain(line)
	}
	if line == "" {
		return pieces[rng.IntN(len(pieces))]
	}
	start := rng.IntN(len(line))
	end := min(start+1+rng.IntN(16), len(line))
	if rng.IntN(5) > 0 {
		for start > 0 && inWord(line[start-1]) {
			start--
		}
		for end < len(line) && inWord(line[end]) {
			end++
		}
	}
	key := line[start:end]
	if rng.IntN(4) == 0 {
		return strings.ToUpper(key)
	}
	return key
}
