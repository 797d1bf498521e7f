package main

import (
	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/input"
)

// This file is what the commands that read a user's file share.

// inputFlags adds --hex and the flags that say how to read a file in one of
// the given formats.
func (a *app) inputFlags(c *cobra.Command, opts *input.Options, formats ...string) {
	flags := c.Flags()
	choiceFlag(c, "format", "the file's `format`, if its extension does not say", func(text []byte) error {
		opts.Format = input.Format(text)
		return nil
	}, formats...)
	flags.Func("key", "the key's `column`, by name, by a path such as a.b, or by number from 1 (default: the first)",
		nonEmpty(&opts.Key))
	flags.Func("delimiter", "the `character` between fields, or \\t (default: detected)", nonEmpty(&opts.Delimiter))
	flags.Func("escape", "the `character` before a quote inside a field, if that is not doubled", nonEmpty(&opts.Escape))
	flags.Func("rows", "the `path` of the JSON list whose elements are the rows, such as Records", nonEmpty(&opts.Rows))
	flags.BoolVar(&opts.NoHeader, "no-header", false, "the first row is data, not the names of the columns")
	flags.Func("first-line", "the `line` on which the header is, or else the data starts", positiveInt(&opts.FirstLine))
	flags.BoolVar(&opts.NoQuotes, "no-quotes", false, "quotes in CSV and TSV are ordinary text")
	flags.BoolVar(&opts.Ragged, "ragged", false, "rows may lack their last fields")
	flags.StringVar(&opts.Encoding, "encoding", "", "the file's `encoding`, such as windows-1252, utf-16le or binary (default: UTF-8)")
	flags.BoolVar(&opts.Trim, "trim", false, "remove spaces around the file's keys")
	a.hexFlag(c)
}

// keyFileFlags adds --hex and the flags that say how to read a file of keys.
func (a *app) keyFileFlags(c *cobra.Command, opts *input.Options) {
	a.inputFlags(c, opts, "csv", "tsv", "json", "jsonl", "lines", "parquet")
}

// eachRow visits the rows of a file, and then prints its warnings. It returns
// the reader, at its end.
func (a *app) eachRow(file *input.File, opts input.Options, visit func(*input.Reader) error) (*input.Reader, error) {
	opts.Hex = a.hex
	rows, err := file.NewReader(opts)
	if err != nil {
		return nil, err
	}

	empty := true
	for rows.Next() {
		empty = false
		if err := visit(rows); err != nil {
			return nil, err
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}

	for _, warning := range rows.Warnings() {
		a.warnf("%s", warning)
	}
	if empty {
		a.warnf("%s has no rows", file.Name)
	}
	return rows, nil
}

// followFile starts a bar that moves as the file is read.
func (a *app) followFile(label string, file *input.File) *progress {
	bar := a.byteProgress(label)
	if !file.IsTerminal() {
		file.OnRead = func(doneBytes int64) { bar.update(doneBytes, file.SizeBytes) }
	}
	return bar
}
