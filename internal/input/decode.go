package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/skipstone/skipstone/internal/fault"
)

const (
	// Compressed input may expand at most maxExpansion times, once it is past
	// freeExpansionBytes. Real tables stay far below; gzip's own ceiling is 1,032.
	maxExpansion       = 500
	freeExpansionBytes = 16 << 20
	maxZstdWindowBytes = 128 << 20 // what the zstd command accepts by default
)

// hasPrefix reads no further than it must to decide, so that a short first
// line from a terminal is answered at once.
func hasPrefix(r *bufio.Reader, prefix string) bool {
	for n := 1; n <= len(prefix); n++ {
		if head, _ := r.Peek(n); string(head) != prefix[:n] {
			return false
		}
	}
	return true
}

// source counts the bytes of the file itself and keeps its first error, which
// a Peek would swallow and a decompressor would disguise.
type source struct {
	r          io.Reader
	readBytes  int64
	compressed bool
	err        error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
		s.readBytes += int64(n)
	}
	return n, s.err
}

func (s *source) failed() bool { return s.err != nil && !errors.Is(s.err, io.EOF) }

// decompress undoes gzip or zstd, which it knows by their first bytes.
func decompress(file *source) (*bufio.Reader, error) {
	r := bufio.NewReader(file)
	e := &expander{file: file}
	var err error
	switch {
	case hasPrefix(r, "\x1f\x8b"):
		e.codec = "gzip"
		e.r, err = gzip.NewReader(r)
	case hasPrefix(r, "\x28\xb5\x2f\xfd"), hasPrefix(r, "\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		e.codec = "zstd"
		// With a concurrency of 1 the decoder has no goroutines, and needs no Close.
		e.r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
	default:
		return r, nil
	}
	if err != nil {
		return nil, e.explain(err)
	}
	file.compressed = true
	return bufio.NewReader(e), nil
}

// expander is a decompressor under the limit on expansion.
type expander struct {
	r             io.Reader
	codec         string
	file          *source
	expandedBytes int64
	err           error
}

func (e *expander) Read(p []byte) (n int, err error) {
	if e.err != nil {
		return 0, e.err
	}
	n, e.err = e.r.Read(p)
	e.expandedBytes += int64(n)
	if e.err != nil && !errors.Is(e.err, io.EOF) {
		e.err = e.explain(e.err)
	} else if e.expandedBytes > max(freeExpansionBytes, maxExpansion*e.file.readBytes) {
		e.err = problem(0, "the %s stream expands more than the limit of %d times; if that is right, decompress it first", e.codec, maxExpansion)
	}
	return n, e.err
}

func (e *expander) explain(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return problem(0, "the zstd window is larger than the limit of %d MiB; decompress the file first", maxZstdWindowBytes>>20)
	}
	return problem(0, "the %s stream is damaged or cut short: %v", e.codec, err)
}

// refuseContainers names the files that would otherwise pass for text in a
// wrong encoding.
func refuseContainers(r *bufio.Reader) error {
	for _, container := range []struct{ magic, name, advice string }{
		{"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save it as CSV"},
		{"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"},
		{"PAR1\x15", "a Parquet file", "pass --format parquet, and decompress it if it is compressed as a whole"},
		{"SQLite format 3\x00", "a SQLite database", "export a table as CSV"},
		{"Obj\x01", "an Avro file", "convert it to Parquet or JSON"},
		{"ARROW1\x00", "an Arrow file", "convert it to Parquet or CSV"},
		{"7z\xbc\xaf", "a 7z archive", "unpack it first"},
		{"\xfd7zXZ\x00", "compressed with xz", "decompress it first"},
		{"BZh91AY&SY", "compressed with bzip2", "decompress it first"},
		{"\x04\x22\x4d\x18", "compressed with lz4", "decompress it first"},
	} {
		if hasPrefix(r, container.magic) {
			return problem(0, "this is %s; %s", container.name, container.advice)
		}
	}
	if isTar(r) {
		return problem(0, "this is a tar archive; unpack it first, or pipe one file of it from tar -xO")
	}
	return nil
}

// isTar, like hasPrefix, does not wait for more than a first line.
func isTar(r *bufio.Reader) bool {
	const magicOffset, magic = 257, "ustar"
	var head []byte
	for n := 1; n <= magicOffset+len(magic); n++ {
		if head, _ = r.Peek(n); len(head) < n || head[n-1] == '\n' || head[n-1] == '\r' {
			return false
		}
	}
	return string(head[magicOffset:]) == magic && bytes.IndexByte(head, 0) >= 0
}

// charset is how a file's bytes become text.
type charset struct {
	name     string
	encoding encoding.Encoding // nil when the bytes are used as they are
	binary   bool              // and need not be UTF-8
	assumed  bool              // neither a flag nor a byte-order mark chose it
}

func charsetNamed(name string) (charset, error) {
	switch strings.ToLower(name) {
	case "":
		return charset{name: "UTF-8", assumed: true}, nil
	case "binary":
		return charset{name: name, binary: true}, nil
	case "ascii", "us-ascii", "ansi_x3.4-1968": // on the web, these name windows-1252
		e, err := ianaindex.IANA.Encoding("us-ascii")
		return charset{name: "ASCII", encoding: e}, err
	}
	// The web's names are what people type, but lack some of IANA's, such as cp850.
	e, err := htmlindex.Get(name)
	if err != nil {
		e, _ = ianaindex.IANA.Encoding(name)
	}
	switch e {
	case nil, encoding.Replacement:
		return charset{}, fault.Invalid("unknown --encoding %q; some known ones are utf-8, utf-16le, utf-16be, windows-1252, shift_jis and binary", name)
	case unicode.UTF8:
		return charset{name: "UTF-8"}, nil
	default:
		return charset{name: name, encoding: e}, nil
	}
}

const byteOrderMark = "\uFEFF"

// decode returns r as UTF-8, perhaps still with its byte-order mark.
func decode(r *bufio.Reader, c charset) (io.Reader, charset) {
	switch {
	case c.binary:
	case hasPrefix(r, byteOrderMark):
		c = charset{name: "UTF-8"}
	case hasPrefix(r, "\xff\xfe\x00\x00"):
		c = charset{name: "UTF-32", encoding: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}
	case hasPrefix(r, "\x00\x00\xfe\xff"):
		c = charset{name: "UTF-32", encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	case hasPrefix(r, "\xff\xfe"), hasPrefix(r, "\xfe\xff"):
		c = charset{name: "UTF-16", encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
	}
	if c.encoding == nil {
		return r, c
	}
	return c.encoding.NewDecoder().Reader(r), c
}
