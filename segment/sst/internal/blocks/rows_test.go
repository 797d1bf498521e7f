package blocks

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// withWords appends little-endian words: restart points, and the last word.
func withWords(entries string, words ...uint32) []byte {
	block := []byte(entries)
	for _, word := range words {
		block = le.AppendUint32(block, word)
	}
	return block
}

func TestRows(t *testing.T) {
	// "ab", then "ac" which shares a byte, and "b" at a restart point at offset 11.
	const entries = "\x00\x02\x01ab1" + "\x01\x01\x01c2" + "\x00\x01\x00b"
	const separateKeys = "\x00\x02\x01\x00ab" + "\x01\x01\x01c"
	long := strings.Repeat("k", 200)
	for name, c := range map[string]struct {
		block    []byte
		want     string
		complete bool
	}{
		"plain":           {withWords(entries, 0, 11, 2), "ab=1 ac=2 b= ", true},
		"empty":           {withWords("", 0, 1), "", true},
		"a long key":      {withWords("\x00\xc8\x01\x00"+long, 0, 1), long + "= ", true},
		"Pebble's flag":   {withWords(entries, 0, 11|1<<31, 2), "ab=1 ac=2 b= ", true},
		"a hash index":    {withWords(string(withWords(entries, 0))+"xyz\x03\x00", 1|hashIndexFlag), "ab=1 ac=2 b= ", true},
		"separate values": {withWords(separateKeys+"12", 0, uint32(len(separateKeys)), 1|separateValuesFlag), "ab=1 ac=2 ", true},

		"too short":                 {[]byte{1, 0}, "", false},
		"no restart point":          {withWords(entries, 0), "", false},
		"too many of them":          {withWords(entries, 0, 99), "", false},
		"one inside an entry":       {withWords(entries, 0, 7, 2), "ab=1 ac=2 b= ", false},
		"one at a shared key":       {withWords(entries, 0, 6, 2), "ab=1 ", false},
		"sharing more than was had": {withWords("\x00\x01\x00a\x02\x01\x00b", 0, 1), "a= ", false},
		"a value past the end":      {withWords("\x00\x01\x09a1", 0, 1), "", false},
		"a reserved flag":           {withWords(entries, 0, 1|reservedFlag), "", false},
	} {
		var rows Rows
		var got string
		rows.Reset(c.block)
		for rows.Next() {
			got += fmt.Sprintf("%s=%s ", rows.Key, rows.Value)
		}
		if got != c.want || rows.Complete() != c.complete {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, rows.Complete(), c.want, c.complete)
		}
	}
}

func TestHandles(t *testing.T) {
	want := []Handle{{Offset: 0, Length: 20}, {Offset: 25, Length: 18}}
	for format, entries := range map[IndexFormat]string{
		{}:                              "\x00\x01\x02a\x00\x14" + "\x01\x01\x02b\x19\x12",
		{Deltas: true}:                  "\x00\x01a\x00\x14" + "\x01\x01b\x03",
		{Deltas: true, FirstKeys: true}: "\x00\x01a\x00\x14\x01x" + "\x01\x01b\x03\x01y",
	} {
		var rows Rows
		var got []Handle
		rows.Reset(withWords(entries, 0, 1))
		for h, ok := rows.NextHandle(format, Handle{}); ok; h, ok = rows.NextHandle(format, h) {
			got = append(got, h)
		}
		if !slices.Equal(got, want) || !rows.Complete() {
			t.Errorf("%+v: got %v and %v", format, got, rows.Complete())
		}
	}
}
