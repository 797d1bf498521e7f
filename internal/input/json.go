package input

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// jsonRows is the formats JSON and JSONL. A row is an object, an array, or a
// lone value, which counts as an array of one. Nothing is decoded but the strings
// that are asked for, so numbers stay as they were written.
type jsonRows struct {
	text   jsonText
	opts   settings
	keys   []member
	member member // the value
	list   member // that of --rows, which no row should have

	// In a strict file, the first row fixes these.
	objects    bool // rows are objects, and not arrays or lone values
	firstWidth int  // how many members it has

	rows int
	row  jsonRow

	// The next key is in leaves or, when that has run out, in keys[atKey].found[atFound].
	atKey, atFound int
	leaves         []byte

	seenNames []string
}

func newJSONRows(lines *lineReader, format Format, opts settings, context string) (*jsonRows, error) {
	j := &jsonRows{
		text:   jsonText{lines: lines, format: format, objectsOnly: len(namedColumns(opts.keys...)) == len(opts.keys)},
		opts:   opts,
		member: newMember(valueColumnOf(opts.Options)),
	}
	for _, chosen := range opts.keys {
		key := newMember(chosen)
		key.inLists = opts.lenient
		if !opts.Hex {
			key.dumpedAs = "key"
		}
		j.keys = append(j.keys, key)
	}
	if !opts.HexValues {
		j.member.dumpedAs = "value"
	}
	if opts.Rows != "" {
		j.list = member{path: newJSONPath(opts.Rows), inLists: true}
		j.text.rowsPath = j.list.path
	}
	return j, j.text.resume(context)
}

func (j *jsonRows) next() (int, error) {
	if err := j.text.next(&j.row); err != nil {
		return 0, err
	}
	j.rows++
	j.atKey, j.atFound, j.leaves = 0, 0, nil
	if !j.opts.lenient {
		return j.row.line, j.pickOneKey()
	}

	if err := j.pickKeys(); err != nil {
		j.atKey = len(j.keys)
		return 0, &badRow{line: j.row.line, text: j.row.written, explain: because(err)}
	}
	return j.row.line, nil
}

// pickOneKey finds the key of a strict row.
func (j *jsonRows) pickOneKey() error {
	if err := j.checkKind(); err != nil {
		return err
	}
	key := &j.keys[0]
	key.pick(j.row.text)
	if err := key.checkOnce(j.row.line); err != nil {
		return err
	}
	if key.raw(0)[0] == 'n' {
		return problem(j.row.line, "the key is null")
	}
	return j.checkLeaf(key, key.raw(0))
}

// pickKeys finds the keys of a searched row. It refuses one that may hold a key in some other way.
func (j *jsonRows) pickKeys() error {
	isObject := j.row.text[0] == '{'
	found := false
	for i := range j.keys {
		key := &j.keys[i]
		key.pick(j.row.text)
		found = found || len(key.found) > 0
		if len(key.found) == 0 && !isObject {
			return key.checkOnce(j.row.line)
		}
		if err := j.checkKeys(key); err != nil {
			j.noteNames()
			return err
		}
	}

	if j.rows == 1 || (!found && j.rows <= sampleRows) {
		j.noteNames()
	}
	if !found && j.list.path != nil {
		j.list.pick(j.row.text)
		if len(j.list.found) > 0 {
			return problem(j.row.line, "a row has %s itself, so the list above it may be cut short", excerpt(j.opts.Rows))
		}
	}
	return nil
}

// checkKeys makes sure that nextKey can give all that was found of a key column.
func (j *jsonRows) checkKeys(key *member) error {
	if key.twice {
		return key.foundTwice(j.row.line)
	}
	for i := range key.found {
		raw := key.raw(i)
		if raw[0] != '[' {
			if err := j.checkLeaf(key, raw); err != nil {
				return err
			}
			continue
		}
		for leaf, rest := cutLeaf(raw); len(leaf) > 0; leaf, rest = cutLeaf(rest) {
			if err := j.checkLeaf(key, leaf); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *jsonRows) checkLeaf(key *member, raw []byte) error {
	if raw[0] == '{' || raw[0] == '[' {
		return columnProblem(j.row.line, "the key is %s, not a string or a number; %s", excerpt(raw), j.adviceFor(key, raw))
	}
	_, err := key.decode(raw, j.row.line)
	return err
}

func (j *jsonRows) nextKey() (Key, bool) {
	for j.atKey < len(j.keys) {
		key := &j.keys[j.atKey]
		var leaf []byte
		switch {
		case len(j.leaves) > 0:
			leaf, j.leaves = cutLeaf(j.leaves)
		case j.atFound < len(key.found):
			leaf = key.raw(j.atFound)
			j.atFound++
		default:
			j.atKey++
			j.atFound = 0
		}

		switch {
		case len(leaf) == 0 || leaf[0] == 'n':
		case leaf[0] == '[':
			j.leaves = leaf
		default:
			text, _ := key.decode(leaf, j.row.line) // checkLeaf has decoded it before
			if key.inHex {
				return Key{Column: int32(j.atKey), Type: parquet.Bytes, Text: text}, true
			}
			return Key{Column: int32(j.atKey), Type: parquet.Text, Text: text}, true
		}
	}
	return Key{}, false
}

// adviceFor says what to do about a key that is an object or an array.
func (j *jsonRows) adviceFor(key *member, raw []byte) string {
	walk := jsonWalk{rest: raw}
	hasMembers := walk.next()
	switch {
	case j.row.text[0] != '{' || !hasMembers:
		return "choose another with --key"
	case raw[0] == '[':
		return "choose another with --key or, if its elements are the rows, pass --rows " + render.ShellWord(fmt.Sprintf("%.80s", key.name))
	default:
		path := fmt.Sprintf("%.80s.%.80s", key.name, key.names.name(walk.name))
		return "choose another, or a member of it, as in --key " + render.ShellWord(path)
	}
}

func (j *jsonRows) value() ([]byte, error) {
	if j.opts.Value == "" {
		return j.row.text, nil
	}
	return j.member.valueIn(j.row.text, j.row.line)
}

func (j *jsonRows) rowAsJSON() ([]byte, error) { return j.row.text, nil }

// checkKind lets the first row of a strict file fix the columns, and holds the others to its kind.
func (j *jsonRows) checkKind() error {
	isObject := j.row.text[0] == '{'
	if j.rows > 1 {
		if isObject != j.objects {
			return problem(j.row.line, "objects are mixed with rows of another type")
		}
		return nil
	}

	j.objects = isObject
	names := memberNamesOf(j.row.text, maxColumns)
	j.firstWidth = len(names)
	if err := j.fixColumn(&j.keys[0], names); err != nil {
		return err
	}
	if j.opts.Value == "" {
		return nil
	}
	return j.fixColumn(&j.member, names)
}

// memberNamesOf returns the first names of an object, or else numbers.
func memberNamesOf(row []byte, most int) []string {
	var (
		names   []string
		decoder unquoter
	)
	walk := jsonWalk{rest: row}
	for len(names) < most && walk.next() {
		if row[0] == '{' {
			names = append(names, string(decoder.name(walk.name)))
		} else {
			names = append(names, fmt.Sprint(len(names)+1))
		}
	}
	return names
}

// fixColumn checks that the first row has a column. In objects, whose order may vary, a
// number stands from then on for the name that it has there.
func (j *jsonRows) fixColumn(m *member, names []string) error {
	names = m.withoutHexSuffix(names)
	if j.objects && m.isPath(names) {
		return nil
	}
	if len(names) == 0 {
		return problem(j.row.line, "the row is empty, so it has no key")
	}

	index, err := m.find(names, j.row.line)
	if err != nil {
		return err
	}
	if j.objects && m.byIndex {
		m.byIndex = false
		m.path = newJSONPath(names[index])
	}
	return nil
}

// noteNames keeps the names of the row, for a message about a key that no row has.
func (j *jsonRows) noteNames() {
	if j.rows > sampleRows {
		return
	}
	for _, name := range memberNamesOf(j.row.text, maxNames) {
		if len(j.seenNames) < maxNames && !slices.Contains(j.seenNames, name) {
			j.seenNames = append(j.seenNames, name)
		}
	}
}

func (j *jsonRows) names() []string { return j.seenNames }

func (j *jsonRows) keyColumns() []Column {
	columns := make([]Column, len(j.keys))
	for i, key := range j.keys {
		columns[i] = Column{Name: key.name, Type: parquet.Text, Found: key.seen}
	}
	return columns
}

func (j *jsonRows) context() string { return j.text.context() }

// warnings speaks of a file of one row, which may be a container of the real ones.
func (j *jsonRows) warnings() []string {
	if j.rows != 1 || j.row.inList || j.opts.lenient {
		return nil
	}

	if !j.objects {
		if j.firstWidth < 2 {
			return nil
		}
		return []string{"the file is a single array, and was taken as one row; if its elements are the rows, pass --format json"}
	}

	isJSONLines := j.text.format == JSONL && !j.row.spansLines
	if isJSONLines || j.keys[0].named() || j.member.named() {
		return nil
	}
	return []string{fmt.Sprintf("the file is a single object, and was taken as one row whose key is the value of %s; "+
		"if its members are the rows, pass it through jq to_entries, and otherwise name the member with --key", j.keys[0].shownName())}
}
