package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment"
)

// sampleManifest returns a manifest that uses every field, and its pack.
func sampleManifest(t *testing.T) (*manifest, []byte) {
	t.Helper()
	m := &manifest{
		generation: 300, epoch: 2, commits: []uint64{0x1111, 0x2222, 0xfedcba9876543210},
		settings: settings{ratePerKey: 1e-8, segment: segment.Options{
			Filter:      bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01, Salt: 42, MaxBytes: 1 << 33},
			Compression: segment.Zstd, BlockBytes: 8192, PrefixRule: segment.DelimitedPrefix('/'),
		}},
		retired: []retiredFile{{fileID{1, 7, 1}, false, 1_700_000_000_000}, {fileID{1, 7, 2}, true, 1_700_000_000_001}},
	}
	var pack bytes.Buffer
	w := newPackWriter(&pack, fileID{2, 0xfedcba9876543210, 200})
	for i, key := range []string{"apple", "pear"} {
		id := segment.ID{byte(i + 1), 15: 0xff}
		builder, err := table.NewFilterBuilder(bloomblock.Options{Salt: 42}, filter.PrefixRule{})
		if err != nil {
			t.Fatal(err)
		}
		builder.Add(nil)
		builder.Add([]byte(key))
		envelope, err := builder.Finish(id)
		if err != nil {
			t.Fatal(err)
		}
		file := fileID{2, 0xfedcba9876543210, uint64(i + 1)}
		m.segments = append(m.segments, segmentEntry{file, file.segmentName(), segment.Summary{
			ID: id, SizeBytes: 1 << 34, DataBytes: 1 << 33, IndexBytes: 40, FilterBytes: int64(len(envelope)),
			Keys: 2, Tombstones: uint64(i), Largest: []byte(key),
		}, w.add(envelope)})
	}
	entry, err := w.finish()
	if err != nil {
		t.Fatal(err)
	}
	m.packs = []packEntry{entry}
	return m, pack.Bytes()
}

func encodeManifest(t *testing.T, m *manifest) []byte {
	t.Helper()
	data, err := m.encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func resealManifest(data []byte) []byte {
	body := bytes.Clone(data[:max(0, len(data)-checksumBytes)])
	return binary.LittleEndian.AppendUint64(body, xxhash.Sum64(body))
}

func TestGoldenManifestAndPack(t *testing.T) {
	m, pack := sampleManifest(t)
	if golden := testenv.Golden(t, "testdata/v1/filters.pack", func() []byte { return pack }); !bytes.Equal(pack, golden) {
		t.Error("the pack writer no longer gives the golden bytes")
	}
	data := encodeManifest(t, m)
	golden := testenv.Golden(t, "testdata/v1/manifest", func() []byte { return data })
	if !bytes.Equal(data, golden) {
		t.Error("the manifest writer no longer gives the golden bytes")
	}
	if decoded, err := decodeManifest(golden); err != nil || !reflect.DeepEqual(decoded, m) {
		t.Errorf("decoded %+v, %v\nwant %+v", decoded, err, m)
	}
	if got, want := m.packs[0].file.packName(), "filters/2-fedcba9876543210-000200.pack"; got != want {
		t.Errorf("the pack is named %s, not %s", got, want)
	}
}

func TestEveryFlipAndCutOfAManifestIsDamage(t *testing.T) {
	m, _ := sampleManifest(t)
	data := encodeManifest(t, m)
	for i := range data {
		spoiled := [][]byte{data[:i], resealManifest(data[:i])}
		for bit := range 8 {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1 << bit
			spoiled = append(spoiled, flipped)
		}
		for way, data := range spoiled {
			if _, err := decodeManifest(data); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), manifestName) {
				t.Fatalf("offset %d, way %d: got %v", i, way, err)
			}
		}
	}
}

func TestANewerManifestIsRefusedByName(t *testing.T) {
	_, err := decodeManifest(resealManifest([]byte("SKPM\x02\x00\x00\x00 anything at all, and a checksum")))
	if !errors.Is(err, ErrNewerVersion) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "manifest format version 2") {
		t.Errorf("got %v", err)
	}
}

func TestAnIntactNewerPackIsNotDamage(t *testing.T) {
	m, pack := sampleManifest(t)
	pack[4]++
	m.packs[0].checksum = xxhash.Sum64(pack)
	storage := Dir(t.TempDir())
	upload, err := storage.Create(t.Context(), m.packs[0].file.packName())
	if err != nil {
		t.Fatal(err)
	}
	if _, err = upload.Write(pack); errors.Join(err, upload.Commit(t.Context())) != nil {
		t.Fatal("cannot write the pack")
	}
	err = readFilters(t.Context(), storage, m.packs, m.segments, func(wave []packedFilter) error { return wave[0].err })
	if !errors.Is(err, ErrNewerVersion) || errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestANonsensicalManifestIsDamageDespiteItsChecksum(t *testing.T) {
	for name, spoil := range map[string]func(m *manifest){
		"no commits":            func(m *manifest) { m.commits = nil },
		"too many commits":      func(m *manifest) { m.generation = 2 },
		"rate not a number":     func(m *manifest) { m.settings.ratePerKey = math.NaN() },
		"no pack":               func(m *manifest) { m.packs = nil },
		"pack without a header": func(m *manifest) { m.packs = append(m.packs, packEntry{sizeBytes: 3}) },
		"filter in the header":  func(m *manifest) { m.segments[0].filter.offset = 0 },
		"filter past the end":   func(m *manifest) { m.segments[1].filter.sizeBytes = 1 << 60 },
		"one ID twice":          func(m *manifest) { m.segments[1].summary.ID = m.segments[0].summary.ID },
		"empty segment":         func(m *manifest) { m.segments[0].summary.Keys = 0 },
		"live and also retired": func(m *manifest) { m.retired[0].file = m.segments[0].file },
	} {
		m, _ := sampleManifest(t)
		spoil(m)
		if _, err := decodeManifest(encodeManifest(t, m)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
