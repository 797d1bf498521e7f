package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
)

// inputFlags adds --hex and the flags that say how to read a file in one of
// the given formats.
func (a *app) inputFlags(c *cobra.Command, opts *input.Options, formats ...string) {
	flags := c.Flags()
	choiceFlag(c, "format", "the file's `format`, if its extension does not say", func(text []byte) error {
		opts.Format = input.Format(text)
		return nil
	}, formats...)
	flags.Func("key", "the key's `column`, by name or by number from 1 (default: the first)", nonEmpty(&opts.Key))
	flags.Func("delimiter", "the `character` between fields, or \\t (default: detected)", nonEmpty(&opts.Delimiter))
	flags.BoolVar(&opts.NoHeader, "no-header", false, "the first row is data, not the names of the columns")
	flags.Func("first-line", "the `line` on which the header is, or else the data starts", positiveInt(&opts.FirstLine))
	flags.BoolVar(&opts.NoQuotes, "no-quotes", false, "quotes in a table are ordinary text")
	flags.BoolVar(&opts.Ragged, "ragged", false, "rows may lack their last fields")
	flags.StringVar(&opts.Encoding, "encoding", "", "the file's `encoding`, such as windows-1252, utf-16le or binary (default: UTF-8)")
	flags.BoolVar(&opts.Trim, "trim", false, "remove spaces around the file's keys")
	a.hexFlag(c)
}

// nonEmpty refuses what an unset shell variable gives, which would pass for the default.
func nonEmpty(dst *string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New("it is empty")
		}
		*dst = text
		return nil
	}
}

// keyFileFlags adds --hex and the flags that say how to read a file of keys.
func (a *app) keyFileFlags(c *cobra.Command, opts *input.Options) {
	a.inputFlags(c, opts, "csv", "tsv", "jsonl", "lines")
}

// eachKey visits the keys of a file, or of standard input for "-". A key is
// valid only during its call.
func (a *app) eachKey(ctx context.Context, path string, opts input.Options, visit func(key []byte) error) error {
	file, err := input.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	opts.KeysOnly = true
	return a.eachRow(file, opts, func(r *input.Reader) error { return visit(r.Key()) })
}

// eachRow visits the rows of a file, and then prints its warnings.
func (a *app) eachRow(file *input.File, opts input.Options, visit func(*input.Reader) error) error {
	opts.Hex = a.hex
	rows, err := input.NewReader(file.Name, file, opts)
	if err != nil {
		return err
	}
	empty := true
	for rows.Next() {
		empty = false
		if err := visit(rows); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	for _, warning := range rows.Warnings() {
		a.warnf("%s", warning)
	}
	if empty {
		a.warnf("%s has no rows", file.Name)
	}
	return nil
}

// parseKey reads a key that was given on the command line.
func (a *app) parseKey(text string) ([]byte, error) {
	if !a.hex {
		return []byte(text), nil
	}
	key, err := input.AppendHex(nil, []byte(text))
	if err != nil {
		return nil, fault.Invalid("with --hex, %w", err)
	}
	return key, nil
}
