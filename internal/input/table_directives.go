package input

import (
	"bytes"
	"strings"
)

// This file reads the header of W3C extended logs, as CloudFront and IIS write them, and of
// Zeek's. It is a comment, "#Fields: date time c-ip", whose names need not have the rows' delimiter.

// fieldsDirective is such a header, at the top of a file.
type fieldsDirective struct {
	names     []string
	line      int
	delimiter string // of the first row below it
}

// parseFieldsDirective returns the names in a line, if it is such a header.
func parseFieldsDirective(line []byte) ([]string, bool) {
	const prefix = "#fields"
	if len(line) <= len(prefix) || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return nil, false
	}
	separator, rest := line[len(prefix)], line[len(prefix)+1:]
	// With one of these, the line is a remark above a table that has its own header.
	if (separator != ':' && separator != '\t') || bytes.ContainsAny(rest, ",;|") || len(rest) > sampleBytes {
		return nil, false
	}
	names := strings.Fields(string(rest))
	return names, len(names) > 1 && len(names) <= maxColumns
}

// findFieldsDirective looks for one among the comments at the top, above a row that fits it.
// It leaves them unread.
func findFieldsDirective(lines *lineReader) (fieldsDirective, bool) {
	var d fieldsDirective
	ahead := lines.lookAhead()
	for {
		line, _, err := ahead.nextRow()
		if err != nil {
			lines.dependOn(ahead.endOfSample())
			d.delimiter = "\t"
			return d, d.names != nil
		}
		if names, ok := parseFieldsDirective(line); ok {
			d = fieldsDirective{names: names, line: ahead.number}
		}
		if startsWith(line, '#') || isBlank(line) {
			continue
		}

		lines.dependOn(ahead.offset())
		for _, delimiter := range []string{"\t", " "} {
			if bytes.Contains(line, []byte(delimiter)) {
				d.delimiter = delimiter
				return d, d.names != nil
			}
		}
		return d, false
	}
}

func (t *table) startWithDirective(d fieldsDirective) error {
	if t.opts.Delimiter != "" {
		delimiter, err := parseDelimiter(t.opts.Delimiter)
		if err != nil {
			return err
		}
		d.delimiter = delimiter
	}
	t.fields.delimiter = []byte(d.delimiter)
	t.directives = true
	if !t.opts.NoHeader {
		if err := t.setHeader(d.names, d.line); err != nil {
			return err
		}
	}
	return t.fields.lines.skipTo(max(t.opts.FirstLine, d.line+1))
}

// readDirectives passes over the comments that come next. A server that restarts writes
// them again, perhaps with other fields.
func (t *table) readDirectives() error {
	lines := t.fields.lines
	lines.release()
	for {
		if err := lines.skipHole(); err != nil {
			return err
		}
		if c, _ := lines.peek(0); c != '#' && !isLineEnd(c) {
			return nil
		}
		line, _, err := lines.nextRow()
		if err != nil {
			return err
		}
		lines.skip(line)

		names, ok := parseFieldsDirective(line)
		if !ok || t.opts.NoHeader {
			continue
		}
		t.first = nil
		if err := t.setHeader(names, lines.number); err != nil {
			return err
		}
	}
}
