package input

import (
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// rowKeys gives the keys of a Scanner's row: those that its parser finds, and then those of its partitions.
type rowKeys struct {
	trim, hex  bool
	speller    speller
	partitions []Key

	// Of the current row.
	stage        keyStage
	row          int64   // counts from 1
	lastRowOf    []int64 // for each column, the latest row that had a key in it
	hadKey       bool
	partitionsAt int

	fromHex     []byte
	keylessRows int64
	odd         oddKeys
}

// keyStage is where a row's next key comes from.
type keyStage uint8

const (
	noMoreKeys keyStage = iota
	fromParser
	fromPartitions
)

func newRowKeys(columns []column, opts ScanOptions) rowKeys {
	k := rowKeys{
		trim:      opts.Trim,
		hex:       opts.Hex,
		speller:   speller{ignoreCase: opts.IgnoreCase, exactBytes: opts.Hex},
		lastRowOf: make([]int64, len(columns)),
	}
	names := make([]string, len(opts.Partitions))
	for i, partition := range opts.Partitions {
		names[i] = partition.Name
	}
	for i, c := range columns {
		if matches := c.matches(names); c.named() && len(matches) > 0 {
			innermost := opts.Partitions[matches[len(matches)-1]]
			k.partitions = append(k.partitions, Key{Column: int32(i), Type: parquet.Text, Text: []byte(innermost.Value)})
		}
	}
	return k
}

func (k *rowKeys) startRow(hasKeys bool) {
	k.stage = noMoreKeys
	if hasKeys {
		k.stage = fromParser
	}
	k.row++
	k.hadKey = false
	k.partitionsAt = 0
}

func (k *rowKeys) next(rows parser, line int) (Key, bool) {
	if k.stage == fromParser {
		key, ok := rows.nextKey()
		if ok {
			k.lastRowOf[key.Column] = k.row
			return k.finish(key, line), true
		}
		k.stage = fromPartitions
	}
	if k.stage == noMoreKeys {
		return Key{}, false
	}

	for k.partitionsAt < len(k.partitions) {
		key := k.partitions[k.partitionsAt]
		k.partitionsAt++
		if k.lastRowOf[key.Column] != k.row {
			return k.finish(key, line), true
		}
	}
	k.stage = noMoreKeys
	if !k.hadKey {
		k.keylessRows++
	}
	return Key{}, false
}

// finish turns a key as the file has it into the spelling in which keys are compared, and counts what is odd in it.
func (k *rowKeys) finish(key Key, line int) Key {
	k.hadKey = true
	key, isText := k.clean(key)
	if isText {
		k.odd.noteText(key.Text, line)
		key.Text = k.speller.spellText(key.Text)
	}
	return key
}

// newKeyTest returns what tells whether a key of some type, as the file has it, is among opts.Wanted.
func newKeyTest(keyType KeyType, opts ScanOptions) func(text []byte) bool {
	k := newRowKeys(nil, opts)
	return func(text []byte) bool {
		key, isText := k.clean(Key{Type: keyType, Text: text})
		if isText {
			key.Text = k.speller.spellText(key.Text)
		}
		return len(opts.Wanted.Match(key)) > 0
	}
}

// clean decodes or trims a key as the options say, and reports whether it is then text.
func (k *rowKeys) clean(key Key) (cleaned Key, isText bool) {
	if key.Type == parquet.Text && k.hex {
		// What is not hexadecimal stays text, so that it can still be found.
		if decoded, err := AppendHex(k.fromHex[:0], trimSpace(key.Text)); err == nil {
			k.fromHex = decoded
			return Key{Column: key.Column, Type: parquet.Bytes, Text: decoded}, false
		}
	}
	isText = k.speller.isText(key.Type, key.Text)
	if isText && k.trim {
		key.Text = trimSpace(key.Text)
	}
	return key, isText
}
