package input

import (
	"slices"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

func TestWhichTypedKeysFindAValue(t *testing.T) {
	const (
		id      = "123e4567-e89b-12d3-a456-426614174000"
		upperID = "123E4567-E89B-12D3-A456-426614174000"
		hexID   = "0x123e4567e89b12d3a456426614174000"
		rawID   = "\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\x00"
	)
	ids := []string{id, upperID, hexID, rawID}
	ignoreCase := ScanOptions{IgnoreCase: true}
	for _, c := range []struct {
		keyType     KeyType
		stored      string
		opts        ScanOptions
		same, other []string
	}{
		{keyType: parquet.Text, stored: "1003.0", same: []string{"1003", "1003.00", "1.003E3"}, other: []string{"01003", "1003.", "1003.5"}},
		{keyType: parquet.Text, stored: "-1.2345678E7", same: []string{"-12345678"}, other: []string{"12345678"}},
		{keyType: parquet.Text, stored: "1e+05", same: []string{"100000"}, other: []string{"1e5"}},
		{keyType: parquet.Text, stored: "007", other: []string{"7", "007.0"}},
		{keyType: parquet.Text, stored: "1.10", other: []string{"1.1"}},
		{keyType: parquet.Text, stored: "1.0.0", other: []string{"1", "1.0"}},
		{keyType: parquet.Text, stored: "Ann", other: []string{"ann", "0x416e6e"}},
		{keyType: parquet.Text, stored: "ÉΣ@X.org", opts: ignoreCase, same: []string{"éσ@x.ORG", "éς@x.org"}, other: []string{"eσ@x.org"}},
		{keyType: parquet.Text, stored: upperID, same: ids},
		{keyType: parquet.UUID, stored: id, same: ids},
		{keyType: parquet.Bytes, stored: rawID, opts: ignoreCase, same: ids},
		{keyType: parquet.Bytes, stored: "\xffA", opts: ignoreCase, same: []string{"0xff41"}, other: []string{"\xffa", "ff41"}},
		{keyType: parquet.Bytes, stored: "Ann", opts: ignoreCase, same: []string{"ANN", "0x416e6e"}},
		{keyType: parquet.Bytes, stored: "1.0", opts: ScanOptions{Options: Options{Hex: true}}, other: []string{"1"}},
		{keyType: parquet.Number, stored: "1003", same: []string{"1003.0", "001003", "1.003e3"}, other: []string{"x"}},
		{
			keyType: parquet.Timestamp, stored: "2024-02-29T13:05:00Z",
			same: []string{
				"2024-02-29 13:05:00 UTC", "2024-02-29 13:05:00.000 +0000", "2024-02-29 14:05:00 +01:00",
				"2024-02-29 13:05:00 +0000 UTC", "2024-02-29 14:05:00 +0100 CET", "2024-02-29 13:05 utc",
			},
			other: []string{"2024-02-29 13:05:00 CET"},
		},
	} {
		keys := newRowKeys(nil, c.opts)
		key := keys.finish(Key{Type: c.keyType, Text: []byte(c.stored)}, 1)

		for _, typed := range slices.Concat([]string{c.stored}, c.same, c.other) {
			wanted := NewWanted([][]byte{[]byte("another"), []byte(typed)}, c.opts)
			isProbed := slices.ContainsFunc(wanted.Entries(1, c.keyType), func(entry []byte) bool { return string(entry) == string(key.Text) })
			matches := slices.Equal(wanted.Match(key), []int{1})
			if want := !slices.Contains(c.other, typed); matches != want || isProbed != want {
				t.Errorf("%v %q, typed as %q: matches %v, probed %v", c.keyType, c.stored, typed, matches, isProbed)
			}
		}
	}
}

func TestAKeyThatNoTypeCanHoldHasNoEntries(t *testing.T) {
	wanted := NewWanted([][]byte{[]byte("ann")}, ScanOptions{})
	if got := wanted.Entries(0, parquet.Number, parquet.UUID, parquet.Date, parquet.Time, parquet.Timestamp); got != nil {
		t.Errorf("got %q", got)
	}
	if got := wanted.Entries(0, parquet.Text, parquet.Bytes); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}
