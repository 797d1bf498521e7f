package input

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// Format is the syntax of a file.
type Format string

// The formats. No cursor reads SST, which is listed so that one function knows every
// extension. Words is any text, as lines with no keys, and is only for a Scanner.
const (
	CSV     Format = "csv"
	TSV     Format = "tsv"
	JSON    Format = "json"
	JSONL   Format = "jsonl"
	Lines   Format = "lines"
	Words   Format = "words"
	Parquet Format = "parquet"
	SST     Format = "sst"
)

var formatOfExtension = map[string]Format{
	".csv": CSV, ".tsv": TSV, ".tab": TSV,
	".json": JSON, ".jsonl": JSONL, ".ndjson": JSONL,
	".parquet": Parquet, ".parq": Parquet, ".pq": Parquet,
	".sst": SST, ".ldb": SST, ".seg": SST,
}

// coveredExtension matches an extension, and what compression and rotation have put after it:
// ".gz", ".1", "-20260301", ".2026-03-01T09:00:00Z", in any number and order.
var coveredExtension = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\.[a-z]+)(?:\.(?:gz|gzip|zst|zstd|xz|bz2|bzip2)|[-_.][0-9][0-9:tz+]*)*$`)
})

// FormatByName returns the format that a file's extension names, if it names one.
// The suffixes of compression and of rotation do not hide it.
func FormatByName(name string) (Format, bool) {
	name = strings.ToLower(path.Base(name))
	if format, ok := formatOfExtension[path.Ext(name)]; ok {
		return format, true
	}
	match := coveredExtension().FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	format, ok := formatOfExtension[match[1]]
	return format, ok
}

// FormatFor returns the format in which a Reader reads the named file.
func (o Options) FormatFor(name string) Format {
	if o.Format != "" {
		return o.Format
	}
	if format, ok := FormatByName(name); ok {
		return format
	}
	return Lines
}
