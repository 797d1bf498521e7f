package wire_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/wire"
)

func TestEveryFlipAndCutFailsAChecksum(t *testing.T) {
	const before, body = "not covered", "covered by the checksum"
	id := [16]byte{1, 2, 3}
	for name, c := range map[string]struct {
		sealed []byte
		unseal func([]byte) ([]byte, bool)
	}{
		"plain": {wire.Seal([]byte(before+body), len(before)), wire.Unseal},
		"placed": {
			wire.SealAt([]byte(before+body), len(before), id, 99),
			func(sealed []byte) ([]byte, bool) { return wire.UnsealAt(sealed, id, 99) },
		},
	} {
		sealed := c.sealed[len(before):]
		if got, intact := c.unseal(sealed); !intact || string(got) != body {
			t.Errorf("%s: got %q, %v", name, got, intact)
		}
		for length := range sealed {
			if _, intact := c.unseal(sealed[:length]); intact {
				t.Errorf("%s: the first %d bytes pass", name, length)
			}
		}
		for bit := range 8 * len(sealed) {
			flipped := bytes.Clone(sealed)
			flipped[bit/8] ^= 1 << (bit % 8)
			if _, intact := c.unseal(flipped); intact {
				t.Errorf("%s: a flip of bit %d passes", name, bit)
			}
		}
	}
}

func TestAPlacedChecksumHoldsOnlyInItsPlace(t *testing.T) {
	id := [16]byte{15: 1}
	sealed := wire.SealAt([]byte("page"), 0, id, 1<<40)
	if _, intact := wire.UnsealAt(sealed, [16]byte{15: 2}, 1<<40); intact {
		t.Error("it passes in another file")
	}
	if _, intact := wire.UnsealAt(sealed, id, 1<<41); intact {
		t.Error("it passes at another offset")
	}

	streamed := wire.PlaceChecksum(xxhash.Sum64String("page"), id, 1<<40)
	if stored := binary.LittleEndian.Uint64(sealed[len("page"):]); streamed != stored {
		t.Errorf("streamed, it is %#x, and stored %#x", streamed, stored)
	}
}
