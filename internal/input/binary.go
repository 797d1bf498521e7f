package input

import (
	"bytes"
	"unicode/utf8"
)

// This file tells text from other bytes. NULs alone do not: a crash or copytruncate leaves them in logs.

// checkIsText refuses a file by its first bytes after any hole, and leaves those unread.
func checkIsText(lines *lineReader) error {
	const judgedBytes = 8 << 10

	if lines.charset.binary {
		return nil
	}
	if err := lines.skipHole(); err != nil {
		return err
	}
	lines.peek(judgedBytes - 1)
	head := lines.unread()
	if isBinary(head[:min(len(head), judgedBytes)]) {
		return notText("this is not text, so its keys cannot be read")
	}
	return nil
}

// isBinary reports bytes among which too many are of a kind that text seldom has.
func isBinary(sample []byte) bool {
	const numberBytes = 8

	odd, all := 0, 0
	for piece := range bytes.SplitSeq(sample, []byte{0}) {
		// Between NULs, a few bytes that are not all visible are most likely a number.
		isShort := len(piece) <= numberBytes && len(piece) < len(sample)
		mayBeNumber := isShort && (isASCII(piece) || !utf8.Valid(piece))
		all += len(piece)
		for _, c := range piece {
			if isOddControl(c) || (mayBeNumber && !isPlain(c)) {
				odd++
			}
		}
	}

	if all < len(sample) {
		return odd >= 2 && 32*odd > all
	}
	// Few formats have no NUL at all, so this takes more to show.
	return odd >= 8 && 16*odd > all
}

// isPlain reports visible ASCII, and its spaces and line ends.
func isPlain(c byte) bool { return (' ' <= c && c <= '~') || c == '\t' || isLineEnd(c) }

// isOddControl reports a control character that is not a space, a terminal's code or a
// delimiter in use, as 0x01 is in Hive and FIX.
func isOddControl(c byte) bool { return (0x02 <= c && c <= 0x06) || (0x0e <= c && c <= 0x1a) }

// startsAsUTF16 reports text in which NULs take turns with plain characters.
func startsAsUTF16(text []byte) bool {
	if len(text) < utf16SignBytes {
		return false
	}
	for i := 0; i < utf16SignBytes; i += 2 {
		if text[i] != 0 || !isPlain(text[i+1]) {
			return false
		}
	}
	return true
}

// utf16SignBytes is how many bytes startsAsUTF16 needs.
const utf16SignBytes = 6
