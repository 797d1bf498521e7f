package front

import (
	"io"
	"testing"
)

func TestAnOpeningHasEveryEarlyKeyOrIsDiscarded(t *testing.T) {
	for keyBytes, kept := range map[int]bool{10: true, maxEarlyBytes: false} {
		var o opening
		o.hold(&listing{pin: io.NopCloser(nil)})
		reused := []byte("first")
		o.note([][]byte{reused})
		clear(reused)
		o.note([][]byte{make([]byte, keyBytes)})
		o.note([][]byte{[]byte("last")})

		l, early := o.take()
		if (l != nil) != kept || kept && (len(early) != 3 || string(early[0]) != "first") {
			t.Errorf("with a key of %d bytes: got the listing %v, and %d keys", keyBytes, l, len(early))
		}
	}
}
