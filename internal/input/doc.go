// Package input reads rows from CSV, TSV, JSON, lines of text and Parquet, as people save them.
//
// It has two cursors over the same parsers:
//
//   - A [Reader] is strict. It gives a key and a value for each row of a file that is loaded, or
//     of a list of keys. Where a file can be read in two ways, it stops with an [Error] that
//     names the line and the flag that settles it.
//   - A [Scanner] is lenient. It gives the keys of each row of a file that is searched. A row that
//     a Reader would refuse is given as text, and never costs the rest of the file.
//
// Text passes through these stages:
//
//	magic.go, compression.go, charset.go        bytes to UTF-8, joined up in text.go
//	lines*.go                                   lines
//	table*.go, json*.go, keylist.go, blocks.go  rows, by the format's own parser
//	record.go, or spelling.go                   what all formats do to a key
//
// Parquet enters at the third, in parquet.go. What is odd but has one reading is kept,
// and counted in a warning.
package input
