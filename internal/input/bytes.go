package input

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// This file has the tests of bytes that every row goes through.

const eachByte = 0x0101010101010101

// matchingBytes sets the high bit of each of the eight bytes of x that is c, and no other bit.
func matchingBytes(x uint64, c byte) uint64 {
	const lowBits = 0x7f * eachByte
	x ^= uint64(c) * eachByte
	return ^(x&lowBits + lowBits | x | lowBits)
}

// isASCII takes eight bytes at a time.
func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 32; text = text[32:] {
		all |= binary.LittleEndian.Uint64(text) | binary.LittleEndian.Uint64(text[8:]) |
			binary.LittleEndian.Uint64(text[16:]) | binary.LittleEndian.Uint64(text[24:])
	}
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// trimSpace also removes the invisible characters that come with copied text.
func trimSpace(text []byte) []byte {
	if len(text) == 0 || (isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1])) {
		return text
	}
	return trimAnySpace(text)
}

func trimAnySpace(text []byte) []byte { return bytes.TrimFunc(text, isAnySpace) }

func isAnySpace(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' }

func isVisibleASCII(c byte) bool { return c-'!' < utf8.RuneSelf-'!' }

func isBlank(text []byte) bool {
	if len(text) > 0 && isVisibleASCII(text[0]) {
		return false
	}
	return len(trimAnySpace(text)) == 0
}
