package manifest

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/internal/wire"
)

// In format 2 a manifest is stored as records: a snapshot of one generation, and
// then an edit for each commit since. A snapshot is an edit of the empty manifest.

const (
	hasSettings = 1 << iota
	advancesEpoch
)

// The least that an item takes, which bounds what a stored count can allocate.
const (
	minFile2Bytes    = minFileBytes + 2
	minSegment2Bytes = 1 + 1 + 1 + 1 + 1 + 16
	minSpliceBytes   = 3
	minMoveBytes     = 2
)

// appendSnapshot appends the record that makes m from nothing.
func (m *Manifest) appendSnapshot(b []byte) ([]byte, error) {
	body := appendCommits(wire.AppendCount(nil, m.epoch), m.commits)
	body, err := new(Manifest).appendChanges(body, &Edit{
		Settings: &m.Settings, Splices: []Splice{{Insert: m.AllSegments()}}, Added: m.Filters, retire: m.retired(), keep: m.Kept,
	})
	return wire.AppendField(b, body), err
}

func decodeSnapshot(d *wire.Decoder, role Role, generation uint64) *Manifest {
	empty := &Manifest{Format: 2, Role: role, epoch: d.Uint(math.MaxUint64)}
	commits := decodeCommits(d, generation)
	e := empty.decodeChanges(d)
	if d.Finish() != nil {
		return nil
	}
	m := empty.apply(e)
	m.Generation, m.commits, m.untouched = generation, commits, nil
	return m
}

// appendEdit appends the record of an edit of m.
func (m *Manifest) appendEdit(b []byte, e *Edit) ([]byte, error) {
	body := wire.AppendCount(le.AppendUint64(le.AppendUint64(nil, m.id()), e.commitID), e.unixMilli)
	body, err := m.appendChanges(body, e)
	return wire.AppendField(b, body), err
}

// decodeEdit returns the generation that a record makes of m.
func (m *Manifest) decodeEdit(d *wire.Decoder) *Manifest {
	d.Require(d.Uint64() == m.id(), "an edit does not follow from the one before it")
	commitID, unixMilli := d.Uint64(), d.Size()
	e := m.decodeChanges(d)
	if d.Finish() != nil {
		return nil
	}
	e.commitID, e.unixMilli = commitID, unixMilli
	return m.apply(e)
}

func (m *Manifest) appendChanges(b []byte, e *Edit) (_ []byte, err error) {
	var flags byte
	if e.advanceEpoch {
		flags = advancesEpoch
	}
	if s := e.Settings; s == nil {
		b = append(b, flags)
	} else {
		b = appendBool(appendSettings(append(b, flags|hasSettings), *s), s.Routed)
		b = wire.AppendField(le.AppendUint64(b, math.Float64bits(s.WastedReads)), s.Metadata)
	}
	b = appendList(b, e.Added, appendFilterFile)

	files, done := slices.Concat(m.Filters, e.Added), 0
	b = appendList(b, e.Splices, func(b []byte, splice Splice) []byte {
		b, done = wire.AppendCount(wire.AppendCount(b, splice.Start-done), splice.End-splice.Start), splice.End
		return appendList(b, splice.Insert, func(b []byte, s *Segment) []byte {
			b, segmentErr := appendSegment(b, s)
			err = errors.Join(err, segmentErr)
			return appendFilterRef(b, s.Filter, files)
		})
	})
	done = 0
	b = appendList(b, e.Moves, func(b []byte, move Move) []byte {
		b, done = wire.AppendCount(b, move.Position-done), move.Position+1
		return appendFilterRef(b, move.Filter, files)
	})
	b = appendList(b, e.retire, func(b []byte, r retiredFile) []byte { return wire.AppendCount(appendFile(b, r.file), r.unixMilli) })
	return appendList(appendList(b, e.keep, appendFile), e.forget, appendFile), err
}

// decodeChanges returns an edit that can be applied to m, unless d has failed.
func (m *Manifest) decodeChanges(d *wire.Decoder) *Edit {
	flags := d.Uint(hasSettings | advancesEpoch)
	e := &Edit{advanceEpoch: flags&advancesEpoch != 0}
	if flags&hasSettings != 0 {
		s := decodeSettings(d)
		s.Routed, s.WastedReads, s.Metadata = d.Uint(1) == 1, d.Float64(), string(d.Field(math.MaxInt32))
		d.Require(s.WastedReads >= 0, "a rate is negative or not a number")
		e.Settings = &s
	}
	e.Added = decodeList(d, minFile2Bytes, decodeFilterFile)

	files, done, size := slices.Concat(m.Filters, e.Added), 0, m.Segments.Len()
	for i, added := range e.Added {
		d.Require(slices.IndexFunc(files, func(f FilterFile) bool { return f.File == added.File }) == len(m.Filters)+i, "a file is listed twice")
	}
	advance := func() int { done += int(d.Uint(uint64(size - done))); return done }
	e.Splices = decodeList(d, minSpliceBytes, func(d *wire.Decoder) Splice {
		return Splice{advance(), advance(), decodeList(d, minSegment2Bytes, func(d *wire.Decoder) *Segment {
			s := decodeSegment(d, m.Role)
			s.Filter = decodeFilterRef(d, s, files)
			return s
		})}
	})
	done = 0
	e.Moves = decodeList(d, minMoveBytes, func(d *wire.Decoder) Move {
		at := advance()
		if !d.Require(at < size && !e.Removes(at), "a filter moves for no segment") {
			return Move{}
		}
		done++
		return Move{at, decodeFilterRef(d, m.Segments.At(at), files)}
	})
	e.retire = decodeList(d, minFile2Bytes, func(d *wire.Decoder) retiredFile { return retiredFile{decodeFile(d), d.Size()} })
	e.keep, e.forget = decodeList(d, minFile2Bytes, decodeFile), decodeList(d, minFile2Bytes, decodeFile)
	return e
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = wire.AppendCount(b, len(items))
	for _, item := range items {
		b = appendItem(b, item)
	}
	return b
}

func decodeList[T any](d *wire.Decoder, minItemBytes int, decodeItem func(*wire.Decoder) T) []T {
	n := d.Count(minItemBytes)
	items := slices.Grow([]T(nil), n)
	for len(items) < n && d.OK() {
		items = append(items, decodeItem(d))
	}
	return items
}

func appendFile(b []byte, f File) []byte {
	return wire.AppendCount(appendFileID(append(b, byte(f.Kind)), f), f.Generation)
}

func decodeFile(d *wire.Decoder) File {
	f := decodeFileID(d, Kind(d.Uint(uint64(CheckpointFile))))
	f.Generation = d.Uint(math.MaxUint64)
	return f
}

func appendFilterFile(b []byte, f FilterFile) []byte {
	b = wire.AppendCount(appendFile(b, f.File), f.SizeBytes)
	if f.Routing == nil {
		return le.AppendUint64(b, f.Checksum)
	}
	shape := f.Routing.stored
	if f.Routing.Shape != nil {
		shape = f.Routing.Shape.Append(nil)
	}
	return wire.AppendField(wire.AppendCount(b, f.Routing.Clock), shape)
}

func decodeFilterFile(d *wire.Decoder) FilterFile {
	file := decodeFile(d)
	if d.Require(file.Kind.derived(), "a filter file is of another kind"); file.Kind != RoutingFile {
		return decodePack(d, file)
	}
	f := FilterFile{File: file, SizeBytes: d.Size(), Routing: &Routing{Clock: d.Size()}}
	stored := d.Field(math.MaxInt32)
	shape, err := routing.ParseShape(stored)
	if f.Routing.Shape = shape; errors.Is(err, fault.ErrNewerVersion) {
		f.Routing.Err, f.Routing.stored = fault.At(file.Name(), 0, err), bytes.Clone(stored)
	} else {
		d.Fail(err)
	}
	return f
}

func appendSegment(b []byte, s *Segment) ([]byte, error) {
	b = wire.AppendCount(b, s.UnixMilli)
	if s.Foreign == nil {
		return appendSummary(appendFile(b, s.File), s)
	}
	b = wire.AppendField(wire.AppendField(append(b, s.Summary.ID[:]...), s.Name), s.Foreign.Version)
	var last int64
	return appendList(b, s.Foreign.Parts, func(b []byte, part int64) []byte {
		b, last = wire.AppendCount(b, part-last), part
		return b
	}), nil
}

func decodeSegment(d *wire.Decoder, role Role) *Segment {
	s := &Segment{UnixMilli: d.Size()}
	if role == StoreRole {
		s.File = decodeFile(d)
		d.Require(s.File.Kind == SegmentFile, "a segment's file is of another kind")
		s.Name = s.File.Name()
		decodeSummary(d, s)
		return s
	}
	copy(s.Summary.ID[:], d.Take(len(s.Summary.ID)))
	s.Name, s.Foreign = string(d.Field(math.MaxInt32)), &Foreign{Version: string(d.Field(math.MaxInt32))}
	var last int64
	s.Foreign.Parts = decodeList(d, 1, func(d *wire.Decoder) int64 {
		last += int64(d.Uint(uint64(math.MaxInt64 - last)))
		return last
	})
	return s
}

// appendFilterRef names the file by its place in files, from 1.
func appendFilterRef(b []byte, ref FilterRef, files []FilterFile) []byte {
	number := 1 + slices.IndexFunc(files, func(f FilterFile) bool { return f.File == ref.File })
	switch b = wire.AppendCount(b, number); {
	case number == 0:
		return b
	case ref.File.Kind == PackFile:
		return appendEnvelopeRef(b, ref)
	}
	return filter.AppendRule(wire.AppendCount(b, ref.Member), ref.Rule)
}

func decodeFilterRef(d *wire.Decoder, s *Segment, files []FilterFile) FilterRef {
	number := d.Uint(uint64(len(files)))
	if !d.Require((number == 0) == (s.Members() == 0), "a filter is in no listed file") || number == 0 {
		return FilterRef{}
	}
	f := &files[number-1]
	if f.Routing == nil {
		d.Require(s.Foreign == nil, "an index has a pack")
		return decodeEnvelopeRef(d, f)
	}
	ref := FilterRef{File: f.File, Member: int(d.Uint(math.MaxInt32 / 2))}
	d.Require(f.Routing.Shape == nil || ref.Member+s.Members() <= f.Routing.Shape.Members(), "a member lies outside its routing filter")
	var rule [filter.RuleBytes]byte
	copy(rule[:], d.Take(len(rule)))
	var err error
	ref.Rule, err = filter.DecodeRule(rule)
	d.Fail(err)
	return ref
}
