package manifest

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/segment"
)

// Every version of the manifest begins with the magic and the version and ends
// with the checksum, so that a newer one can be told from a damaged one.
const (
	magic         = "SKPM"
	formatVersion = 1
)

// PackHeaderBytes is what comes before the first filter in a pack.
const PackHeaderBytes = 8

// The least that an entry takes, which bounds what a stored count can allocate.
const (
	minFileBytes    = 1 + 8 + 1
	minPackBytes    = minFileBytes + 1 + 8
	minSegmentBytes = minFileBytes + 3 + 8 + 2 + len(segment.ID{})
	minRetiredBytes = minFileBytes + 1 + 1
)

// keptForGood, as the time of a retired file, marks a kept one.
const keptForGood = math.MaxInt64 / 2

var le = binary.LittleEndian

func (m *Manifest) encode() ([]byte, error) {
	retired := m.retired()
	for _, f := range m.Kept {
		retired = append(retired, retiredFile{f, keptForGood})
	}
	b := make([]byte, 0, 256+8*len(m.commits)+32*len(m.Filters)+128*m.Segments.Len()+20*len(retired))
	b = le.AppendUint32(append(b, magic...), formatVersion)
	b = le.AppendUint64(le.AppendUint64(b, m.Generation), m.epoch)
	b = wire.AppendCount(appendSettings(b, m.Settings), len(m.commits))
	for _, id := range m.commits {
		b = le.AppendUint64(b, id)
	}

	packNumbers := make(map[File]int, len(m.Filters))
	b = wire.AppendCount(b, len(m.Filters))
	for i, p := range m.Filters {
		packNumbers[p.File] = i
		b = le.AppendUint64(wire.AppendCount(appendFileID(b, p.File), p.SizeBytes), p.Checksum)
	}

	var summary []byte
	b = wire.AppendCount(b, m.Segments.Len())
	for _, s := range m.Segments.All() {
		b = wire.AppendCount(appendFileID(b, s.File), packNumbers[s.Filter.File])
		b = le.AppendUint64(wire.AppendCount(wire.AppendCount(b, s.Filter.Offset), s.Filter.SizeBytes), s.Filter.Digest)
		var err error
		if summary, err = s.Summary.AppendBinary(summary[:0]); err != nil {
			return nil, err
		}
		b = wire.AppendField(b, summary)
	}

	b = wire.AppendCount(b, len(retired))
	for _, r := range retired {
		b = wire.AppendCount(append(appendFileID(b, r.file), byte(r.file.Kind)), r.unixMilli)
	}
	return wire.Seal(b, 0), nil
}

func appendFileID(b []byte, f File) []byte {
	return wire.AppendCount(le.AppendUint64(wire.AppendCount(b, f.Epoch), f.Writer), f.Sequence)
}

func decodeFileID(d *wire.Decoder, kind Kind) File {
	return File{kind, d.Uint(math.MaxUint64), d.Uint64(), d.Uint(math.MaxUint64)}
}

// decode keeps no reference to data.
func decode(data []byte) (*Manifest, error) {
	body, intact := wire.Unseal(data)
	switch {
	case !bytes.HasPrefix(body, []byte(magic)):
		return nil, fault.Damaged(Name, 0, "not a manifest, or one cut short")
	case !intact:
		return nil, fault.Damaged(Name, int64(len(body)), "checksum mismatch")
	}
	d := wire.NewDecoder(body)
	d.Take(len(magic))
	d.Fail(wire.CheckVersion("manifest", uint64(d.Uint32()), formatVersion))
	m := &Manifest{Generation: d.Uint64(), epoch: d.Uint64(), Settings: decodeSettings(d)}
	m.commits = make([]uint64, d.Count(8))
	for i := range m.commits {
		m.commits[i] = d.Uint64()
	}
	d.Require(len(m.commits) > 0 && uint64(len(m.commits)) <= m.Generation, "commit IDs do not fit the generation")

	m.Filters = make([]FilterFile, d.Count(minPackBytes))
	for i := range m.Filters {
		m.Filters[i] = FilterFile{File: decodeFileID(d, PackFile), SizeBytes: d.Size(), Checksum: d.Uint64()}
		d.Require(m.Filters[i].SizeBytes >= PackHeaderBytes, "a pack is shorter than its header")
	}
	m.Segments = immutable.Of(decodeSegments(d, m.Filters)...)
	var retired [PackFile + 1][]retiredFile
	for range d.Count(minRetiredBytes) {
		r := retiredFile{file: decodeFileID(d, 0)}
		if r.file.Kind, r.unixMilli = Kind(d.Uint(uint64(PackFile))), d.Size(); r.unixMilli == keptForGood {
			m.Kept = append(m.Kept, r.file)
		} else {
			retired[r.file.Kind] = append(retired[r.file.Kind], r)
		}
	}
	m.retiredSegments, m.retiredFilters = immutable.Of(retired[SegmentFile]...), immutable.Of(retired[PackFile]...)

	// Clean would remove a live file that was also listed as retired.
	files := append(m.committedFiles(), m.Kept...)
	seen := make(map[File]struct{}, len(files))
	for _, f := range files {
		f.Kind = 0
		seen[f] = struct{}{}
	}
	d.Require(len(seen) == len(files), "a file is listed twice")
	if err := d.Finish(); err != nil {
		return nil, fault.At(Name, 0, err)
	}
	return m, nil
}

func decodeSegments(d *wire.Decoder, packs []FilterFile) []*Segment {
	segments := make([]*Segment, d.Count(minSegmentBytes))
	seen := make(map[segment.ID]struct{}, len(segments))
	for i := range segments {
		s := &Segment{File: decodeFileID(d, SegmentFile)}
		number := d.Uint(math.MaxUint64)
		if !d.Require(number < uint64(len(packs)), "a filter is in no listed pack") {
			return nil
		}
		pack := &packs[number]
		s.Name, s.Filter = s.File.Name(), FilterRef{pack.File, d.Size(), d.Size(), d.Uint64()}
		d.Require(s.Filter.Offset >= PackHeaderBytes && s.Filter.Offset+s.Filter.SizeBytes <= pack.SizeBytes, "a filter lies outside its pack")
		pack.Live++
		pack.LiveBytes += s.Filter.SizeBytes

		d.Fail(s.Summary.UnmarshalBinary(d.Field(math.MaxInt32)))
		d.Require(s.Summary.Keys > 0 && s.Summary.DataBytes > 0, "a segment is empty")
		d.Require(s.Summary.Filter == nil, "a summary holds a filter")
		segments[i], seen[s.Summary.ID] = s, struct{}{}
		d.Require(len(seen) == i+1, "a segment is listed twice")
	}
	return segments
}
