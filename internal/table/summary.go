package table

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Summary is all that a lookup needs to know of a segment before opening it. A
// host keeps it in its own manifest, as the bytes of MarshalBinary.
//
// Users see it as segment.Summary, so what is only for this module is a function
// and not a method.
type Summary struct {
	ID ID
	// SizeBytes is the length of the file. It starts with the data, the index
	// and the filter, in that order. Of a two-level index, the pages count as
	// data, and IndexBytes is the top level.
	SizeBytes, DataBytes, IndexBytes, FilterBytes int64
	// Keys counts the records, tombstones included.
	Keys, Tombstones uint64
	// Smallest and Largest are the first and last keys, if Keys is not 0.
	Smallest, Largest []byte
	// Filter is the filter block in its envelope, which ties it to ID and to
	// its prefix rule. It may be nil: lookups then read the segment.
	Filter []byte
}

// A stored summary is:
//
//	magic | version | SizeBytes | facts | filter envelope | checksum
//
// The facts are the other fields, which a segment's properties hold in the same form.
const summaryMagic = "SKSU"

// maxPartBytes keeps sums of lengths far from overflowing.
const maxPartBytes = 1 << 60

// RefOf returns what opens the segment that s describes, which errors call name.
func RefOf(name string, s *Summary) Ref {
	return Ref{Name: name, ID: s.ID, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes}
}

// FilterOffset returns where the segment's own filter envelope starts.
func FilterOffset(s *Summary) int64 { return s.DataBytes + s.IndexBytes }

// PropertiesOffset returns where the segment's properties start.
func PropertiesOffset(s *Summary) int64 { return FilterOffset(s) + s.FilterBytes }

// SameFile reports whether two summaries agree in every field but Filter.
func SameFile(a, b *Summary) bool {
	return a.SizeBytes == b.SizeBytes && bytes.Equal(a.appendFacts(nil), b.appendFacts(nil))
}

// CloneSummary returns a copy that shares no memory with s.
func CloneSummary(s *Summary) Summary {
	clone := *s
	clone.Smallest = cloneOrNil(s.Smallest)
	clone.Largest = cloneOrNil(s.Largest)
	clone.Filter = cloneOrNil(s.Filter)
	return clone
}

func (s *Summary) appendFacts(dst []byte) []byte {
	dst = append(dst, s.ID[:]...)
	dst = wire.AppendCount(dst, s.DataBytes)
	dst = wire.AppendCount(dst, s.IndexBytes)
	dst = wire.AppendCount(dst, s.FilterBytes)
	dst = wire.AppendCount(dst, s.Keys)
	dst = wire.AppendCount(dst, s.Tombstones)
	dst = wire.AppendField(dst, s.Smallest)
	return wire.AppendField(dst, s.Largest)
}

// readFacts reads what appendFacts wrote, and reports whether a segment of
// s.SizeBytes could have those facts. The keys alias the decoder's data.
func (s *Summary) readFacts(fields *wire.Decoder) bool {
	copy(s.ID[:], fields.Take(len(s.ID)))
	s.DataBytes = int64(fields.Uint(maxPartBytes))
	s.IndexBytes = int64(fields.Uint(MaxIndexBytes))
	s.FilterBytes = int64(fields.Uint(maxPartBytes))
	s.Keys = fields.Uint(MaxKeys)
	s.Tombstones = fields.Uint(s.Keys)
	s.Smallest = fields.Field(MaxKeyBytes)
	s.Largest = fields.Field(MaxKeyBytes)
	return fields.OK() && PropertiesOffset(s) <= s.SizeBytes && bytes.Compare(s.Smallest, s.Largest) <= 0
}

// AppendBinary appends the summary in a versioned, checksummed form.
func (s Summary) AppendBinary(dst []byte) ([]byte, error) {
	start := len(dst)
	dst = append(dst, summaryMagic...)
	dst = append(dst, Version)
	dst = wire.AppendCount(dst, s.SizeBytes)
	factsAt := len(dst)
	dst = s.appendFacts(dst)

	// Refuse to write what UnmarshalBinary would refuse to read.
	readBack := Summary{SizeBytes: s.SizeBytes}
	plausible := readBack.readFacts(wire.NewDecoder(dst[factsAt:]))
	if !plausible || s.SizeBytes > maxPartBytes {
		return nil, fault.Invalid("the summary of segment %s has lengths, counts or keys that no segment has", s.ID)
	}

	dst = append(dst, s.Filter...)
	return wire.Seal(dst, start), nil
}

// MarshalBinary returns the summary in a versioned, checksummed form.
func (s Summary) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary reads what MarshalBinary wrote, and keeps no reference to
// data. It fails with ErrDamaged or ErrNewerVersion, leaving s as it was.
func (s *Summary) UnmarshalBinary(data []byte) error {
	body, intact := wire.Unseal(data)
	body, hasMagic := bytes.CutPrefix(body, []byte(summaryMagic))
	if !intact || !hasMagic {
		return fault.Damaged("", 0, "a segment's summary fails its checksum")
	}

	fields := wire.NewDecoder(body)
	version := uint64(fields.Uint8())
	fields.Fail(wire.CheckVersion("segment summary", version, Version))

	read := Summary{SizeBytes: int64(fields.Uint(maxPartBytes))}
	plausible := read.readFacts(fields)
	fields.Require(plausible, "a segment's summary is malformed")
	if err := fields.Err(); err != nil {
		return err
	}
	read.Filter = fields.Rest()
	*s = CloneSummary(&read)
	return nil
}
