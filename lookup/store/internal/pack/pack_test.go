package pack

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

func TestGoldenPack(t *testing.T) {
	var pack bytes.Buffer
	out := NewEncoder(&pack, manifest.File{})
	for i, key := range []string{"apple", "pear"} {
		builder, err := table.NewFilterBuilder(bloomblock.Options{Salt: 42}, filter.PrefixRule{})
		if err != nil {
			t.Fatal(err)
		}
		builder.Add(nil)
		builder.Add([]byte(key))
		envelope, err := builder.Finish(segment.ID{byte(i + 1), 15: 0xff})
		if err != nil {
			t.Fatal(err)
		}
		out.Add(envelope)
	}
	file, err := out.Finish()
	golden := testenv.Golden(t, "../../testdata/v1/filters.pack", pack.Bytes)
	if err != nil || !bytes.Equal(pack.Bytes(), golden) || file.Checksum != xxhash.Sum64(golden) {
		t.Errorf("the pack writer no longer gives the golden bytes: %v", err)
	}
}

func TestAnIntactNewerPackIsNotDamage(t *testing.T) {
	pack := []byte("SKPF\x02\x00\x00\x00 anything at all")
	files := &storage.Storage{Open: func(context.Context, string) (segment.File, error) {
		return segment.NewFile(bytes.NewReader(pack)), nil
	}}
	m := &manifest.Manifest{Filters: []manifest.FilterFile{{SizeBytes: int64(len(pack)), Checksum: xxhash.Sum64(pack)}}}
	segments := []*manifest.Segment{{Filter: manifest.FilterRef{Offset: manifest.PackHeaderBytes, SizeBytes: 9}}}
	err := ReadCopies(t.Context(), files, m, segments, func(batch []Filter) error { return batch[0].Err })
	if !errors.Is(err, fault.ErrNewerVersion) || errors.Is(err, fault.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
