package filters

import (
	"bytes"
	"testing"
)

// FuzzFilter opens its input in both forms. Any answer will do but a crash.
func FuzzFilter(f *testing.F) {
	body := bytes.Repeat([]byte{0xb7}, 256)
	for _, tail := range []string{"\x06\x04\x00\x00\x00", "\xff\x00\x06\x00\x00", "\xfe\x01\x03\x00\x00", "\xfe\x01\xff\xff\xff"} {
		f.Add(append(bytes.Clone(body), tail...), []byte("key"))
	}
	f.Add([]byte("\xb7\xb7\x06\x00\x00\x00\x00\x03\x00\x00\x00\x0b"), []byte("key"))
	f.Fuzz(func(t *testing.T, block, key []byte) {
		if whole, err := Open(block); err == nil && !whole.MayContain(key) && whole.Algorithm == Unknown {
			t.Error("an unknown filter said no")
		}
		if perBlock, err := OpenPerBlock(block, Signed|Unsigned); err == nil {
			if part := perBlock.For(uint64(len(key)) << 9); !part.MayContain(key) && part.Algorithm == Unknown {
				t.Error("an unknown filter said no")
			}
		}
	})
}
