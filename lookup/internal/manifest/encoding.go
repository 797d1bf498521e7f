package manifest

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// Every version of the manifest begins with the magic and the version and ends
// with the checksum, so that a newer one can be told from a damaged one.
const magic = "SKPM"

// NewestFormat is the only one that this build writes, and the last that it reads.
const NewestFormat = 3

var le = binary.LittleEndian

func appendHeader(b []byte, magic string) []byte {
	return le.AppendUint32(append(b, magic...), NewestFormat)
}

// decode keeps no reference to data. known, if not nil, is an earlier generation
// that may spare it reading and decoding what the two share.
func (l *Log) decode(ctx context.Context, data []byte, known *Manifest) (*Manifest, error) {
	body, intact := wire.Unseal(data)
	switch {
	case !bytes.HasPrefix(body, []byte(magic)):
		return nil, fault.Damaged(Name, 0, "not a manifest, or one cut short")
	case !intact:
		return nil, fault.Damaged(Name, int64(len(body)), "checksum mismatch")
	}
	d := wire.NewDecoder(body)
	d.Take(len(magic))
	format := d.Uint32()
	d.Fail(wire.CheckVersion("manifest", uint64(format), NewestFormat))
	if format == 1 {
		return decodeFormat1(d)
	}
	return l.decodeRoot(ctx, d, int(format), known)
}

// CheckDistinct refuses a manifest that lists something twice. A clean-up would remove
// a live file that was also retired, and a commit knows entries by their IDs. Lookups
// depend on neither, so opening leaves this to those.
func (m *Manifest) CheckDistinct() error {
	if m.distinct {
		return nil
	}
	files := append(m.committedFiles(), m.Kept...)
	seen := make(map[File]bool, len(files))
	for _, f := range files {
		seen[f] = true
	}
	if len(seen) != len(files) {
		return fault.Damaged(Name, fault.NoOffset, "a file is listed twice")
	}

	ids := make(map[segment.ID]bool, m.Entries.Len())
	for _, entry := range m.Entries.All() {
		ids[entry.ID()] = true
	}
	if len(ids) != m.Entries.Len() {
		return fault.Damaged(Name, fault.NoOffset, "a segment is listed twice")
	}
	return nil
}

// checkMembersDistinct refuses two entries that are one member of a routing filter.
func (m *Manifest) checkMembersDistinct() error {
	taken := make([][]bool, len(m.Filters))
	for i, f := range m.Filters {
		if f.Shape != nil {
			taken[i] = make([]bool, f.Shape.Members())
		}
	}
	for _, entry := range m.Entries.All() {
		route := entry.Route()
		i := indexOfFilter(m.Filters, route.File)
		if i < 0 || taken[i] == nil {
			continue
		}
		for member := route.Member; member < route.Member+entry.Members(); member++ {
			if taken[i][member] {
				return fault.Damaged(Name, fault.NoOffset, "two segments are one member of a routing filter")
			}
			taken[i][member] = true
		}
	}
	return nil
}

// indexOfFilter returns -1 for a file that is not among the filters.
func indexOfFilter(filters []Filter, file File) int {
	for i := range filters {
		if filters[i].File == file {
			return i
		}
	}
	return -1
}

// What follows are the fields that several structures share.

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = wire.AppendCount(b, len(items))
	for _, item := range items {
		b = appendItem(b, item)
	}
	return b
}

// decodeList is given the least that an item takes, which bounds what a stored count can allocate.
func decodeList[T any](d *wire.Decoder, minItemBytes int, decodeItem func(*wire.Decoder) T) []T {
	n := d.Count(minItemBytes)
	items := slices.Grow([]T(nil), n)
	for len(items) < n && d.OK() {
		items = append(items, decodeItem(d))
	}
	return items
}

func decodeCommits(d *wire.Decoder, generation uint64) []uint64 {
	commits := decodeList(d, 8, (*wire.Decoder).Uint64)
	d.Require(len(commits) > 0 && uint64(len(commits)) <= generation, "commit IDs do not fit the generation")
	return commits
}

const (
	minFileIDBytes = 1 + 8 + 1
	minFileBytes   = 1 + minFileIDBytes + 1
)

func appendFile(b []byte, f File) []byte {
	b = append(b, byte(f.Kind))
	b = wire.AppendCount(b, f.Epoch)
	b = le.AppendUint64(b, f.Writer)
	b = wire.AppendCount(b, f.Sequence)
	return wire.AppendCount(b, f.Generation)
}

func decodeFile(d *wire.Decoder) File {
	kind := Kind(d.Uint(uint64(len(kinds) - 1)))
	f := decodeFileID(d, kind)
	f.Generation = d.Uint(math.MaxUint64)
	return f
}

func decodeFileID(d *wire.Decoder, kind Kind) File {
	return File{Kind: kind, Epoch: d.Uint(math.MaxUint64), Writer: d.Uint64(), Sequence: d.Uint(math.MaxUint64)}
}

func decodeSummary(d *wire.Decoder, s *segment.Summary) {
	d.Fail(s.UnmarshalBinary(d.Field(math.MaxInt32)))
	d.Require(s.Keys > 0 && s.DataBytes > 0, "a segment is empty")
	d.Require(s.Filter == nil, "a summary holds a filter")
}
