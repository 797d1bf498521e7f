package segment

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

var twoLevelOptions = Options{Compression: NoCompression, BlockBytes: 64, TwoLevelIndex: true}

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
	layout, err := r.Layout(t.Context())
	check(t, err)
	last := layout.Blocks[len(layout.Blocks)-1]
	if r.index.Pages() < 3 || len(layout.Blocks) != len(records) || last.Offset+last.SizeBytes+layout.IndexPageBytes != summary.DataBytes {
		t.Errorf("%d pages of %d bytes, after %d blocks", r.index.Pages(), layout.IndexPageBytes, len(layout.Blocks))
	}
}

func TestAHostOptsInToVersion2(t *testing.T) {
	for _, c := range []struct {
		allowed, want bool
		records       []record
	}{{false, false, longKeyRecords()}, {true, false, sampleRecords(40)}, {true, true, longKeyRecords()}} {
		data, _ := write(t, Options{BlockBytes: 64, TwoLevelIndex: c.allowed}, testID, c.records)
		if version := data[len(data)-table.FooterBytes+4]; (version == 2) != c.want {
			t.Errorf("TwoLevelIndex %v, %d records: version %d", c.allowed, len(c.records), version)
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

	r.properties.TwoLevel = false
	wantFaults(t, r.properties.AppendTail(bytes.Clone(sound[:r.properties.PropertiesOffset()])), VerifyOptions{}, PartFooter)
}
