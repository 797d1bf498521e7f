package segment

import (
	"bytes"
	"encoding/binary"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
)

// Summary is all that a lookup needs to know of a segment before opening it. A
// host keeps it in its own manifest, as the bytes of MarshalBinary.
type Summary struct {
	_ [0]func()

	ID ID
	// SizeBytes is the length of the file. It starts with the data, the index
	// and the filter, in that order.
	SizeBytes, DataBytes, IndexBytes, FilterBytes int64
	// Keys counts the records, tombstones included.
	Keys, Tombstones uint64
	// Smallest and Largest are the first and last keys, if Keys is not 0.
	Smallest, Largest []byte
	// Filter is the filter block in its envelope, which ties it to ID and to
	// its prefix rule. It may be nil: lookups then read the segment.
	Filter []byte
}

const (
	summaryMagic = "SKSU"
	// maxPartBytes keeps sums of lengths far from overflowing.
	maxPartBytes = 1 << 60
)

func (s Summary) ref(name string) table.Ref {
	return table.Ref{Name: name, ID: s.ID, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes}
}

func (s Summary) filterOffset() int64     { return s.DataBytes + s.IndexBytes }
func (s Summary) propertiesOffset() int64 { return s.filterOffset() + s.FilterBytes }

// appendFacts appends the fields that a segment's properties hold too.
func (s Summary) appendFacts(dst []byte) []byte {
	dst = append(dst, s.ID[:]...)
	for _, n := range []uint64{uint64(s.DataBytes), uint64(s.IndexBytes), uint64(s.FilterBytes), s.Keys, s.Tombstones} {
		dst = binary.AppendUvarint(dst, n)
	}
	return table.AppendField(table.AppendField(dst, s.Smallest), s.Largest)
}

// readFacts is the inverse of appendFacts. It reports whether the facts, with
// SizeBytes, could be those of a segment.
func (s *Summary) readFacts(fields *table.Fields) bool {
	copy(s.ID[:], fields.Take(len(s.ID)))
	s.DataBytes = int64(fields.Uint(maxPartBytes))
	s.IndexBytes = int64(fields.Uint(table.MaxIndexBytes))
	s.FilterBytes = int64(fields.Uint(maxPartBytes))
	s.Keys = fields.Uint(table.MaxKeys)
	s.Tombstones = fields.Uint(s.Keys)
	s.Smallest, s.Largest = cloneOrNil(fields.Key()), cloneOrNil(fields.Key())
	return fields.OK() && s.propertiesOffset() <= s.SizeBytes && bytes.Compare(s.Smallest, s.Largest) <= 0
}

// cloneOrNil gives empty fields one form, so that equal summaries are deeply equal.
func cloneOrNil(data []byte) []byte { return append([]byte(nil), data...) }

// AppendBinary appends the summary in a versioned, checksummed form.
func (s Summary) AppendBinary(dst []byte) ([]byte, error) {
	start := len(dst)
	dst = binary.AppendUvarint(append(append(dst, summaryMagic...), table.Version), uint64(s.SizeBytes))
	factsAt := len(dst)
	dst = s.appendFacts(dst)
	check := Summary{SizeBytes: s.SizeBytes}
	if s.SizeBytes > maxPartBytes || !check.readFacts(table.NewFields(dst[factsAt:])) {
		return nil, fault.Invalid("the summary of segment %s has lengths, counts or keys that no segment has", s.ID)
	}
	return table.Seal(append(dst, s.Filter...), start), nil
}

// MarshalBinary returns what AppendBinary appends.
func (s Summary) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary is the inverse of MarshalBinary, and keeps no reference to
// data. It fails with ErrDamaged or ErrNewerVersion, leaving s as it was.
func (s *Summary) UnmarshalBinary(data []byte) error {
	body, intact := table.Unseal(data)
	body, hasMagic := bytes.CutPrefix(body, []byte(summaryMagic))
	if !intact || !hasMagic || len(body) == 0 {
		return fault.Damaged("", 0, "a segment's summary fails its checksum")
	}
	if body[0] > table.Version {
		return fault.Newer("", 0, "segment summary", uint64(body[0]), table.Version)
	}
	fields := table.NewFields(body[1:])
	decoded := Summary{SizeBytes: int64(fields.Uint(maxPartBytes))}
	if body[0] != table.Version || !decoded.readFacts(fields) {
		return fault.Damaged("", 0, "a segment's summary is malformed")
	}
	decoded.Filter = cloneOrNil(fields.Rest())
	*s = decoded
	return nil
}
