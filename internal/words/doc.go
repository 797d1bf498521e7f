// Package words decides whether a key matches a line of text, and which entries an
// index needs so that it never hides such a line.
//
// A word is a run of ASCII letters, digits and underscores. A key matches where it
// stands in a form of the line with no such byte before it or after it. That is the
// rule of "grep -wF" in the C locale, but a line has two forms: itself, and its plain
// form, in which escapes are decoded and colour codes removed. Where case is ignored,
// each is compared twice: with ASCII letters folded, as by "grep -i", and with all
// letters folded.
//
// It follows that every word of a matching key is a word of one of those forms, with
// the same bytes between neighbours. So an entry may be any word, or any chain of
// words, that is chosen by its own bytes and not by its surroundings. The text's
// entries then include the key's.
package words
