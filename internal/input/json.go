package input

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/skipstone/skipstone/internal/render"
)

// jsonRows is the formats JSON and JSONL. A row is an object, an array, or a
// lone value, which counts as an array of one. Nothing is decoded but the strings
// that are asked for, so numbers stay as they were written.
type jsonRows struct {
	text       jsonText
	opts       Options
	key, value member
	kind       byte // '{' or '[', as the first row has it
	rows       int
	firstWidth int // how many members the first row has
	row        []byte
	keys       [][]byte
}

func newJSONRows(lines *lineReader, format Format, opts Options) *jsonRows {
	j := &jsonRows{
		text: jsonText{lines: lines, format: format}, opts: opts,
		key:   member{column: column{"--key", cmp.Or(opts.Key, "1")}, many: opts.AnyKeys},
		value: member{column: column{"--value", opts.Value}, index: -1},
	}
	if !opts.Hex {
		j.key.dumpedAs = "key"
	}
	if !opts.HexValues {
		j.value.dumpedAs = "value"
	}
	return j
}

func (j *jsonRows) next() (r row, err error) {
	if j.row, r.line, err = j.text.next(); err != nil {
		return r, err
	}
	if err := j.checkKind(r.line); err != nil {
		return r, err
	}
	err = j.readKeys(&r)
	switch {
	case err != nil || j.opts.KeysOnly:
	case j.opts.Value == "":
		r.value = j.row
	default:
		if err = j.value.pickOne(j.row, r.line); err == nil {
			r.value, err = j.value.decode(j.value.found[0], r.line)
			r.hexValue = j.value.inHex
		}
	}
	return r, err
}

func (j *jsonRows) readKeys(r *row) error {
	pick := j.key.pickOne
	if j.opts.AnyKeys {
		pick = j.key.pick
	}
	if err := pick(j.row, r.line); err != nil {
		return err
	}
	j.keys, r.hexKey = j.keys[:0], j.key.inHex
	for _, raw := range j.key.found {
		switch {
		case raw[0] == 'n' && j.opts.AnyKeys:
			continue
		case raw[0] == 'n':
			return problem(r.line, "the key is null")
		case raw[0] == '{', raw[0] == '[':
			return columnProblem(r.line, "the key is %s, not a string or a number; %s", excerpt(raw), j.adviceFor(raw))
		}
		key, err := j.key.decode(raw, r.line)
		if err != nil {
			return err
		}
		j.keys = append(j.keys, key)
	}
	if r.listed = len(j.keys) != 1; r.listed {
		r.keys = j.keys
	} else {
		r.key = j.keys[0]
	}
	return nil
}

// adviceFor says what to do about a key that is an object or an array.
func (j *jsonRows) adviceFor(key []byte) string {
	walk := jsonWalk{rest: key}
	switch {
	case j.kind != '{' || !walk.next():
		return "choose another with --key"
	case key[0] == '[':
		return "choose another with --key or, if its elements are the rows, pass the file through jq " + render.ShellWord(fmt.Sprintf(".[%.80q]", j.key.name))
	default:
		return "choose another, or a member of it, as in --key " + render.ShellWord(fmt.Sprintf("%.80s.%.80s", j.key.name, j.key.memberName(walk.name)))
	}
}

func (j *jsonRows) rowAsJSON() ([]byte, error) { return j.row, nil }

// checkKind lets the first row fix the columns, and holds the others to its kind.
func (j *jsonRows) checkKind(line int) error {
	kind := byte('[')
	if j.row[0] == '{' {
		kind = '{'
	}
	if j.rows++; j.rows == 1 {
		j.kind = kind
		return j.findMembers(line)
	}
	if kind != j.kind {
		return problem(line, "objects are mixed with rows of another type")
	}
	return nil
}

func (j *jsonRows) findMembers(line int) (err error) {
	var names []string
	for walk := (jsonWalk{rest: j.row}); walk.next() && len(names) < maxColumns; {
		if j.kind == '{' {
			names = append(names, string(j.key.memberName(walk.name)))
		} else {
			names = append(names, strconv.Itoa(len(names)+1))
		}
	}
	j.firstWidth = len(names)
	for _, m := range []*member{&j.key, &j.value} {
		switch names := m.withoutHexSuffix(names); {
		case m.choice == "":
		// Where rows may lack the key, so may the first.
		case j.kind == '{' && (m.isPath(names) || m.many && m.named() && len(m.matches(names)) == 0):
			if m.name = m.choice; m.many {
				m.folded = foldName(m.choice)
			}
		case len(names) == 0:
			return problem(line, "the row is empty, so it has no key")
		default:
			if m.index, err = m.find(names, line); err != nil {
				return err
			}
			m.name = names[m.index]
		}
	}
	return nil
}

func (j *jsonRows) keyColumn() string {
	if j.kind != '{' {
		return ""
	}
	return j.key.name
}

// warnings speaks of a file of one row, which may be a container of the real ones.
func (j *jsonRows) warnings() []string {
	switch {
	case j.rows != 1 || j.text.layout == rowsInArray || j.kind == '[' && j.firstWidth < 2:
		return nil
	case j.kind == '[':
		return []string{"the file is a single array, and was taken as one row; if its elements are the rows, pass --format json"}
	case j.key.named() || j.value.named() || j.text.format == JSONL && j.text.layout == rowPerLine:
		return nil
	default:
		return []string{fmt.Sprintf("the file is a single object, and was taken as one row whose key is the value of %s; "+
			"if its members are the rows, pass it through jq to_entries, and otherwise name the member with --key", excerpt(j.key.name))}
	}
}
