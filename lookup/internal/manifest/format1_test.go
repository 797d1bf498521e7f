package manifest

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/segment"
)

const goldenDir = "../../store/testdata/v1/"

// sampleManifest returns a manifest that uses every field, over the golden pack.
func sampleManifest(t *testing.T) *Manifest {
	t.Helper()
	pack, err := os.ReadFile(goldenDir + "filters.pack")
	if err != nil {
		t.Fatal(err)
	}
	packFile, envelopeBytes := File{PackFile, 2, 0xfedcba9876543210, 200, 0}, int64(len(pack)-PackHeaderBytes)/2
	m := &Manifest{
		Format: 1, Generation: 300, epoch: 2, commits: []uint64{0x1111, 0x2222, 0xfedcba9876543210},
		Settings: Settings{RatePerKey: 1e-8, Segment: segment.Options{
			Filter:      bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01, Salt: 42, MaxBytes: 1 << 33},
			Compression: segment.Zstd, BlockBytes: 8192, PrefixRule: segment.DelimitedPrefix('/'),
		}},
		Filters:        []FilterFile{{File: packFile, SizeBytes: int64(len(pack)), Checksum: xxhash.Sum64(pack), Live: 2, LiveBytes: 2 * envelopeBytes}},
		retiredRecords: immutable.Of(retiredFile{File{SegmentFile, 1, 7, 1, 0}, 1_700_000_000_000}),
		retiredDerived: immutable.Of(retiredFile{File{PackFile, 1, 7, 2, 0}, 1_700_000_000_001}),
	}
	for i, key := range []string{"apple", "pear"} {
		file, offset := File{SegmentFile, 2, 0xfedcba9876543210, uint64(i + 1), 0}, PackHeaderBytes+int64(i)*envelopeBytes
		m.Segments = m.Segments.Append(&Segment{File: file, Name: file.Name(), Summary: segment.Summary{
			ID: segment.ID{byte(i + 1), 15: 0xff}, SizeBytes: 1 << 34, DataBytes: 1 << 33, IndexBytes: 40, FilterBytes: envelopeBytes,
			Keys: 2, Tombstones: uint64(i), Largest: []byte(key),
		}, Filter: FilterRef{File: packFile, Offset: offset, SizeBytes: envelopeBytes, Digest: table.Digest(pack[offset:][:envelopeBytes])}})
	}
	return m
}

func encodeManifest(t *testing.T, m *Manifest) []byte {
	t.Helper()
	data, err := m.encodeFormat1()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(data []byte) (*Manifest, error) { return new(Log).decode(context.Background(), data, nil) }

func resealManifest(data []byte) []byte {
	return wire.Seal(bytes.Clone(data[:max(0, len(data)-wire.ChecksumBytes)]), 0)
}

func TestGoldenManifest(t *testing.T) {
	m := sampleManifest(t)
	data := encodeManifest(t, m)
	golden := testenv.Golden(t, goldenDir+"manifest", func() []byte { return data })
	if !bytes.Equal(data, golden) {
		t.Error("the manifest writer no longer gives the golden bytes")
	}
	if decoded, err := decode(golden); err != nil || !reflect.DeepEqual(decoded, m) {
		t.Errorf("decoded %+v, %v\nwant %+v", decoded, err, m)
	}
	if got, want := m.Filters[0].File.Name(), "filters/2-fedcba9876543210-000200.pack"; got != want {
		t.Errorf("the pack is named %s, not %s", got, want)
	}
}

func TestEveryFlipAndCutOfAManifestIsDamage(t *testing.T) {
	m := sampleManifest(t)
	data := encodeManifest(t, m)
	for i := range data {
		spoiled := [][]byte{data[:i], resealManifest(data[:i])}
		for bit := range 8 {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1 << bit
			spoiled = append(spoiled, flipped)
		}
		for way, data := range spoiled {
			if _, err := decode(data); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), Name) {
				t.Fatalf("offset %d, way %d: got %v", i, way, err)
			}
		}
	}
}

func TestANewerManifestIsRefusedByName(t *testing.T) {
	_, err := decode(resealManifest([]byte("SKPM\x03\x00\x00\x00 anything at all, and a checksum")))
	if !errors.Is(err, fault.ErrNewerVersion) || errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "manifest format version 3") {
		t.Errorf("got %v", err)
	}
}

func TestANonsensicalManifestIsDamageDespiteItsChecksum(t *testing.T) {
	for name, spoil := range map[string]func(m *Manifest){
		"no commits":            func(m *Manifest) { m.commits = nil },
		"too many commits":      func(m *Manifest) { m.Generation = 2 },
		"rate not a number":     func(m *Manifest) { m.Settings.RatePerKey = math.NaN() },
		"no pack":               func(m *Manifest) { m.Filters = nil },
		"pack without a header": func(m *Manifest) { m.Filters = append(m.Filters, FilterFile{SizeBytes: 3}) },
		"filter in the header":  func(m *Manifest) { m.Segments.At(0).Filter.Offset = 0 },
		"filter past the end":   func(m *Manifest) { m.Segments.At(1).Filter.SizeBytes = 1 << 60 },
		"one ID twice":          func(m *Manifest) { m.Segments.At(1).Summary.ID = m.Segments.At(0).Summary.ID },
		"empty segment":         func(m *Manifest) { m.Segments.At(0).Summary.Keys = 0 },
		"live and also retired": func(m *Manifest) { m.retiredRecords = m.retiredRecords.Append(retiredFile{m.Segments.At(0).File, 1}) },
	} {
		m := sampleManifest(t)
		spoil(m)
		if _, err := decode(encodeManifest(t, m)); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
