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

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/segment"
)

func readGolden(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../store/testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(data []byte) (*Manifest, error) { return new(Log).decode(context.Background(), data, nil) }

func mustDecode(t *testing.T, data []byte) *Manifest {
	t.Helper()
	m, err := decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// encode returns a root that holds a snapshot of m.
func encode(t *testing.T, m *Manifest) []byte {
	t.Helper()
	records, err := m.appendSnapshot(nil)
	if err != nil {
		t.Fatal(err)
	}
	m.history = history{first: m.Generation, inRoot: records}
	return m.encodeRoot()
}

// sample returns a manifest that has routed segments and retired files.
func sample(t *testing.T) *Manifest {
	return mustDecode(t, encode(t, mustDecode(t, readGolden(t, "v2/kinds/routed/MANIFEST"))))
}

func reseal(data []byte) []byte {
	return wire.Seal(bytes.Clone(data[:max(0, len(data)-wire.ChecksumBytes)]), 0)
}

func TestEveryFieldOfFormat1IsRead(t *testing.T) {
	const writer = 0xfedcba9876543210
	got := mustDecode(t, readGolden(t, "v1/manifest"))
	want := &Manifest{
		Format: 1, Generation: 300, Epoch: 2, commits: []uint64{0x1111, 0x2222, writer}, unrouted: 2,
		Settings: Settings{Segment: segment.Options{
			Filter:      bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01, Salt: 42, MaxBytes: 1 << 33},
			Compression: segment.Zstd, BlockBytes: 8192, PrefixRule: segment.DelimitedPrefix('/'),
		}},
		packs:          []Filter{{File: File{packFile, 2, writer, 200, 0}, SizeBytes: int64(len(readGolden(t, "v1/filters.pack")))}},
		retiredRecords: immutable.Of(Retired{File: File{SegmentFile, 1, 7, 1, 0}, UnixMilli: 1_700_000_000_000}),
		retiredDerived: immutable.Of(Retired{File: File{packFile, 1, 7, 2, 0}, UnixMilli: 1_700_000_000_001}),
	}
	for i, key := range []string{"apple", "pear"} {
		file := File{SegmentFile, 2, writer, uint64(i + 1), 0}
		want.Entries = want.Entries.Append(&Segment{File: file, Name: file.Name(), Summary: segment.Summary{
			ID: segment.ID{byte(i + 1), 15: 0xff}, SizeBytes: 1 << 34, DataBytes: 1 << 33, IndexBytes: 40,
			FilterBytes: (want.packs[0].SizeBytes - 8) / 2, Keys: 2, Tombstones: uint64(i), Largest: []byte(key),
		}})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("decoded %+v\nwant %+v", got, want)
	}
	if got, want := got.packs[0].File.Name(), "filters/2-fedcba9876543210-000200.pack"; got != want {
		t.Errorf("the pack is named %s, not %s", got, want)
	}
}

func TestASnapshotKeepsEveryField(t *testing.T) {
	m := sample(t)
	m.Kept = []File{{SegmentFile, 1, 9, 1, 3}}
	m.Settings.WastedReads, m.Settings.Metadata = 0.25, "the host's"
	m.retire([]Retired{{File{RoutingFile, 1, 9, 2, 3}, 1234, 5678}})
	got := mustDecode(t, encode(t, m))
	if !reflect.DeepEqual(got, m) {
		t.Errorf("decoded %+v\nwant %+v", got, m)
	}
}

func TestEveryFlipAndCutOfAManifestIsDamage(t *testing.T) {
	for _, data := range [][]byte{readGolden(t, "v1/manifest"), readGolden(t, "v2/kinds/routed-with-pack/MANIFEST"), encode(t, sample(t))} {
		for i := range data {
			spoiled := [][]byte{data[:i], reseal(data[:i])}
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
}

func TestANewerManifestIsRefusedByName(t *testing.T) {
	_, err := decode(reseal([]byte("SKPM\x04\x00\x00\x00 anything at all, and a checksum")))
	onlyNewer := errors.Is(err, fault.ErrNewerVersion) && !errors.Is(err, fault.ErrDamaged)
	if !onlyNewer || !strings.Contains(err.Error(), "manifest format version 4") {
		t.Errorf("got %v", err)
	}
}

func TestANonsensicalManifestIsDamageDespiteItsChecksum(t *testing.T) {
	for name, spoil := range map[string]func(m *Manifest){
		"no commits":            func(m *Manifest) { m.commits = nil },
		"too many commits":      func(m *Manifest) { m.Generation = 2 },
		"rate not a number":     func(m *Manifest) { m.Settings.WastedReads = math.NaN() },
		"a pack":                func(m *Manifest) { m.Filters = append(m.Filters, Filter{File: File{Kind: packFile}}) },
		"one filter twice":      func(m *Manifest) { m.Filters = append(m.Filters, m.Filters[0]) },
		"member past the end":   func(m *Manifest) { m.SegmentAt(1).route.Member = 1000 },
		"one member twice":      func(m *Manifest) { m.SegmentAt(1).route = m.SegmentAt(0).route },
		"one ID twice":          func(m *Manifest) { m.SegmentAt(1).Summary.ID = m.SegmentAt(0).Summary.ID },
		"empty segment":         func(m *Manifest) { m.SegmentAt(0).Summary.Keys = 0 },
		"live and also retired": func(m *Manifest) { m.retire([]Retired{{File: m.SegmentAt(0).File}}) },
	} {
		m := sample(t)
		spoil(m)
		decoded, err := decode(encode(t, m))
		if err == nil {
			err = decoded.CheckDistinct()
		}
		if !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Format 2 gave the positions before an edit's splices.
func TestMovesOfFormat2FollowTheSplicesBeforeThem(t *testing.T) {
	base := sample(t) // of four segments
	splices := []Splice{{Start: 0, End: 0, Insert: make([]Entry, 2)}, {Start: 1, End: 3, Insert: make([]Entry, 1)}}
	// A count, and for each move the segments to pass over and a route to no filter.
	d := newRecordDecoder([]byte{2, 0, 0, 2, 0}, 2, StoreRole)
	if got, want := d.decodeMoves(base, splices), []Reroute{{Position: 2}, {Position: 4}}; d.Finish() != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, d.Err(), want)
	}
	d = newRecordDecoder([]byte{1, 2, 0}, 2, StoreRole)
	d.decodeMoves(base, splices)
	if !errors.Is(d.Err(), fault.ErrDamaged) {
		t.Errorf("a move of a segment that is removed gave %v", d.Err())
	}
}
