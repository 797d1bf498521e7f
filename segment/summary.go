package segment

import (
	"github.com/skipstone/skipstone/internal/table"
)

// Summary is all that a lookup needs to know of a segment before opening it. A
// host keeps it in its own manifest, as the bytes of MarshalBinary.
type Summary struct {
	_ [0]func()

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

func (s *Summary) stored() *table.Summary {
	return &table.Summary{
		ID: s.ID, SizeBytes: s.SizeBytes, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes, FilterBytes: s.FilterBytes,
		Keys: s.Keys, Tombstones: s.Tombstones, Smallest: s.Smallest, Largest: s.Largest,
	}
}

// summaryOf copies the keys, and takes over the envelope.
func summaryOf(s *table.Summary, envelope []byte) Summary {
	return Summary{
		ID: s.ID, SizeBytes: s.SizeBytes, DataBytes: s.DataBytes, IndexBytes: s.IndexBytes, FilterBytes: s.FilterBytes,
		Keys: s.Keys, Tombstones: s.Tombstones, Smallest: cloneOrNil(s.Smallest), Largest: cloneOrNil(s.Largest), Filter: envelope,
	}
}

// cloneOrNil gives empty fields one form, so that equal summaries are deeply equal.
func cloneOrNil(data []byte) []byte { return append([]byte(nil), data...) }

// AppendBinary appends the summary in a versioned, checksummed form.
func (s Summary) AppendBinary(dst []byte) ([]byte, error) { return s.stored().Append(dst, s.Filter) }

// MarshalBinary returns what AppendBinary appends.
func (s Summary) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary is the inverse of MarshalBinary, and keeps no reference to
// data. It fails with ErrDamaged or ErrNewerVersion, leaving s as it was.
func (s *Summary) UnmarshalBinary(data []byte) error {
	stored, envelope, err := table.ParseSummary(data)
	if err == nil {
		*s = summaryOf(&stored, cloneOrNil(envelope))
	}
	return err
}
