package manifest

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// Every version of the manifest begins with the magic and the version and ends
// with the checksum, so that a newer one can be told from a damaged one.
const magic = "SKPM"

// NewestFormat is that of new stores, and the last that this build reads.
const NewestFormat = 2

var le = binary.LittleEndian

func appendHeader(b []byte, magic string, version uint32) []byte {
	return le.AppendUint32(append(b, magic...), version)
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
	version := d.Uint32()
	if d.Fail(wire.CheckVersion("manifest", uint64(version), NewestFormat)); version == 1 {
		return decodeFormat1(d)
	}
	return l.decodeRoot(ctx, d, known)
}

// checkDistinct refuses a manifest that lists something twice. Clean would remove
// a live file that was also retired, and a routing filter's member has one position.
func (m *Manifest) checkDistinct() error {
	files := append(m.committedFiles(), m.Kept...)
	seen := make(map[[4]uint64]struct{}, len(files))
	for _, f := range files {
		seen[[...]uint64{f.Epoch, f.Writer, f.Sequence, f.Generation}] = struct{}{}
	}
	if len(seen) != len(files) {
		return fault.Damaged(Name, fault.NoOffset, "a file is listed twice")
	}
	taken := map[File][]bool{}
	for _, f := range m.Filters {
		if f.Routing != nil && f.Routing.Shape != nil {
			taken[f.File] = make([]bool, f.Routing.Shape.Members())
		}
	}
	ids := make(map[segment.ID]struct{}, m.Segments.Len())
	for i, s := range m.Segments.All() {
		if ids[s.Summary.ID] = struct{}{}; len(ids) != i+1 {
			return fault.Damaged(Name, fault.NoOffset, "a segment is listed twice")
		}
		if members := taken[s.Filter.File]; members != nil {
			for member := s.Filter.Member; member < s.Filter.Member+s.Members(); member++ {
				if members[member] {
					return fault.Damaged(Name, fault.NoOffset, "two segments are one member of a routing filter")
				}
				members[member] = true
			}
		}
	}
	return nil
}

// What follows are the fields that both formats have.

func appendCommits(b []byte, commits []uint64) []byte {
	b = wire.AppendCount(b, len(commits))
	for _, id := range commits {
		b = le.AppendUint64(b, id)
	}
	return b
}

func decodeCommits(d *wire.Decoder, generation uint64) []uint64 {
	commits := make([]uint64, d.Count(8))
	for i := range commits {
		commits[i] = d.Uint64()
	}
	d.Require(len(commits) > 0 && uint64(len(commits)) <= generation, "commit IDs do not fit the generation")
	return commits
}

func decodePack(d *wire.Decoder, file File) FilterFile {
	pack := FilterFile{File: file, SizeBytes: d.Size(), Checksum: d.Uint64()}
	d.Require(pack.SizeBytes >= PackHeaderBytes, "a pack is shorter than its header")
	return pack
}

func appendEnvelopeRef(b []byte, ref FilterRef) []byte {
	return le.AppendUint64(wire.AppendCount(wire.AppendCount(b, ref.Offset), ref.SizeBytes), ref.Digest)
}

func decodeEnvelopeRef(d *wire.Decoder, pack *FilterFile) FilterRef {
	ref := FilterRef{File: pack.File, Offset: d.Size(), SizeBytes: d.Size(), Digest: d.Uint64()}
	d.Require(ref.Offset >= PackHeaderBytes && ref.Offset+ref.SizeBytes <= pack.SizeBytes, "a filter lies outside its pack")
	return ref
}

func appendSummary(b []byte, s *Segment) ([]byte, error) {
	var room [192]byte
	summary, err := s.Summary.AppendBinary(room[:0])
	return wire.AppendField(b, summary), err
}

func decodeSummary(d *wire.Decoder, s *Segment) {
	d.Fail(s.Summary.UnmarshalBinary(d.Field(math.MaxInt32)))
	d.Require(s.Summary.Keys > 0 && s.Summary.DataBytes > 0, "a segment is empty")
	d.Require(s.Summary.Filter == nil, "a summary holds a filter")
}
