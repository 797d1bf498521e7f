package input

import "fmt"

// This file refuses the rows of a table whose cells may be in the wrong columns.

const (
	tooManyFields = "quote a field that holds the delimiter, or check --delimiter and --first-line"
	tooFewFields  = "pass --ragged if rows may be short, or check --delimiter and --first-line"
)

func (t *table) checkWidth() error {
	width := t.fields.count()
	switch {
	case t.header != nil && width == len(t.header.names) && (t.opts.lenient || width == t.first.width):
		return nil
	case t.header == nil && !t.opts.NoHeader:
		return t.fields.refuse(t.fields.line, "no header above this line has the key's name, and the first line looks like data")
	case t.overflowsHeader():
		return t.widthMismatch(len(t.header.names), t.header.line, tooManyFields)
	case t.header != nil && width < t.header.namedWidth && !t.opts.Ragged:
		return t.widthMismatch(t.header.namedWidth, t.header.line, tooFewFields)
	case t.opts.lenient:
		return t.checkSearchedWidth()
	default:
		return t.checkStrictWidth()
	}
}

// checkStrictWidth holds a row to the width of the first.
func (t *table) checkStrictWidth() error {
	width := t.fields.count()
	switch {
	case t.opts.Ragged:
		return t.checkHasKeys()
	case width < t.first.width:
		return t.widthMismatch(t.first.width, t.first.line, tooFewFields)
	case width > t.first.width:
		return t.widthMismatch(t.first.width, t.first.line, tooManyFields+" and --ragged")
	default:
		return nil
	}
}

// checkSearchedWidth holds a row to no other, since the first may be the torn one.
func (t *table) checkSearchedWidth() error {
	width := t.fields.count()
	switch {
	case t.opts.Ragged:
		return nil
	case t.header == nil:
		return t.checkHasKeys()
	case width > len(t.header.names) && width != t.usualWidth: // its cells may have shifted onto an empty last one
		return t.widthMismatch(len(t.header.names), t.header.line, tooManyFields)
	default:
		return nil
	}
}

func (t *table) checkHasKeys() error {
	f := &t.fields
	for _, cell := range t.keyCells {
		if cell.at >= f.count() {
			return f.refuse(f.line, "the row has %s, and the key is column %d", fieldCount(f.count()), cell.at+1)
		}
	}
	return nil
}

// overflowsHeader reports whether the row has something past the header's last column.
func (t *table) overflowsHeader() bool {
	if t.header == nil {
		return false
	}
	for i := len(t.header.names); i < t.fields.count(); i++ {
		if !isBlank(t.fields.field(i)) {
			return true
		}
	}
	return false
}

func (t *table) widthMismatch(otherWidth, otherLine int, advice string) error {
	f := &t.fields
	return f.refuse(f.line, "the row has %s split at %q, and line %d has %d; %s",
		fieldCount(f.count()), f.delimiter, otherLine, otherWidth, advice)
}

func fieldCount(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprintf("%d fields", n)
}
