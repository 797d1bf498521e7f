package table

import (
	"bytes"
	"fmt"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Summary is segment.Summary without its filter.
type Summary struct {
	ID                                            [16]byte
	SizeBytes, DataBytes, IndexBytes, FilterBytes int64
	Keys, Tombstones                              uint64
	Smallest, Largest                             []byte
}

const (
	summaryMagic = "SKSU"
	// maxPartBytes keeps sums of lengths far from overflowing.
	maxPartBytes = 1 << 60
)

// Ref returns what opens the segment, which is called name in errors.
func (s *Summary) Ref(name string) Ref { return Ref{name, s.ID, s.DataBytes, s.IndexBytes} }

// FilterOffset returns where the segment's own filter envelope starts.
func (s *Summary) FilterOffset() int64 { return s.DataBytes + s.IndexBytes }

// PropertiesOffset returns where the properties start.
func (s *Summary) PropertiesOffset() int64 { return s.FilterOffset() + s.FilterBytes }

// Equal reports whether all the fields agree.
func (s *Summary) Equal(other *Summary) bool {
	return s.SizeBytes == other.SizeBytes && bytes.Equal(s.appendFacts(nil), other.appendFacts(nil))
}

func (s Summary) String() string {
	return fmt.Sprintf("%d keys (%d deleted) from %.64q to %.64q in %d bytes (data %d, index %d, filter %d)",
		s.Keys, s.Tombstones, s.Smallest, s.Largest, s.SizeBytes, s.DataBytes, s.IndexBytes, s.FilterBytes)
}

// appendFacts appends the fields that a segment's properties hold too.
func (s *Summary) appendFacts(dst []byte) []byte {
	dst = append(dst, s.ID[:]...)
	for _, n := range []uint64{uint64(s.DataBytes), uint64(s.IndexBytes), uint64(s.FilterBytes), s.Keys, s.Tombstones} {
		dst = wire.AppendCount(dst, n)
	}
	return wire.AppendField(wire.AppendField(dst, s.Smallest), s.Largest)
}

// readFacts is the inverse of appendFacts. It reports whether the facts, with
// SizeBytes, could be those of a segment.
func (s *Summary) readFacts(d *wire.Decoder) bool {
	copy(s.ID[:], d.Take(len(s.ID)))
	s.DataBytes = int64(d.Uint(maxPartBytes))
	s.IndexBytes = int64(d.Uint(MaxIndexBytes))
	s.FilterBytes = int64(d.Uint(maxPartBytes))
	s.Keys = d.Uint(MaxKeys)
	s.Tombstones = d.Uint(s.Keys)
	s.Smallest, s.Largest = d.Field(MaxKeyBytes), d.Field(MaxKeyBytes)
	return d.OK() && s.PropertiesOffset() <= s.SizeBytes && bytes.Compare(s.Smallest, s.Largest) <= 0
}

// Append appends the summary and a filter envelope, which may be nil, in a
// versioned, checksummed form.
func (s *Summary) Append(dst, envelope []byte) ([]byte, error) {
	start := len(dst)
	dst = wire.AppendCount(append(append(dst, summaryMagic...), Version), s.SizeBytes)
	factsAt := len(dst)
	dst = s.appendFacts(dst)
	check := Summary{SizeBytes: s.SizeBytes}
	if s.SizeBytes > maxPartBytes || !check.readFacts(wire.NewDecoder(dst[factsAt:])) {
		return nil, fault.Invalid("the summary of segment %x has lengths, counts or keys that no segment has", s.ID)
	}
	return wire.Seal(append(dst, envelope...), start), nil
}

// ParseSummary is the inverse of Append. The keys and the envelope alias data.
func ParseSummary(data []byte) (s Summary, envelope []byte, err error) {
	body, intact := wire.Unseal(data)
	body, hasMagic := bytes.CutPrefix(body, []byte(summaryMagic))
	if !intact || !hasMagic {
		return s, nil, fault.Damaged("", 0, "a segment's summary fails its checksum")
	}
	d := wire.NewDecoder(body)
	d.Fail(wire.CheckVersion("segment summary", uint64(d.Uint8()), Version))
	s.SizeBytes = int64(d.Uint(maxPartBytes))
	d.Require(s.readFacts(d), "a segment's summary is malformed")
	return s, d.Rest(), d.Err()
}
