package input

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Container is how a file is stored, as far as its first bytes tell.
type Container uint8

// The containers. Plain is any file that is none of the others.
const (
	Plain Container = iota
	Gzip
	Zstd
	Xz
	Bzip2
	ParquetFile
)

// SniffBytes is how much of a file Sniff needs.
const SniffBytes = 16

// Sniff returns the container of a file that starts with head.
func Sniff(head []byte) Container {
	return recognise(bufio.NewReaderSize(bytes.NewReader(head[:min(len(head), SniffBytes)]), SniffBytes)).container
}

// magic is a kind of file that its first bytes give away. Exactly one of
// decompress, charset and advice is set.
type magic struct {
	bytes     string // in which anyByte stands for any
	offset    int
	name      string
	container Container

	decompress func(*bufio.Reader) (io.Reader, error)
	charset    *charset // of which this is the byte-order mark
	advice     string   // for a file that is refused, and would else pass for text in a wrong encoding
}

const anyByte = '?'

const byteOrderMark = "\uFEFF"

const (
	tarAdvice     = "unpack it first, or pipe one file of it from tar -xO"
	parquetAdvice = "pass --format parquet, and decompress it if it is compressed as a whole"
)

// magics are tried in order, so a longer one stands before any that it starts with.
var magics = []magic{
	{bytes: "\x1f\x8b", name: "gzip", container: Gzip, decompress: newGzipReader},
	{bytes: "\x28\xb5\x2f\xfd", name: "zstd", container: Zstd, decompress: newZstdReader},
	{bytes: "?\x2a\x4d\x18", name: "zstd", container: Zstd, decompress: newZstdReader}, // a skippable frame, as pzstd starts with
	{bytes: "\xfd7zXZ\x00", name: "xz", container: Xz, decompress: newXzReader},
	{bytes: "BZh?1AY&SY", name: "bzip2", container: Bzip2, decompress: newBzip2Reader},
	{bytes: "BZh?\x17rE8P\x90", name: "bzip2", container: Bzip2, decompress: newBzip2Reader}, // of no text at all

	{bytes: byteOrderMark, charset: &charset{name: "UTF-8"}},
	{bytes: "\xff\xfe\x00\x00", charset: &charset{name: "UTF-32", encoding: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}},
	{bytes: "\x00\x00\xfe\xff", charset: &charset{name: "UTF-32", encoding: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}},
	{bytes: "\xff\xfe", charset: &charset{name: "UTF-16", encoding: unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}},
	{bytes: "\xfe\xff", charset: &charset{name: "UTF-16", encoding: unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}},

	{bytes: "PK\x03\x04", name: "a zip archive or a spreadsheet", advice: "unpack it, or save it as CSV"},
	{bytes: "\xd0\xcf\x11\xe0", name: "an Excel workbook", advice: "save it as CSV"},
	{bytes: "PAR1\x15", name: "a Parquet file", container: ParquetFile, advice: parquetAdvice},
	// With encryption, the footer decides the magic number, and the first page may start with its length.
	{bytes: "PARE\x15", name: "an encrypted Parquet file", container: ParquetFile, advice: "decrypt it first"},
	{bytes: "PARE??\x00\x00", name: "an encrypted Parquet file", container: ParquetFile, advice: "decrypt it first"},
	{bytes: "PAR1??\x00\x00", name: "a Parquet file", container: ParquetFile, advice: parquetAdvice},
	{bytes: "SQLite format 3\x00", name: "a SQLite database", advice: "export a table as CSV"},
	{bytes: "Obj\x01", name: "an Avro file", advice: "convert it to Parquet or JSON"},
	{bytes: "ARROW1\x00", name: "an Arrow file", advice: "convert it to Parquet or CSV"},
	{bytes: "7z\xbc\xaf", name: "a 7z archive", advice: "unpack it first"},
	{bytes: "\xff\x06\x00\x00sNaPpY", name: "compressed with Snappy", advice: "decompress it first"},
	{bytes: "\x04\x22\x4d\x18", name: "compressed with lz4", advice: "decompress it first"},
	{bytes: "ustar\x00", offset: 257, name: "a tar archive", advice: tarAdvice},
	{bytes: "ustar  \x00", offset: 257, name: "a tar archive", advice: tarAdvice}, // GNU's
}

// recognise returns the magic that r starts with, or else the zero one. It consumes nothing.
func recognise(r *bufio.Reader) magic {
	for _, m := range magics {
		if m.starts(r) {
			return m
		}
	}
	return magic{}
}

// starts looks at one more byte at a time, and never past a line's end, so that
// a short first line from a terminal is answered at once.
func (m magic) starts(r *bufio.Reader) bool {
	for at := range m.offset + len(m.bytes) {
		head, err := r.Peek(at + 1)
		if err != nil {
			return false
		}
		c := head[at]
		if c == '\n' || c == '\r' {
			return false
		}
		if at >= m.offset && c != m.bytes[at-m.offset] && m.bytes[at-m.offset] != anyByte {
			return false
		}
	}
	return true
}
