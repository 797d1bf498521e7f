package blob

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/objstorage"
	pebbleblob "github.com/cockroachdb/pebble/v2/sstable/blob"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

func pebbleFile(t testing.TB) []byte {
	var out objstorage.MemObj
	w := pebbleblob.NewFileWriter(1, &out, pebbleblob.FileWriterOptions{})
	for i := range 9 {
		if w.AddValue(fmt.Appendf(nil, "value %d", i)); i%4 == 3 {
			w.FlushForTesting()
		}
	}
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Data()
}

func checkPebble(t *testing.T, data []byte) error {
	return CheckPebble(t.Context(), &blocks.File{Path: "blob", Source: segment.NewFile(bytes.NewReader(data)), Size: int64(len(data))})
}

func checkRocksDB(t *testing.T, data []byte) error {
	return CheckRocksDB(t.Context(), "blob", bytes.NewReader(data), int64(len(data)), 0)
}

func TestEveryFlipAndCutOfPebblesFile(t *testing.T) {
	sound := pebbleFile(t)
	if err := checkPebble(t, sound); err != nil {
		t.Fatal(err)
	}
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		if flip, cut := checkPebble(t, flipped), checkPebble(t, sound[:i]); !errors.Is(flip, fault.ErrDamaged) || !errors.Is(cut, fault.ErrDamaged) {
			t.Errorf("at %d, a flip gave %v, and a cut %v", i, flip, cut)
		}
	}
}

func withCRC(data []byte) []byte { return le.AppendUint32(data, blocks.MaskedCRC(data)) }

// FuzzBlob puts its input, under right checksums, in place of the index of
// Pebble's file, and of a record of RocksDB's.
func FuzzBlob(f *testing.F) {
	sound := pebbleFile(f)
	footer := sound[len(sound)-pebbleFooterBytes:]
	indexAt := le.Uint64(footer[4:])
	f.Add(sound[indexAt:][:le.Uint64(footer[12:])])
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	f.Fuzz(func(t *testing.T, input []byte) {
		fields := bytes.Clone(footer[4:])
		le.PutUint64(fields[8:], uint64(len(input)))
		pebble := slices.Concat(sound[:indexAt], withCRC(slices.Concat(input, []byte{0})), le.AppendUint32(nil, blocks.MaskedCRC(fields)), fields)

		header := slices.Concat(le.AppendUint32(le.AppendUint32(nil, rocksMagic), 1), make([]byte, rocksHeaderBytes-8))
		lengths := slices.Concat(input, make([]byte, 24))[:24]
		rocks := slices.Concat(header, withCRC(lengths), input)

		for _, err := range []error{checkPebble(t, pebble), checkRocksDB(t, rocks)} {
			if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("an error of no known class: %v", err)
			}
		}
	})
}
