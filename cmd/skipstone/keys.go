package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/segment"
)

// inputFlags adds --hex and the flags that say how to read a file in one of
// the given formats.
func (a *app) inputFlags(c *cobra.Command, opts *input.Options, formats ...string) {
	flags := c.Flags()
	choiceFlag(c, "format", "the file's `format`, if its extension does not say", func(text []byte) error {
		opts.Format = input.Format(text)
		return nil
	}, formats...)
	flags.Func("key", "the key's `column`, by name, by a path such as a.b, or by number from 1 (default: the first)", nonEmpty(&opts.Key))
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

// parseKey reads a key that was given on the command line.
func (a *app) parseKey(text string) (key []byte, err error) {
	if !a.hex {
		key = []byte(text)
	} else if key, err = input.AppendHex(nil, []byte(text)); err != nil {
		return nil, fault.Invalid("with --hex, %w", err)
	}
	if len(key) > segment.MaxKeyBytes {
		return nil, fault.Invalid("the key is longer than the limit of %d KiB", segment.MaxKeyBytes>>10)
	}
	return key, nil
}

// quoteKey is a key as a message names it.
func (a *app) quoteKey(key []byte) string {
	if a.hex {
		return fmt.Sprintf("%.200x", key)
	}
	return fmt.Sprintf("%.200q", key)
}

// keySource is the "KEY... | --keys FILE" of a command.
type keySource struct {
	given [][]byte
	path  string
	input input.Options

	onWait func() error // see input.File
	quiet  bool         // no progress bar

	column string // the name of the file's key column, once a row is read
}

func (k *keySource) flags(a *app, c *cobra.Command) {
	c.Flags().Func("keys", "read the keys from a `file`, or from standard input for -", nonEmpty(&k.path))
	a.keyFileFlags(c, &k.input)
	c.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if errors.As(err, new(*pflag.NotExistError)) {
			return fmt.Errorf("%w (a key that starts with a dash goes after --)", err)
		}
		return err
	})
}

func (k *keySource) checkArguments(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("missing STORE")
	case k.path == "" && len(args) == 1:
		return errors.New("missing KEY, or --keys FILE")
	case k.path != "" && len(args) > 1:
		return errors.New("give keys either as arguments or with --keys, not both")
	case k.path == "" && k.input != input.Options{}:
		return errNoKeyFile("--keys")
	}
	return nil
}

func errNoKeyFile(flag string) error {
	return fault.Invalid("--key, --format, --trim and the like say how to read %s FILE, which is missing", flag)
}

func (k *keySource) parse(a *app, args []string) error {
	for _, arg := range args {
		key, err := a.parseKey(arg)
		if err != nil {
			return err
		}
		k.given = append(k.given, key)
	}
	return nil
}

// most returns about how many keys there can be, before any is read.
func (k *keySource) most() int64 {
	if k.path == "" {
		return int64(len(k.given))
	}
	const leastRowBytes = 8
	if info, err := os.Stat(k.path); k.path != "-" && err == nil && info.Mode().IsRegular() {
		return info.Size() / leastRowBytes
	}
	return math.MaxInt64
}

// each visits the keys. One is valid only during its call.
func (k *keySource) each(ctx context.Context, a *app, label string, visit func(key []byte) error) error {
	if k.path == "" {
		for _, key := range k.given {
			if err := visit(key); err != nil {
				return err
			}
		}
		return nil
	}
	file, err := input.Open(ctx, k.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	file.OnWait = k.onWait
	if !k.quiet {
		defer a.followFile(label, file).finish()
	}
	opts := k.input
	opts.KeysOnly = true
	first := true
	_, err = a.eachRow(file, opts, func(r *input.Reader) error {
		if first {
			first, k.column = false, r.KeyColumn()
		}
		return visit(r.Key())
	})
	return err
}

// fromColumn ends a message about the keys, to show a wrong column for what it is.
func (k *keySource) fromColumn() string {
	if k.column == "" {
		return ""
	}
	return fmt.Sprintf(" from the column %.80q", k.column)
}

// followFile starts a bar that moves as the file is read.
func (a *app) followFile(label string, file *input.File) *progress {
	bar := a.byteProgress(label)
	if !file.IsTerminal() {
		file.OnRead = func(doneBytes int64) { bar.update(doneBytes, file.SizeBytes) }
	}
	return bar
}
