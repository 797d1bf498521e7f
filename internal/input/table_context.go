package input

import (
	"encoding/json"
)

// tableLayout is what a table has learned of its text, besides its delimiter and header.
type tableLayout struct {
	directives bool      // lines that start with # are comments, or name the fields
	usualWidth int       // of the first rows, which may all end with a delimiter that the header lacks
	doubtful   []keyCell // those of keyCells that the header does not name
}

// tableContext is the first field of a table's context, in JSON. The delimiter follows,
// and then the names of the header, since those need not be UTF-8.
type tableContext struct {
	Spaced     bool     `json:"s,omitzero"`
	Directives bool     `json:"c,omitzero"`
	UsualWidth int      `json:"w,omitzero"`
	HeaderLine int      `json:"h,omitzero"`
	Doubtful   [][2]int `json:"d,omitzero"`
}

func (t *table) context() string {
	if t.saved != "" {
		return t.saved
	}

	c := tableContext{Spaced: t.fields.spaced, Directives: t.directives, UsualWidth: t.usualWidth}
	for _, cell := range t.doubtful {
		c.Doubtful = append(c.Doubtful, [2]int{cell.column, cell.at})
	}
	var names []string
	if t.header != nil {
		c.HeaderLine = t.header.line
		names = t.header.names
	}
	text, _ := json.Marshal(c) // numbers and booleans cannot fail
	t.saved = joinContext(append([]string{string(text), string(t.fields.delimiter)}, names...))
	return t.saved
}

// resumeTable goes on below the header, where another table had that context.
func resumeTable(lines *lineReader, opts settings, context string) (*table, error) {
	t, err := newTable(lines, opts)
	if err != nil {
		return nil, err
	}
	fields, err := splitContext(context)
	if err != nil {
		return nil, err
	}
	var c tableContext
	if len(fields) < 2 || json.Unmarshal([]byte(fields[0]), &c) != nil || fields[1] == "" {
		return nil, errBadContext()
	}

	t.fields.delimiter = []byte(fields[1])
	t.fields.spaced = c.Spaced
	t.tableLayout = tableLayout{directives: c.Directives, usualWidth: c.UsualWidth}
	t.setWatch()
	if names := fields[2:]; len(names) > 0 {
		if err := t.setHeader(names, c.HeaderLine); err != nil {
			return nil, err
		}
	}
	for _, pair := range c.Doubtful {
		cell := keyCell{column: pair[0], at: pair[1]}
		if t.header == nil || cell.column < 0 || cell.column >= len(opts.keys) || cell.at < 0 || cell.at >= len(t.header.names) {
			return nil, errBadContext()
		}
		t.doubtful = append(t.doubtful, cell)
		t.keyCells = append(t.keyCells, cell)
	}
	return t, nil
}
