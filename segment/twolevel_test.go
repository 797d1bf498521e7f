package segment

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

var twoLevelOptions = Options{Compression: NoCompression, BlockBytes: 64}

// longKeyRecords have just enough of an index for two levels. Its pages have
// prefixes of their own, unless they span two groups.
func longKeyRecords() (records []record) {
	for i := range 120 {
		r := record{key: fmt.Sprintf("group-%d/%s/%03d", i/20, strings.Repeat("k", 300), i), deleted: i%7 == 0}
		if !r.deleted {
			r.value = fmt.Sprint("value ", i)
		}
		records = append(records, r)
	}
	return records
}

func TestGoldenTwoLevelSegment(t *testing.T) {
	records := longKeyRecords()
	today, summary := write(t, twoLevelOptions, testID, records)
	golden := testenv.Golden(t, "testdata/v2/two-level.seg", func() []byte { return today })
	if !bytes.Equal(today, golden) {
		t.Error("the writer no longer gives these bytes")
	}
	r := mustOpen(t, golden)
	wantRecords(t, r, records)
	wantFaults(t, golden, VerifyOptions{Summary: &summary})
	layout := layoutOf(t, golden)
	last := layout.Blocks[len(layout.Blocks)-1]
	if r.index.Pages() < 3 || len(layout.Blocks) != len(records) || last.Offset+last.SizeBytes+layout.IndexPageBytes != summary.DataBytes {
		t.Errorf("%d pages of %d bytes, after %d blocks", r.index.Pages(), layout.IndexPageBytes, len(layout.Blocks))
	}
}

// No writer makes a large index of one level any more, so only the file has one.
func TestGoldenLargeIndexOfVersion1(t *testing.T) {
	golden, err := os.ReadFile("testdata/v1/large-index.seg")
	check(t, err)
	r := mustOpen(t, golden)
	if version := footerVersion(golden); version != 1 || r.index.Pages() < 3 {
		t.Fatalf("the file has version %d, and its index is read as %d pages", version, r.index.Pages())
	}
	wantRecords(t, r, longKeyRecords())
	summary := r.Summary()
	wantFaults(t, golden, VerifyOptions{Summary: &summary})
}

func footerVersion(data []byte) int { return int(data[len(data)-table.FooterBytes+4]) }

func TestOnlyALargeIndexMakesVersion2(t *testing.T) {
	for want, records := range map[int][]record{1: sampleRecords(40), 2: longKeyRecords()} {
		data, _ := write(t, Options{BlockBytes: 64}, testID, records)
		if version := footerVersion(data); version != want {
			t.Errorf("%d records: version %d, want %d", len(records), version, want)
		}
	}
}

func TestVerifyGoesOnPastADamagedPage(t *testing.T) {
	sound, summary := write(t, twoLevelOptions, testID, longKeyRecords())
	r := mustOpen(t, sound)
	firstPage := summary.DataBytes - r.index.PageBytes()
	data := bytes.Clone(sound)
	data[firstPage]++
	data[firstPage-1]++ // in the last block
	wantFaults(t, data, VerifyOptions{}, PartIndex, PartData)
	if _, err := open(data); !errors.Is(err, ErrDamaged) {
		t.Errorf("opening gave %v", err)
	}

	p := layoutOf(t, sound).Properties
	p.TwoLevel = false
	wantFaults(t, withTail(sound, summary, p), VerifyOptions{}, PartFooter)
}
