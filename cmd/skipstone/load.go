package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) loadCommand() *cobra.Command {
	l := &loader{app: a, store: store.Options{Create: true, DisableFilters: true}, onDuplicate: store.KeepLast}
	c := &cobra.Command{
		Use:   "load STORE FILE|-",
		Short: "Add a file's rows to a store, in one atomic commit",
		Long: `Add a file's rows to a store, which is created if need be, in one atomic commit.

The format follows the extension (.csv, .tsv, .json, .jsonl, .parquet, .sst). Text may be
compressed with gzip, zstd, xz or bzip2. Anything else is "lines": each line is a key
with no value. Without --value, a row's value is the whole row as JSON. Keys are never retyped.
Filter, compression and prefix settings stay with the store for later commits.

Lookups use the store's routing filters, which need no tuning. --filter, --fpr and
--bits-per-key set each segment's own filter, which stands in if those cannot be used.`,
		Example: `  printf 'id,name\n007,Ann\n008,Bob\n' > demo.csv
  skipstone load demo.db demo.csv --key id

  skipstone load users.db users.csv.gz --key 1 --value email
  skipstone load words.db /usr/share/dict/words --segment-keys 10000
  skipstone load events.db events.json --key resource.trace_id`,
		Args: arguments("STORE", "FILE"),
		RunE: func(c *cobra.Command, args []string) error {
			return l.run(c.Context(), a.locate(c, args[0]), args[1])
		},
	}

	flags := c.Flags()
	a.inputFlags(c, &l.input, "csv", "tsv", "json", "jsonl", "lines", "parquet", "sst")
	flags.Func("value", "the value's `column` (default: the whole row as JSON)", nonEmpty(&l.input.Value))
	flags.BoolVar(&l.input.HexValues, "hex-values", false, "the value's column is in hexadecimal")
	choiceFlag(c, "on-duplicate", "the `policy` for a repeated key, by default last", func(text []byte) error {
		l.onDuplicate = duplicatePolicies[string(text)]
		return nil
	}, "last", "first", "error")

	segment := &l.store.Segment
	flags.Func("segment-keys", "cut a segment after this `number` of keys", positiveInt(&l.store.SegmentKeys))
	choiceFlag(c, "compression", "the `codec` of data blocks", segment.Compression.UnmarshalText, "s2", "zstd", "none")
	flags.Func("prefix-rule", "also filter prefixes, by the `rule` fixed:N, delimiter:C, suffix:N or none", func(text string) error {
		return segment.PrefixRule.UnmarshalText([]byte(text))
	})
	filterFlags(c, &segment.Filter)
	return c
}

var duplicatePolicies = map[string]store.DuplicatePolicy{"last": store.KeepLast, "first": store.KeepFirst, "error": store.Reject}

// loader is one run of the load command.
type loader struct {
	*app
	input       input.Options
	store       store.Options
	onDuplicate store.DuplicatePolicy

	// What the file turned out to hold.
	rows, skipped int64
	keyColumn     string
}

func (l *loader) run(ctx context.Context, location target.Location, path string) error {
	l.input.Hex = l.hex
	format := l.input.FormatFor(path)
	if err := l.input.Check(format); err != nil {
		return err
	}
	file, err := input.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	s, err := location.OpenStore(ctx, l.store)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	info, err := l.commit(ctx, s, func(batch *store.Batch) error {
		batch.OnDuplicate(l.onDuplicate)
		batch.CountReplaced()
		if format == input.SST {
			return l.copyTable(ctx, file, batch)
		}
		return l.copyRows(file, batch)
	})
	if duplicate, ok := errors.AsType[*store.DuplicateError](err); ok {
		return l.placeDuplicate(ctx, file, duplicate.Key)
	}
	if err != nil {
		return err
	}

	if err := l.printSummary(info); err != nil {
		return err
	}
	l.hintWastedReads(ctx, s, location.Place)
	return nil
}

// copyRows writes the rows of a text or Parquet file to the batch.
func (l *loader) copyRows(file *input.File, batch *store.Batch) error {
	bar := l.followFile("loading", file)
	defer bar.finish()

	rows, err := l.eachRow(file, l.input, func(r *input.Reader) error {
		l.rows++
		return batch.Set(r.Key(), r.Value())
	})
	if err != nil {
		return err
	}
	l.keyColumn = rows.KeyColumn()
	l.skipped = rows.Skipped()
	return nil
}

// placeDuplicate names the lines of a repeated key. A batch keeps no line
// numbers, so it reads the file again if it can.
func (l *loader) placeDuplicate(ctx context.Context, file *input.File, key []byte) error {
	const advice = "--on-duplicate last or first keeps one row"
	lines := l.firstTwoLines(ctx, file, key)
	if len(lines) < 2 {
		return fault.Invalid("%s: duplicate key %s; %s", file.Name, l.quoteKey(key), advice)
	}
	return fault.Invalid("%s line %d: duplicate key %s, first on line %d; %s", file.Name, lines[1], l.quoteKey(key), lines[0], advice)
}

// firstTwoLines returns the numbers of the first two lines with the key, or fewer
// if the file cannot be read again.
func (l *loader) firstTwoLines(ctx context.Context, file *input.File, key []byte) []int {
	path, ok := file.Path()
	if !ok {
		return nil
	}
	again, err := input.Open(ctx, path)
	if err != nil {
		return nil
	}
	defer func() { _ = again.Close() }()

	opts := l.input
	opts.KeysOnly = true
	rows, err := again.NewReader(opts)
	if err != nil {
		return nil
	}
	var lines []int
	for rows.Next() {
		if bytes.Equal(rows.Key(), key) {
			lines = append(lines, rows.Line())
		}
		if len(lines) == 2 {
			break
		}
	}
	return lines
}

// loadSummary is the JSON form of load's output.
type loadSummary struct {
	Rows       int64  `json:"rows"`
	Segments   int    `json:"segments"`
	Generation uint64 `json:"generation"`
	Stored     int64  `json:"stored"`
	Replaced   int64  `json:"replaced"`
	Skipped    int64  `json:"skipped"`
	KeyColumn  string `json:"key_column,omitempty"`
}

// printSummary accounts for every row.
func (l *loader) printSummary(info store.CommitInfo) error {
	summary := loadSummary{
		Rows:       l.rows,
		Segments:   info.Segments,
		Generation: info.Generation,
		Stored:     l.rows - int64(info.Replaced),
		Replaced:   int64(info.Replaced),
		Skipped:    l.skipped,
		KeyColumn:  l.keyColumn,
	}
	if l.json {
		return l.printJSON(summary)
	}

	fmt.Fprintf(l.stdout, "loaded %s into %s", render.Counted(summary.Rows, "row"), render.Counted(summary.Segments, "segment"))
	if summary.KeyColumn != "" && summary.Rows > 0 { // which shows a wrong column for what it is
		fmt.Fprintf(l.stdout, ", keyed by %.80q", summary.KeyColumn)
	}
	fmt.Fprintln(l.stdout)
	if summary.Replaced > 0 || summary.Skipped > 0 {
		fmt.Fprintf(l.stdout, "%s stored, %s replaced by another row of the same key, %s skipped as blank or not data\n",
			render.Comma(summary.Stored), render.Comma(summary.Replaced), render.Counted(summary.Skipped, "line"))
	}
	return l.stdout.Flush() // before any warning that follows
}
