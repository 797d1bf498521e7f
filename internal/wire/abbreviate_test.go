package wire_test

import (
	"testing"

	"github.com/skipstone/skipstone/internal/wire"
)

func TestAbbreviationsAreTheFirstEightBytesInOrder(t *testing.T) {
	for key, want := range map[string]uint64{
		"":                                     0,
		"\x00":                                 0,
		"\x01\x02":                             0x0102 << 48,
		"\xff":                                 0xff << 56,
		"\x01\x02\x03\x04\x05\x06\x07":         0x01020304050607 << 8,
		"\x01\x02\x03\x04\x05\x06\x07\x08":     0x0102030405060708,
		"\x01\x02\x03\x04\x05\x06\x07\x08\x09": 0x0102030405060708,
	} {
		if got := wire.Abbreviate([]byte(key)); got != want {
			t.Errorf("%q: got %#x, want %#x", key, got, want)
		}
	}
}
