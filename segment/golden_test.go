package segment

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestGoldenSegments(t *testing.T) {
	records := sampleRecords(40)
	for name, opts := range map[string]Options{
		"none-fixed":     {Compression: NoCompression, BlockBytes: 400, PrefixRule: FixedPrefix(4)},
		"none-delimiter": {Compression: NoCompression, BlockBytes: 64, PrefixRule: DelimitedPrefix('/')},
		"none-suffix":    {Compression: NoCompression, BlockBytes: 4096, PrefixRule: WithoutSuffix(1)},
		"s2":             {Compression: S2, BlockBytes: 800, PrefixRule: NoPrefix()},
		"zstd":           {Compression: Zstd, BlockBytes: 800, PrefixRule: NoPrefix()},
	} {
		t.Run(name, func(t *testing.T) {
			today, _ := write(t, opts, testID, records)
			path := "testdata/v1/" + name + ".seg"
			golden := testenv.Golden(t, path, func() []byte { return today })
			// A compressor's output may change with its version and the platform.
			if opts.Compression == NoCompression && !bytes.Equal(today, golden) {
				t.Error("the writer no longer gives these bytes")
			}
			r, err := OpenFile(t.Context(), path)
			check(t, err)
			defer func() { check(t, r.Close()) }()
			wantRecords(t, r, records)
			wantFaults(t, golden, VerifyOptions{})
			layout := layoutOf(t, golden)
			stored := Options{Compression: layout.Compression, BlockBytes: layout.BlockBytes, PrefixRule: layout.PrefixRule}
			shrank := r.Summary().DataBytes < layout.UncompressedBytes
			if !reflect.DeepEqual(stored, opts) || shrank != (opts.Compression != NoCompression) {
				t.Errorf("Layout = %+v", layout)
			}
		})
	}
}

func TestGoldenSegmentOfDeltas(t *testing.T) {
	records := sampleRecords(40)
	for i := range records {
		if records[i].value != "" {
			records[i].value = fmt.Sprintf(`{"id":"%x","rock":"slate","class":"metamorphic","place":%d}`, sha256.Sum256([]byte{byte(i)}), i*i)
		}
	}
	today, _ := write(t, Options{BlockBytes: 1200}, testID, records)
	golden := testenv.Golden(t, "testdata/v3/deltas.seg", func() []byte { return today })
	for name, data := range map[string][]byte{"the golden file": golden, "today's": today} {
		wantRecords(t, mustOpen(t, data), records)
		wantFaults(t, data, VerifyOptions{})
		first := layoutOf(t, data).Blocks[0]
		const codecFromEnd, deltaCodec = 9, 3
		if codec := data[first.SizeBytes-codecFromEnd]; codec != deltaCodec {
			t.Errorf("the first block of %s has the codec %d", name, codec)
		}
	}
}

func TestGoldenSummary(t *testing.T) {
	_, want := write(t, Options{Compression: NoCompression}, testID, sampleRecords(40)[1:])
	today, err := want.MarshalBinary()
	check(t, err)
	golden := testenv.Golden(t, "testdata/v1/summary.bin", func() []byte { return today })
	var got Summary
	check(t, got.UnmarshalBinary(golden))
	if !reflect.DeepEqual(got, want) || !bytes.Equal(today, golden) {
		t.Errorf("the file holds %+v, and today's summary is %+v", got, want)
	}
}
