package manifest

import (
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
	"github.com/skipstone/skipstone/segment"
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

// fitsFormat1 reports whether format 1 can list a file.
func (f File) fitsFormat1() bool { return f.Kind <= PackFile && f.Generation == 0 }

// encodeFormat1 writes the whole of m, as every commit in that format must.
func (m *Manifest) encodeFormat1() ([]byte, error) {
	retired := m.retired()
	for _, f := range m.Kept {
		retired = append(retired, retiredFile{f, keptForGood})
	}
	b := make([]byte, 0, 256+8*len(m.commits)+32*len(m.Filters)+128*m.Segments.Len()+20*len(retired))
	b = appendHeader(b, magic, 1)
	b = le.AppendUint64(le.AppendUint64(b, m.Generation), m.epoch)
	b = appendCommits(appendSettings(b, m.Settings), m.commits)

	packNumbers := make(map[File]int, len(m.Filters))
	b = wire.AppendCount(b, len(m.Filters))
	for i, p := range m.Filters {
		packNumbers[p.File] = i
		b = le.AppendUint64(wire.AppendCount(appendFileID(b, p.File), p.SizeBytes), p.Checksum)
	}

	b = wire.AppendCount(b, m.Segments.Len())
	for _, s := range m.Segments.All() {
		b = wire.AppendCount(appendFileID(b, s.File), packNumbers[s.Filter.File])
		var err error
		if b, err = appendSummary(appendEnvelopeRef(b, s.Filter), s); err != nil {
			return nil, err
		}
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
	return File{Kind: kind, Epoch: d.Uint(math.MaxUint64), Writer: d.Uint64(), Sequence: d.Uint(math.MaxUint64)}
}

// decodeFormat1 reads what follows the header, and keeps no reference to it.
func decodeFormat1(d *wire.Decoder) (*Manifest, error) {
	m := &Manifest{Format: 1, Generation: d.Uint64(), epoch: d.Uint64(), Settings: decodeSettings(d)}
	m.commits = decodeCommits(d, m.Generation)
	m.Filters = make([]FilterFile, d.Count(minPackBytes))
	for i := range m.Filters {
		m.Filters[i] = decodePack(d, decodeFileID(d, PackFile))
	}
	m.Segments = immutable.Of(decodeSegments(d, m.Filters)...)
	var retired []retiredFile
	for range d.Count(minRetiredBytes) {
		r := retiredFile{file: decodeFileID(d, 0)}
		if r.file.Kind, r.unixMilli = Kind(d.Uint(uint64(PackFile))), d.Size(); r.unixMilli == keptForGood {
			m.Kept = append(m.Kept, r.file)
		} else {
			retired = append(retired, r)
		}
	}
	m.retire(retired)
	if err := d.Finish(); err != nil {
		return nil, fault.At(Name, 0, err)
	}
	return m, m.checkDistinct()
}

func decodeSegments(d *wire.Decoder, packs []FilterFile) []*Segment {
	segments := make([]*Segment, d.Count(minSegmentBytes))
	for i := range segments {
		s := &Segment{File: decodeFileID(d, SegmentFile)}
		number := d.Uint(math.MaxUint64)
		if !d.Require(number < uint64(len(packs)), "a filter is in no listed pack") {
			return nil
		}
		pack := &packs[number]
		s.Name, s.Filter = s.File.Name(), decodeEnvelopeRef(d, pack)
		pack.Live++
		pack.LiveBytes += s.Filter.SizeBytes
		decodeSummary(d, s)
		segments[i] = s
	}
	return segments
}
