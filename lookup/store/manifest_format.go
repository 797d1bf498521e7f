package store

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Every version of the manifest begins with the magic and the version and ends
// with the checksum, so that a newer one can be told from a damaged one.
const (
	manifestMagic       = "SKPM"
	manifestVersion     = 1
	manifestHeaderBytes = 8
	checksumBytes       = 8
)

// The least that an entry takes, which bounds what a stored count can allocate.
const (
	minFileIDBytes  = 1 + 8 + 1
	minPackBytes    = minFileIDBytes + 1 + 8
	minSegmentBytes = minFileIDBytes + 3 + 8 + 2 + len(segment.ID{})
	minRetiredBytes = minFileIDBytes + 1 + 1
)

func (m *manifest) encode() ([]byte, error) {
	le := binary.LittleEndian
	b := make([]byte, 0, 256+8*len(m.commits)+32*len(m.packs)+128*len(m.segments)+20*len(m.retired))
	b = le.AppendUint32(append(b, manifestMagic...), manifestVersion)
	b = le.AppendUint64(b, m.generation)
	b = le.AppendUint64(b, m.epoch)
	b = appendSettings(b, m.settings)

	b = appendCount(b, len(m.commits))
	for _, id := range m.commits {
		b = le.AppendUint64(b, id)
	}

	packNumbers := make(map[fileID]int, len(m.packs))
	b = appendCount(b, len(m.packs))
	for i, p := range m.packs {
		packNumbers[p.file] = i
		b = appendCount(appendFileID(b, p.file), p.sizeBytes)
		b = le.AppendUint64(b, p.checksum)
	}

	var summary []byte
	b = appendCount(b, len(m.segments))
	for i := range m.segments {
		e := &m.segments[i]
		b = appendCount(appendFileID(b, e.file), packNumbers[e.filter.pack])
		b = appendCount(appendCount(b, e.filter.offset), e.filter.sizeBytes)
		b = le.AppendUint64(b, e.filter.digest)
		var err error
		if summary, err = e.summary.AppendBinary(summary[:0]); err != nil {
			return nil, err
		}
		b = append(appendCount(b, len(summary)), summary...)
	}

	b = appendCount(b, len(m.retired))
	for _, r := range m.retired {
		kind := byte(0)
		if r.isPack {
			kind = 1
		}
		b = appendCount(append(appendFileID(b, r.file), kind), max(r.unixMilli, 0))
	}
	return le.AppendUint64(b, xxhash.Sum64(b)), nil
}

func appendSettings(b []byte, s settings) []byte {
	filter := s.segment.Filter
	for _, field := range []uint64{
		filter.Salt, math.Float64bits(filter.FalsePositiveRate), math.Float64bits(filter.BitsPerKey),
		math.Float64bits(s.ratePerKey), filter.MaxBytes,
	} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	b = appendCount(append(b, byte(filter.Kind), byte(s.segment.Compression)), s.segment.BlockBytes)
	rule := ""
	if s.segment.PrefixRule != (segment.PrefixRule{}) {
		rule = s.segment.PrefixRule.String()
	}
	return append(appendCount(b, len(rule)), rule...)
}

func appendFileID(b []byte, f fileID) []byte {
	b = binary.LittleEndian.AppendUint64(binary.AppendUvarint(b, f.epoch), f.writer)
	return binary.AppendUvarint(b, f.sequence)
}

func appendCount[N int | int64](b []byte, n N) []byte { return binary.AppendUvarint(b, uint64(n)) }

// decodeManifest keeps no reference to data.
func decodeManifest(data []byte) (*manifest, error) {
	end := len(data) - checksumBytes
	if end < manifestHeaderBytes || string(data[:len(manifestMagic)]) != manifestMagic {
		return nil, fault.Damaged(manifestName, 0, "not a manifest, or one cut short")
	}
	if xxhash.Sum64(data[:end]) != binary.LittleEndian.Uint64(data[end:]) {
		return nil, fault.Damaged(manifestName, int64(end), "checksum mismatch")
	}
	if err := checkVersion(manifestName, "manifest", data, manifestVersion); err != nil {
		return nil, err
	}

	d := decoder{data: data[:end], offset: manifestHeaderBytes}
	m := &manifest{generation: d.uint64(), epoch: d.uint64(), settings: d.settings()}
	m.commits = make([]uint64, d.count(8))
	for i := range m.commits {
		m.commits[i] = d.uint64()
	}
	d.require(len(m.commits) > 0 && uint64(len(m.commits)) <= m.generation, "commit IDs do not fit the generation")

	m.packs = make([]packEntry, d.count(minPackBytes))
	for i := range m.packs {
		m.packs[i] = packEntry{file: d.fileID(), sizeBytes: d.size(), checksum: d.uint64()}
		d.require(m.packs[i].sizeBytes >= packHeaderBytes, "a pack is shorter than its header")
	}
	m.segments = d.segments(m.packs)
	m.retired = make([]retiredFile, d.count(minRetiredBytes))
	for i := range m.retired {
		file, kind := d.fileID(), d.uint8()
		d.require(kind <= 1, "unknown kind of retired file")
		m.retired[i] = retiredFile{file, kind == 1, d.size()}
	}
	d.require(d.offset == end, "bytes after the last entry")

	// Clean would remove a live file that was also listed as retired.
	seen := make(map[fileID]struct{}, len(m.packs)+len(m.segments)+len(m.retired))
	m.visitFiles(func(file fileID) { seen[file] = struct{}{} })
	d.require(len(seen) == len(m.packs)+len(m.segments)+len(m.retired), "a file is listed twice")
	if d.err != nil {
		return nil, d.err
	}
	return m, nil
}

// checkVersion checks the version that follows a four-byte magic.
func checkVersion(file, what string, header []byte, known uint32) error {
	switch version := binary.LittleEndian.Uint32(header[4:]); {
	case version > known:
		return fault.Newer(file, 4, what, uint64(version), uint64(known))
	case version == 0:
		return fault.Damaged(file, 4, "%s format version 0", what)
	}
	return nil
}

// decoder reads a manifest's fields. After the first fault it returns zeros.
type decoder struct {
	data   []byte
	offset int
	err    error
}

func (d *decoder) require(ok bool, problem string) bool {
	if !ok && d.err == nil {
		d.err = fault.Damaged(manifestName, int64(d.offset), "%s", problem)
	}
	return d.err == nil
}

func (d *decoder) bytes(n int) []byte {
	if !d.require(n <= len(d.data)-d.offset, "a field runs past the end") {
		return make([]byte, n)
	}
	d.offset += n
	return d.data[d.offset-n : d.offset]
}

func (d *decoder) uint8() uint8     { return d.bytes(1)[0] }
func (d *decoder) uint64() uint64   { return binary.LittleEndian.Uint64(d.bytes(8)) }
func (d *decoder) float64() float64 { return math.Float64frombits(d.uint64()) }

func (d *decoder) uvarint(limit uint64) uint64 {
	value, n := binary.Uvarint(d.data[d.offset:])
	if !d.require(n > 0 && value <= limit, "a number is out of range") {
		return 0
	}
	d.offset += n
	return value
}

// size reads a number so small that the sum of two cannot overflow.
func (d *decoder) size() int64 { return int64(d.uvarint(math.MaxInt64 / 2)) }

// count reads how many entries follow, each of at least entryBytes.
func (d *decoder) count(entryBytes int) int {
	return int(d.uvarint(uint64((len(d.data) - d.offset) / entryBytes)))
}

func (d *decoder) fileID() fileID {
	return fileID{d.uvarint(math.MaxUint64), d.uint64(), d.uvarint(math.MaxUint64)}
}

// settings leaves the kind, the rate and the codec for a writer to judge: a
// reader needs none of them.
func (d *decoder) settings() (s settings) {
	filter := &s.segment.Filter
	filter.Salt = d.uint64()
	filter.FalsePositiveRate, filter.BitsPerKey, s.ratePerKey = d.float64(), d.float64(), d.float64()
	d.require(filter.FalsePositiveRate >= 0 && filter.BitsPerKey >= 0 && s.ratePerKey >= 0, "a rate is negative or not a number")
	filter.MaxBytes = d.uint64()
	filter.Kind = bloomblock.Kind(d.uint8())
	s.segment.Compression = segment.Compression(d.uint8())
	s.segment.BlockBytes = int(d.uvarint(math.MaxInt32))
	if rule := d.bytes(d.count(1)); len(rule) > 0 {
		var err error
		s.segment.PrefixRule, err = segment.ParsePrefixRule(string(rule))
		d.require(err == nil, "unknown prefix rule")
	}
	return s
}

func (d *decoder) segments(packs []packEntry) []segmentEntry {
	segments := make([]segmentEntry, d.count(minSegmentBytes))
	seen := make(map[segment.ID]struct{}, len(segments))
	for i := range segments {
		e := &segments[i]
		e.file = d.fileID()
		e.name = e.file.segmentName()
		number := d.uvarint(math.MaxUint64)
		if !d.require(number < uint64(len(packs)), "a filter is in no listed pack") {
			return nil
		}
		pack := packs[number]
		e.filter = filterRef{pack: pack.file, offset: d.size(), sizeBytes: d.size(), digest: d.uint64()}
		inside := e.filter.offset >= packHeaderBytes && e.filter.offset+e.filter.sizeBytes <= pack.sizeBytes
		d.require(inside, "a filter lies outside its pack")

		summary := d.bytes(d.count(1))
		if d.err == nil {
			d.err = fault.At(manifestName, int64(d.offset-len(summary)), e.summary.UnmarshalBinary(summary))
		}
		d.require(e.summary.Keys > 0 && e.summary.DataBytes > 0, "a segment is empty")
		seen[e.summary.ID] = struct{}{}
		d.require(len(seen) == i+1, "a segment is listed twice")
		d.require(len(e.summary.Filter) == 0, "a summary holds a filter")
		e.summary.Filter = nil
	}
	return segments
}
