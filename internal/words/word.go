package words

import (
	"bytes"
	"iter"
)

// isWordByte tells the bytes that words are made of.
var isWordByte = func() (table [256]bool) {
	for _, c := range []byte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz") {
		table[c] = true
	}
	return table
}()

// wordEnd returns the first byte at or after an offset that is in no word, or the end of text.
func wordEnd(text []byte, offset int) int {
	for offset < len(text) && isWordByte[text[offset]] {
		offset++
	}
	return offset
}

// allWords yields each word of text with its offset.
func allWords(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for start := 0; start < len(text); {
			end := wordEnd(text, start)
			if end > start && !yield(start, text[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

// standsAlone reports whether no byte of a word touches text[start:end].
func standsAlone(text []byte, start, end int) bool {
	joinedBefore := start > 0 && isWordByte[text[start-1]]
	joinedAfter := end < len(text) && isWordByte[text[end]]
	return !joinedBefore && !joinedAfter
}

// index returns the first place at or after an offset where key stands in text, byte for
// byte, with no byte of a word before it or after it. If there is none, it returns -1.
func index(text, key []byte, offset int) int {
	for offset <= len(text) {
		at := bytes.Index(text[offset:], key)
		if at < 0 {
			break
		}
		at += offset
		if standsAlone(text, at, at+len(key)) {
			return at
		}
		offset = wordEnd(text, at) + 1
	}
	return -1
}

// Places yields the bounds of each place where a key that is not empty stands in a line, for
// highlighting. A match that is only in the line's plain form has none.
func Places(line, key []byte, ignoreCase bool) iter.Seq2[int, int] {
	if ignoreCase {
		if folded := AppendFolded(nil, line); len(folded) == len(line) {
			line, key = folded, AppendFolded(nil, key)
		} else {
			line, key = appendLower(nil, line), appendLower(nil, key)
		}
	}
	return func(yield func(start, end int) bool) {
		for start := index(line, key, 0); start >= 0; start = index(line, key, start+len(key)) {
			if !yield(start, start+len(key)) {
				return
			}
		}
	}
}
