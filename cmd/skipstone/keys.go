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

// parseKey reads a key that was given on the command line.
func (a *app) parseKey(text string) ([]byte, error) {
	key := []byte(text)
	if a.hex {
		decoded, err := input.AppendHex(nil, key)
		if err != nil {
			return nil, fault.Invalid("with --hex, %w", err)
		}
		key = decoded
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
	given [][]byte // the KEY arguments
	path  string   // of --keys
	input input.Options

	onWait func() error // called before a read that has to wait for more input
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

// parse takes the KEY arguments.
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

// isStream reports whether the keys come from something that may keep the command waiting.
func (k *keySource) isStream() bool { return k.most() == math.MaxInt64 }

// most returns about how many keys there can be, before any is read.
func (k *keySource) most() int64 {
	if k.path == "" {
		return int64(len(k.given))
	}
	if k.path == "-" {
		return math.MaxInt64
	}
	info, err := os.Stat(k.path)
	if err != nil || !info.Mode().IsRegular() {
		return math.MaxInt64
	}
	const leastRowBytes = 8
	return info.Size() / leastRowBytes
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
		bar := a.followFile(label, file)
		defer bar.finish()
	}

	opts := k.input
	opts.KeysOnly = true
	first := true
	_, err = a.eachRow(file, opts, func(r *input.Reader) error {
		if first {
			k.column = r.KeyColumn()
			first = false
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
