package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
)

// wantRightOrDamaged allows a damaged segment no wrong answer.
func wantRightOrDamaged(t *testing.T, data []byte, records []record) {
	t.Helper()
	judge := func(right bool, err error) {
		t.Helper()
		switch {
		case err == nil && !right:
			t.Fatal("a wrong answer")
		case err != nil && (!errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "t.seg at offset")):
			t.Fatalf("an error that is not placed damage: %v", err)
		}
	}
	r, err := open(data)
	judge(true, err)
	if err != nil {
		return
	}
	got, err := drain(r.NewCursor(t.Context()))
	judge(slices.Equal(got, records), err)
	judge(slices.Equal(got, records[:len(got)]), nil)
	for _, want := range records {
		value, state, err := r.Get(t.Context(), []byte(want.key))
		judge(state == want.state() && string(value) == want.value, err)
	}
}

func TestEveryFlipAndCut(t *testing.T) {
	records := sampleRecords(20)
	codecs := []Compression{S2, NoCompression, Zstd}
	if testing.Short() {
		codecs = codecs[:1]
	}
	for _, codec := range codecs {
		sound, s := write(t, Options{Compression: codec, BlockBytes: 300, PrefixRule: DelimitedPrefix('/')}, testID, records)
		partEnds := []int64{s.DataBytes, table.FilterOffset(&s), table.PropertiesOffset(&s)}
		for i := range sound {
			part, _ := slices.BinarySearch(partEnds, int64(i+1))
			for _, mask := range []byte{1 << (i % 8), 0xff} {
				data := bytes.Clone(sound)
				data[i] ^= mask
				wantRightOrDamaged(t, data, records)
				wantFaults(t, data, VerifyOptions{}, PartData+Part(part))
				wantFaults(t, data, VerifyOptions{Summary: &s}, PartData+Part(part))
			}
			if _, err := open(sound[:i]); !errors.Is(err, ErrDamaged) {
				t.Fatalf("cut at %d: %v", i, err)
			}
			wantFaults(t, sound[:i], VerifyOptions{}, PartFooter)
			if faults, err := verify(sound[:i], VerifyOptions{Summary: &s}); len(faults) < 2 || err != nil {
				t.Fatalf("cut at %d, with the summary: %v, %v", i, faults, err)
			}
		}
		wantFaults(t, slices.Concat(sound, sound), VerifyOptions{}, PartFooter)
	}
}

func TestADamagedFilterIsBypassed(t *testing.T) {
	records := sampleRecords(100)
	sound, s := write(t, Options{PrefixRule: FixedPrefix(4)}, testID, records)
	_, other := write(t, Options{PrefixRule: FixedPrefix(4)}, ID{1}, records)
	newer := bytes.Clone(s.Filter[:len(s.Filter)-wire.ChecksumBytes])
	newer[4]++
	noBlock := make([]byte, len(s.Filter)-table.EnvelopeBytes)
	for name, c := range map[string]struct {
		envelope []byte
		want     error
	}{
		"zeroed":            {make([]byte, s.FilterBytes), ErrDamaged},
		"another segment's": {other.Filter, ErrDamaged},
		"no block inside":   {table.SealFilter(nil, s.ID, PrefixRule{}, noBlock), ErrDamaged},
		"newer":             {wire.Seal(newer, 0), ErrNewerVersion},
	} {
		data := bytes.Clone(sound)
		copy(data[table.FilterOffset(&s):], c.envelope)
		r := mustOpen(t, data)
		wantRecords(t, r, records)
		layout := layoutOf(t, data)
		faults := wantFaults(t, data, VerifyOptions{}, PartFilter)
		if !errors.Is(layout.FilterErr, c.want) || !errors.Is(faults[0].Err, c.want) {
			t.Errorf("%s: %v, %v", name, layout.FilterErr, faults)
		}
		if r.Summary().Filter != nil || layout.PrefixRule != FixedPrefix(4) {
			t.Errorf("%s: the summary has a filter, or the rule %q is wrong", name, layout.PrefixRule)
		}
	}
}

func TestAWrongFilterWithARightChecksum(t *testing.T) {
	records := sampleRecords(100)
	opts := Options{Filter: bloomblock.Options{FalsePositiveRate: 1e-9}}
	data, s := write(t, opts, testID, records)
	_, lacking := write(t, opts, testID, slices.Delete(slices.Clone(records), 14, 15)) // a tombstone
	block := table.FilterBlock(s.Filter)
	_, rebuilt := write(t, Options{Filter: bloomblock.Options{Kind: bloomblock.Ribbon}, PrefixRule: WithoutSuffix(1)}, testID, records)

	faults := wantFaults(t, data, VerifyOptions{Filters: []FilterCopy{
		{File: "same", Filter: s.Filter},
		{File: "lacks a key", Filter: lacking.Filter},
		{File: "rebuilt", Filter: rebuilt.Filter},
		{File: "lacks its prefixes", Filter: table.SealFilter(nil, s.ID, FixedPrefix(2), block)},
		{File: "missing"},
	}}, PartFilterCopy, PartFilterCopy, PartFilterCopy)
	for i, want := range []string{"lacks a key", "lacks its prefixes", "missing"} {
		if faults[i].File != want || !errors.Is(faults[i].Err, ErrDamaged) {
			t.Errorf("fault %d is %v, want one of %q", i, faults[i], want)
		}
	}

	copy(data[table.FilterOffset(&s):], lacking.Filter)
	if lacking.FilterBytes != s.FilterBytes {
		t.Fatal("the two filters are not of one size class")
	}
	wantFaults(t, data, VerifyOptions{Filters: []FilterCopy{{Filter: lacking.Filter}}}, PartFilter, PartFilterCopy)
}

func TestVerifyFindsAllFaults(t *testing.T) {
	data, s := write(t, Options{BlockBytes: 100}, testID, sampleRecords(400))
	layout := layoutOf(t, data)
	for _, offset := range []int64{layout.Blocks[3].Offset, layout.Blocks[4].Offset, table.FilterOffset(&s), s.SizeBytes - 1} {
		data[offset] ^= 1
	}
	wantFaults(t, data, VerifyOptions{Summary: &s}, PartFooter, PartData, PartData, PartFilter)

	clear(data[:s.DataBytes])
	if faults, err := verify(data, VerifyOptions{Summary: &s}); err != nil || len(faults) != maxDataFaults+3 {
		t.Errorf("%d damaged blocks gave %d faults, %v", len(layout.Blocks), len(faults), err)
	}
}

func TestVerifyAgainstASummary(t *testing.T) {
	data, s := write(t, Options{}, testID, sampleRecords(30))
	for _, change := range []func(*Summary){
		func(s *Summary) { s.Keys++ }, func(s *Summary) { s.Tombstones-- }, func(s *Summary) { s.SizeBytes++ },
		func(s *Summary) { s.DataBytes-- }, func(s *Summary) { s.Largest = []byte("t") },
	} {
		wrong := s
		change(&wrong)
		wantFaults(t, data, VerifyOptions{Summary: &wrong}, PartSummary)
	}
	// In a swapped file the copy is not at fault, though it lacks these keys.
	_, other := write(t, Options{}, ID{1}, sampleRecords(3))
	wantFaults(t, data, VerifyOptions{Summary: &other, Filters: []FilterCopy{{Filter: other.Filter}}}, PartSummary)
}

func TestPropertiesAreNotTrusted(t *testing.T) {
	sound, s := write(t, Options{}, testID, sampleRecords(30))
	for name, c := range map[string]struct {
		change func(*table.Properties)
		opens  bool
	}{
		"count":         {func(p *table.Properties) { p.Summary.Keys++ }, true},
		"range":         {func(p *table.Properties) { p.Summary.Largest = []byte("t") }, true},
		"decoded bytes": {func(p *table.Properties) { p.UncompressedBytes++ }, true},
		"huge filter":   {func(p *table.Properties) { p.Summary.FilterBytes = 1 << 60 }, false},
		"huge index":    {func(p *table.Properties) { p.Summary.IndexBytes = 1 << 30 }, false},
		"negative data": {func(p *table.Properties) { p.Summary.DataBytes = -1 }, false},
	} {
		p := layoutOf(t, sound).Properties
		c.change(&p)
		data := withTail(sound, s, p)
		wantFaults(t, data, VerifyOptions{}, PartFooter)
		if _, err := open(data); c.opens != (err == nil) || err != nil && !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := open(withFooter(sound[:len(sound)-table.FooterBytes], 1<<32-1, table.Version)); !errors.Is(err, ErrDamaged) {
		t.Errorf("huge properties: %v", err)
	}
}

func withFooter(data []byte, propertiesBytes, version uint32) []byte {
	footer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, propertiesBytes), version)
	return slices.Concat(data, wire.Seal(footer, 0), []byte(table.FooterMagic))
}

func TestANewerVersionIsRefusedByName(t *testing.T) {
	data := withFooter([]byte("whatever it holds"), 4, 3)
	_, openErr := open(data)
	_, verifyErr := verify(data, VerifyOptions{})
	summaryErr := new(Summary).UnmarshalBinary(wire.Seal([]byte("SKSU\x03"), 0))
	for _, err := range []error{openErr, verifyErr, summaryErr} {
		if !errors.Is(err, ErrNewerVersion) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "version 3") {
			t.Errorf("got %v, want a refusal of version 3", err)
		}
	}
}

// FuzzProperties puts right checksums on its input. A segment that then passes
// Verify must give every record.
func FuzzProperties(f *testing.F) {
	records := sampleRecords(10)
	sound, s := write(f, Options{BlockBytes: 200}, testID, records)
	f.Add(sound[table.PropertiesOffset(&s) : len(sound)-table.FooterBytes-wire.ChecksumBytes])
	f.Fuzz(func(t *testing.T, body []byte) {
		sealed := wire.Seal(bytes.Clone(body), 0)
		data := withFooter(slices.Concat(sound[:table.PropertiesOffset(&s)], sealed), uint32(len(sealed)), table.Version)
		faults, verifyErr := verify(data, VerifyOptions{})
		r, openErr := open(data)
		for _, err := range []error{verifyErr, openErr} {
			if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerVersion) {
				t.Fatalf("an error of no known class: %v", err)
			}
		}
		if len(faults) == 0 && verifyErr == nil {
			check(t, openErr)
			wantRecords(t, r, records)
		}
	})
}

func TestVerifyVisitsEveryKey(t *testing.T) {
	records := sampleRecords(50)
	data, _ := write(t, Options{BlockBytes: 100}, testID, records)
	var keys []string
	wantFaults(t, data, VerifyOptions{Visit: func(key []byte) { keys = append(keys, string(key)) }})
	if !slices.EqualFunc(keys, records, func(key string, r record) bool { return key == r.key }) {
		t.Errorf("visited %q", keys)
	}
}
