package input

import (
	"bytes"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Wanted is the keys that a search looks for, as a person typed them. A key may stand for
// another value in each type of column: 007 is the text "007", and the number 7.
// It is safe for concurrent use.
type Wanted struct {
	keys       [][]byte
	ignoreCase bool
	hex        bool

	// Few searches meet more than one type, so each is spelled when it is first needed.
	byType [parquet.Double + 1]struct {
		once  sync.Once
		table *spellingTable
	}
}

// NewWanted returns the keys as they are compared with those of files that are read with these options.
// It keeps the slices.
func NewWanted(keys [][]byte, opts ScanOptions) *Wanted {
	return &Wanted{keys: keys, ignoreCase: opts.IgnoreCase, hex: opts.Hex}
}

// Entries returns each Key.Text that the key with that number equals in a column of one of the
// types. It returns none if no such column can hold the key.
func (w *Wanted) Entries(number int, types ...KeyType) [][]byte {
	var entries [][]byte
	for _, keyType := range types {
		for _, entry := range w.spell(keyType, w.keys[number]) {
			if !slices.ContainsFunc(entries, func(other []byte) bool { return bytes.Equal(entry, other) }) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// Match returns the numbers of the keys that a file's key equals, in rising order.
// The caller must not change them.
func (w *Wanted) Match(key Key) []int { return w.table(key.Type).find(key.Text) }

func (w *Wanted) table(keyType KeyType) *spellingTable {
	ofType := &w.byType[keyType]
	ofType.once.Do(func() {
		numbers := make(map[string][]int, len(w.keys))
		for number := range w.keys {
			for _, entry := range w.Entries(number, keyType) {
				numbers[string(entry)] = append(numbers[string(entry)], number)
			}
		}
		ofType.table = newSpellingTable(numbers)
	})
	return ofType.table
}

// spell returns what a typed key stands for in a column of that type, perhaps with repeats.
func (w *Wanted) spell(keyType KeyType, typed []byte) [][]byte {
	var values [][]byte
	switch keyType {
	case parquet.Text:
		values = textsOf(typed)
	case parquet.Bytes:
		values = bytesOf(typed)
	default:
		if number, ok := appendWholeNumber(nil, typed); ok && keyType == parquet.Number {
			typed = number
		}
		if value, ok := keyType.AppendParsed(nil, typed); ok {
			values = append(values, value)
		}
	}
	return w.respell(keyType, values)
}

func (w *Wanted) respell(keyType KeyType, values [][]byte) [][]byte {
	for i, value := range values {
		s := speller{ignoreCase: w.ignoreCase, exactBytes: w.hex}
		values[i] = s.spell(keyType, value)
	}
	return values
}

// textsOf returns a key, and the text of the UUID whose bytes it gives.
func textsOf(typed []byte) [][]byte {
	id := typed
	if decoded, ok := decodePrinted(typed); ok {
		id = decoded
	} else if isReadable(typed) {
		return [][]byte{typed}
	}
	if len(id) != uuidBytes {
		return [][]byte{typed}
	}
	return [][]byte{typed, []byte(uuid.UUID(id).String())}
}

// bytesOf returns a key, and the bytes that it spells in hexadecimal or as a UUID.
func bytesOf(typed []byte) [][]byte {
	if decoded, ok := decodePrinted(typed); ok {
		return [][]byte{typed, decoded}
	}
	if id, err := uuid.ParseBytes(typed); err == nil {
		return [][]byte{typed, id[:]}
	}
	return [][]byte{typed}
}

// decodePrinted reads bytes as find prints them: 0x, and hexadecimal digits.
func decodePrinted(typed []byte) ([]byte, bool) {
	if !bytes.HasPrefix(typed, []byte("0x")) {
		return nil, false
	}
	decoded, err := AppendHex(nil, typed)
	return decoded, err == nil
}
