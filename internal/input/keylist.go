package input

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// keyList is the format "lines": each line that is not blank is a key.
type keyList struct {
	lines      *lineReader
	rows       int
	line, json []byte
	keyTaken   bool
	// A table that arrives on a pipe, or under an unknown extension, lands here
	// unless --format says otherwise. These are the signs of one that every
	// line so far has shown.
	signs []formatSign
	// The lines of indented JSON have no sign in common, but its first one tells.
	opensJSON bool
}

// formatSign is some text that every line of another format has.
type formatSign struct {
	mark, name string
	format     Format
}

var jsonOpening = regexp.MustCompile(`^\s*([\[{]\s*$|\[\s*[{"])`)

func newKeyList(lines *lineReader, opts settings) *keyList {
	if !opts.lenient {
		lines.maxBytes = maxLineBytes
		lines.tooLong = keyTooLong
	}

	list := &keyList{lines: lines}
	if opts.Format == "" {
		list.signs = []formatSign{
			{mark: `{"`, name: "a JSON object", format: JSONL},
			{mark: "\t", name: "a tab", format: TSV},
			{mark: ";", name: "a semicolon", format: CSV},
			{mark: ",", name: "a comma", format: CSV},
		}
	}
	return list
}

func (k *keyList) next() (int, error) {
	for {
		line, _, err := k.lines.nextRow()
		if err != nil {
			return 0, err
		}
		if isBlank(line) {
			k.lines.skip(line)
			continue
		}
		number := k.lines.number
		if err := k.lines.checkEncoding(line, number); err != nil {
			return 0, &badRow{line: number, text: line, explain: because(err)}
		}

		k.rows++
		k.line = line
		k.keyTaken = false
		if len(k.signs) > 0 {
			k.watchSigns(line)
		}
		return number, nil
	}
}

func (k *keyList) nextKey() (Key, bool) {
	if k.keyTaken {
		return Key{}, false
	}
	k.keyTaken = true
	return Key{Type: parquet.Text, Text: k.line}, true
}

// watchSigns drops the signs that a line lacks.
func (k *keyList) watchSigns(line []byte) {
	if k.rows == 1 {
		k.opensJSON = jsonOpening.Match(line)
	}
	k.signs = slices.DeleteFunc(k.signs, func(sign formatSign) bool { return !bytes.Contains(line, []byte(sign.mark)) })
}

func (k *keyList) rowAsJSON() ([]byte, error) {
	k.json = jsonstring.Append(k.json[:0], k.line)
	return k.json, nil
}

func (k *keyList) value() ([]byte, error) { return nil, nil }
func (k *keyList) keyColumns() []Column   { return []Column{{Type: parquet.Text, Found: true}} }
func (k *keyList) names() []string        { return nil }
func (k *keyList) context() string        { return "" }

func (k *keyList) warnings() []string {
	if k.opensJSON {
		return []string{"it begins as JSON does, and each whole line was taken as a key; " +
			"--format json reads its rows, and --format lines silences this"}
	}
	if k.rows == 0 || len(k.signs) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("every line has %s, and each whole line was taken as a key; "+
		"--format %s reads columns, and --format lines silences this", k.signs[0].name, k.signs[0].format)}
}
