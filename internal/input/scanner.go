package input

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
)

// ScanOptions say how to read a file that is searched.
type ScanOptions struct {
	// Options that describe another format than the file's are ignored, as are Key and all about
	// values. Without a Format, the file's name gives one, or else it is Words.
	Options
	// Keys are the key columns, each chosen as Options.Key is. The default is the first column.
	Keys       []string
	IgnoreCase bool
	// Partitions give a row its key in a column where it has none. Of two with one name, the later counts.
	Partitions []Partition
	// PartBytes is about how much text a part has. The default is 1 MiB.
	PartBytes int64
	// Wanted, if set, lets the Scanner pass over rows that have none of these keys.
	Wanted *Wanted
}

// Partition is a column that a file has from its path, as from a folder named "tenant=t1".
type Partition struct{ Name, Value string }

// Scanner is a lenient cursor over the rows of a file that is searched. A row has keys or, if it
// cannot be parsed, is text. No row's keys depend on another row. It allocates nothing for a sound row.
type Scanner struct {
	origin
	format   Format
	settings settings
	stored   *io.SectionReader // nil if the caller gives the text

	// One of these is set, once reading has begun.
	parquet *parquetRows
	text    *scannedText

	parser parser
	begin  func() error // what is left to do before the first row
	err    error

	partBytes int64
	part      Part
	line      int
	rowText   []byte // nil if the row has keys
	oneLine   []byte
	keys      rowKeys

	rows, unparsed int64
	firstUnparsed  error
	stopsShort     string // the codec of a stream that does
}

// scannedText is the text that a Scanner reads.
type scannedText struct {
	lines  *lineReader
	parser textParser
	blocks *blocks // the parser, if the format is Words
	// verbatim says that offsets in the text are those of the reader that gave it, so that it can have parts.
	verbatim bool
	end      int64
	hasRows  bool // a row has been given, so that the part it started at is not empty
}

func newScanner(name string, opts ScanOptions) *Scanner {
	format := opts.Format
	if format == "" {
		format, _ = FormatByName(name)
	}
	if format == "" || format == SST {
		format = Words
	}

	s := &Scanner{
		origin:    origin{name: name, opts: opts.Options, file: &source{}},
		format:    format,
		settings:  settings{Options: opts.Options, lenient: true},
		partBytes: cmp.Or(opts.PartBytes, defaultPartBytes),
	}
	s.settings.Value = ""
	for _, choice := range opts.Keys {
		s.settings.keys = append(s.settings.keys, keyColumn(choice))
	}
	if len(opts.Keys) == 0 {
		s.settings.keys = []column{keyColumn("1")}
	} else {
		s.settings.Key = opts.Keys[0]
	}
	s.keys = newRowKeys(s.settings.keys, opts)
	s.settings.partitioned = len(s.keys.partitions) > 0
	if opts.Wanted != nil && !s.settings.partitioned {
		s.settings.wantedIn = func(keyType KeyType) func([]byte) bool { return newKeyTest(keyType, opts) }
	}
	return s
}

// Scan starts to read a file as it is stored. Parquet is known by its bytes too. Text that
// is compressed, or in another encoding than UTF-8, has one part.
func Scan(ctx context.Context, name string, file *io.SectionReader, opts ScanOptions) (*Scanner, error) {
	s := newScanner(name, opts)
	s.stored = file
	if s.format != Parquet {
		head := make([]byte, min(SniffBytes, file.Size()))
		if n, err := file.ReadAt(head, 0); n < len(head) {
			return nil, fault.IO(name, fault.NoOffset, err)
		}
		if Sniff(head) == ParquetFile {
			s.format = Parquet
		}
	}

	if s.format != Parquet || file.Size() == 0 {
		s.Seek(Part{}, ToEnd)
		return s, nil
	}
	s.unit = "row"
	rows, err := openParquet(ctx, file, s.settings)
	if err != nil {
		return nil, s.place(err)
	}
	s.parquet = rows
	s.parser = rows
	return s, nil
}

// ScanText reads the rows that start from a part on, and before the offset end, which is that of a
// later part or ToEnd. The caller has positioned text at the part. For a stream that just stops, text
// should return io.EOF: any other error is that of the Scanner, after the whole lines before it.
//
// From the zero Part, text is read as Scan reads a file that is not Parquet.
func ScanText(name string, text io.Reader, from Part, end int64, opts ScanOptions) (*Scanner, error) {
	s := newScanner(name, opts)
	if err := s.beginText(text, from, end); err != nil {
		return nil, s.place(err)
	}
	return s, nil
}

// Seek makes a Scanner from Scan give the rows from a part on, and before the offset end.
// Those are from an earlier Scan of the same bytes, with the same options.
func (s *Scanner) Seek(from Part, end int64) {
	if s.Err() != nil {
		return
	}
	s.err = nil
	if s.parquet != nil {
		s.parquet.seek(from.Offset, end)
		return
	}
	s.begin = func() error {
		return s.beginText(io.NewSectionReader(s.stored, from.Offset, s.stored.Size()-from.Offset), from, end)
	}
}

func (s *Scanner) beginText(r io.Reader, from Part, end int64) error {
	s.file = &source{r: r}
	s.part = from
	text := &scannedText{verbatim: true, end: end}
	var err error
	if from.Offset == 0 {
		err = s.startText(text)
	} else {
		err = s.resumeText(text, from)
	}
	if err != nil {
		if text.lines != nil {
			text.lines.close() // or a folder of binary files would take a new buffer for each
		}
		return err
	}

	text.blocks, _ = text.parser.(*blocks)
	s.text = text
	s.parser = text.parser
	s.keys.odd.binary = text.lines.isBinary()
	return nil
}

func (s *Scanner) startText(text *scannedText) error {
	plain, err := openText(s.file, s.opts.Encoding, s.acceptUnfinished)
	if err != nil {
		return err
	}
	text.verbatim = plain.verbatim
	text.lines = s.newLines(plain.r, plain.charset, Part{})
	if err := checkIsText(text.lines); err != nil {
		return err
	}

	format := s.format
	if _, hasBytes := text.lines.peek(0); format == Parquet && !hasBytes { // as a job that wrote nothing leaves
		format = Words
	}
	text.parser, err = startParser(text.lines, format, s.settings)
	return err
}

func (s *Scanner) resumeText(text *scannedText, from Part) error {
	named, err := charsetNamed(s.opts.Encoding)
	if err != nil {
		return err
	}
	// Text in any other encoding has no second part, so a byte-order mark has overridden it.
	text.lines = s.newLines(s.file, charset{name: "UTF-8", binary: named.binary}, from)
	text.parser, err = resumeParser(text.lines, s.format, s.settings, from.Context)
	return err
}

func (s *Scanner) newLines(r io.Reader, c charset, from Part) *lineReader {
	lines := newLineReader(nil, &c)
	lines.lenient = true
	if s.text != nil {
		lines.buf = s.text.lines.buf
		s.text.lines.buf = nil
	}
	lines.restart(r, from)
	return lines
}

// acceptUnfinished takes a compressed stream that just stops for one that is still being written.
func (s *Scanner) acceptUnfinished(codec string) error {
	s.stopsShort = codec
	return io.EOF
}

// Next moves to the next row. When it returns false, check Err.
func (s *Scanner) Next() bool {
	if s.begin != nil {
		s.err = s.begin()
		s.begin = nil
	}
	if s.err != nil {
		return false
	}

	s.rowText = nil
	if s.parquet != nil {
		s.err = s.nextOfParquet()
	} else {
		s.err = s.nextOfText()
	}
	s.keys.startRow(s.err == nil && s.rowText == nil)
	return s.err == nil
}

func (s *Scanner) nextOfParquet() error {
	line, err := s.parquet.next()
	if err != nil {
		return err
	}
	s.line = line
	s.part.Offset = s.parquet.rowGroup
	s.rows++
	return nil
}

func (s *Scanner) nextOfText() error {
	text := s.text
	offset := text.lines.offset()
	if offset >= text.end {
		return io.EOF
	}
	part := s.part
	if text.hasRows && offset-part.Offset >= s.partBytes && text.canCut() {
		part = text.place()
	}
	if text.blocks != nil {
		text.blocks.stopAt = text.end
		if text.verbatim && text.end-part.Offset > s.partBytes {
			text.blocks.stopAt = part.Offset + s.partBytes
		}
	}

	line, err := text.parser.next()
	switch {
	case err == nil && text.blocks != nil:
		s.takeBlock(line)
	case err == nil:
		s.line = line
		s.rows++
	default:
		bad, isBad := errors.AsType[*badRow](err)
		if !isBad {
			return err
		}
		s.takeBadRow(bad)
	}
	s.part = part
	text.hasRows = true
	return nil
}

func (s *Scanner) takeBlock(line int) {
	s.line = line
	s.rowText = s.text.blocks.text
	s.rows += int64(s.text.lines.ended + 1 - line)
	if !s.text.lines.followsLF() {
		s.rows++
	}
}

func (s *Scanner) takeBadRow(bad *badRow) {
	s.line = bad.line
	s.unparsed++
	if s.firstUnparsed == nil {
		s.firstUnparsed = bad.explain()
	}

	s.rowText = bad.text
	if bad.text == nil || hasLineEnd(bad.text) {
		s.oneLine = append(make([]byte, 0, len(bad.text)), bad.text...)
		for i, c := range s.oneLine {
			if isLineEnd(c) {
				s.oneLine[i] = ' '
			}
		}
		s.rowText = s.oneLine
	}
}

// canCut reports whether a part may start here: no row before depends on the text that follows.
func (t *scannedText) canCut() bool { return t.verbatim && t.lines.offset() >= t.lines.lookedTo }

func (t *scannedText) place() Part {
	return Part{Offset: t.lines.offset(), Lines: int64(t.lines.ended), Context: t.parser.context()}
}

// NextKey returns the row's next key, in the spelling in which keys are compared and
// indexed. Its Text is valid until the next call. A row may have a key twice.
func (s *Scanner) NextKey() (Key, bool) { return s.keys.next(s.parser, s.line) }

// Text returns the row as text, if it is to be matched by its words and not by keys. It is then
// a line that could not be parsed, without its end. In the format Words, it is one or more whole
// lines with their LFs, which the last may lack. It is valid until the next call of Next.
func (s *Scanner) Text() ([]byte, bool) { return s.rowText, s.rowText != nil }

// RowAsJSON returns a row that is not Text as a JSON value, valid until the next call of Next.
func (s *Scanner) RowAsJSON() ([]byte, error) {
	text, err := s.parser.rowAsJSON()
	if err != nil {
		return nil, s.place(err)
	}
	return text, nil
}

// Line returns the line on which the row starts, from 1. In Parquet it is 0.
func (s *Scanner) Line() int64 {
	if s.parquet != nil {
		return 0
	}
	return int64(s.line)
}

// Part returns the part that owns the row. No part but the last depends on any text past its end.
func (s *Scanner) Part() Part { return s.part }

// End returns where the text after the latest row starts. It returns true if a part may start
// there, and nothing that is appended can change the rows before it.
func (s *Scanner) End() (Part, bool) {
	if s.text == nil || s.begin != nil {
		return Part{}, false
	}
	lines := s.text.lines
	isFinished := lines.followsLF()
	if !isFinished && s.err == nil { // a hole, a lone CR or the next row may be what follows
		isFinished = len(lines.unread()) > 0
	}
	return s.text.place(), isFinished && s.text.canCut()
}

// Format returns the format in which the file is read.
func (s *Scanner) Format() Format { return s.format }

// Err returns what stopped Next, or nil at the end of the rows. The rows before an error are sound.
func (s *Scanner) Err() error { return s.conclude(s.err) }

// Close frees the Scanner's buffers, after which no row is valid. Err and Summary still work. It closes no file.
func (s *Scanner) Close() {
	if s.text != nil {
		s.text.lines.close()
		s.text = nil
	}
	s.begin = nil
	if s.err == nil {
		s.err = io.EOF
	}
	if s.parquet != nil {
		s.parquet.close()
	}
}
