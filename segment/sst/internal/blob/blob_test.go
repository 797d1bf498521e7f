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
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
)

func pebbleFile(t testing.TB) []byte {
	var out objstorage.MemObj
	w := pebbleblob.NewFileWriter(1, &out, pebbleblob.FileWriterOptions{})
	for i := range 9 {
		w.AddValue(fmt.Appendf(nil, "value %d", i))
		if i%4 == 3 {
			w.FlushForTesting()
		}
	}
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Data()
}

// asVersion2 gives a file of version 1 a block of properties and the longer footer, under that magic.
func asVersion2(file []byte, magic string) []byte {
	footerAt := len(file) - pebbleFormats[0].footerBytes
	const properties = "any properties"

	fields := bytes.Clone(file[footerAt+4 : footerAt+propertiesAt])
	fields[versionAt-4] = 2
	fields = le.AppendUint64(le.AppendUint64(fields, uint64(footerAt)), uint64(len(properties)))
	fields = append(append(fields, make([]byte, 16)...), magic...)
	return slices.Concat(file[:footerAt], withCRC([]byte(properties+"\x00")), afterCRC(fields))
}

func fileOf(data []byte) *blocks.File {
	return &blocks.File{Path: "blob", Source: segment.NewFile(bytes.NewReader(data)), Size: int64(len(data))}
}

func checkPebble(t *testing.T, data []byte) error { return CheckPebble(t.Context(), fileOf(data)) }

func checkRocksDB(t *testing.T, data []byte) error { return CheckRocksDB(t.Context(), fileOf(data), 0) }

func TestEveryFlipAndCutOfPebblesFile(t *testing.T) {
	for _, sound := range [][]byte{pebbleFile(t), asVersion2(pebbleFile(t), "🪳🦂")} {
		if err := checkPebble(t, sound); err != nil {
			t.Fatal(err)
		}
		for i := range sound {
			flipped := bytes.Clone(sound)
			flipped[i] ^= 1 << (i % 8)
			flip, cut := checkPebble(t, flipped), checkPebble(t, sound[:i])
			if !errors.Is(flip, fault.ErrDamaged) || !errors.Is(cut, fault.ErrDamaged) {
				t.Errorf("at %d, a flip gave %v, and a cut %v", i, flip, cut)
			}
		}
	}
}

func TestANewerMagicIsNoDamage(t *testing.T) {
	if err := checkPebble(t, asVersion2(pebbleFile(t), "🪳🐙")); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func afterCRC(data []byte) []byte {
	return append(le.AppendUint32(nil, blocks.MaskedCRC(data)), data...)
}

func withCRC(data []byte) []byte { return le.AppendUint32(data, blocks.MaskedCRC(data)) }

// FuzzBlob puts its input, under right checksums, in place of the index of
// Pebble's file, and of a record of RocksDB's.
func FuzzBlob(f *testing.F) {
	sound := pebbleFile(f)
	footer := sound[len(sound)-pebbleFormats[0].footerBytes:]
	listedAt := le.Uint64(footer[indexAt:])
	f.Add(sound[listedAt:][:le.Uint64(footer[12:])])
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	f.Fuzz(func(t *testing.T, input []byte) {
		fields := bytes.Clone(footer[4:])
		le.PutUint64(fields[8:], uint64(len(input)))
		pebble := slices.Concat(sound[:listedAt], withCRC(slices.Concat(input, []byte{0})), afterCRC(fields))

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
