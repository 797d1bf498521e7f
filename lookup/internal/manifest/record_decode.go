package manifest

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/routing"
	"github.com/skipstone/skipstone/internal/wire"
)

// The least that an item takes, which bounds what a stored count can allocate.
const (
	minEntryBytes   = 16 + 4
	minSpliceBytes  = 3
	minRerouteBytes = 2
)

// recordDecoder reads one record, in format 2 or 3.
type recordDecoder struct {
	*wire.Decoder
	format  int
	role    Role
	filters []Filter // that a route can lead to
}

// newRecordDecoder takes over record, which nothing may change.
func newRecordDecoder(record []byte, format int, role Role) *recordDecoder {
	return &recordDecoder{Decoder: wire.NewDecoder(record), format: format, role: role}
}

// snapshot returns the generation that the record holds, or nil if the decoder has failed.
func (r *recordDecoder) snapshot(generation uint64) *Manifest {
	empty := &Manifest{Format: r.format, Role: r.role, Epoch: r.Uint(math.MaxUint64)}
	commits := decodeCommits(r.Decoder, generation)
	e := r.changes(empty)
	if r.Finish() != nil {
		return nil
	}
	m := empty.apply(e)
	m.Generation, m.commits, m.untouched = generation, commits, nil
	return m
}

// edit returns the generation that the record makes of base, or nil if the decoder has failed.
func (r *recordDecoder) edit(base *Manifest) *Manifest {
	r.Require(r.Uint64() == base.id(), "an edit does not follow from the one before it")
	commitID := r.Uint64()
	unixMilli := r.Size()
	e := r.changes(base)
	if r.Finish() != nil {
		return nil
	}
	e.commitID, e.unixMilli = commitID, unixMilli
	return base.extend(e)
}

// changes returns an edit that can be applied to base, unless the decoder has failed.
func (r *recordDecoder) changes(base *Manifest) *Edit {
	flags := r.Uint(hasSettings | advancesEpoch)
	e := &Edit{AdvanceEpoch: flags&advancesEpoch != 0}
	if flags&hasSettings != 0 {
		e.Settings = new(decodeSettings(r.Decoder, r.format))
	}
	e.Added = decodeList(r.Decoder, minFileBytes, r.filter)
	r.filters = slices.Concat(base.Filters, e.Added)
	for i, added := range e.Added {
		r.Require(indexOfFilter(r.filters, added.File) == len(base.Filters)+i, "a file is listed twice")
	}

	e.Splices = r.splices(base.Entries.Len())
	if r.format == 2 {
		e.Reroutes = r.decodeMoves(base, e.Splices)
	} else {
		e.Reroutes = r.reroutes(base, e.Splices)
	}
	e.retire = decodeList(r.Decoder, minFileBytes, r.retired)
	e.Keep = decodeList(r.Decoder, minFileBytes, decodeFile)
	e.Forget = decodeList(r.Decoder, minFileBytes, decodeFile)
	return e
}

func (r *recordDecoder) filter(d *wire.Decoder) Filter {
	file := decodeFile(d)
	if r.format == 2 && r.role == StoreRole && file.Kind == packFile {
		return decodePack(d, file)
	}
	d.Require(file.Kind == RoutingFile, "a filter file is of another kind")
	f := Filter{File: file, SizeBytes: d.Size(), Clock: d.Size()}
	stored := d.Field(math.MaxInt32)
	shape, err := routing.ParseShape(stored)
	if errors.Is(err, fault.ErrNewerVersion) {
		f.ShapeErr = fault.At(file.Name(), 0, err)
		f.newerShape = bytes.Clone(stored)
		return f
	}
	d.Fail(err)
	f.Shape = shape
	return f
}

// splices is given the number of entries before them.
func (r *recordDecoder) splices(size int) []Splice {
	done := 0
	return decodeList(r.Decoder, minSpliceBytes, func(d *wire.Decoder) Splice {
		start := done + int(d.Uint(uint64(size-done)))
		done = start + int(d.Uint(uint64(size-start)))
		if r.role == IndexRole {
			return Splice{Start: start, End: done, Insert: r.hostFiles()}
		}
		return Splice{Start: start, End: done, Insert: r.segments()}
	})
}

func (r *recordDecoder) reroutes(base *Manifest, splices []Splice) []Reroute {
	spliced := splicedEntries{base: base, splices: splices}
	done := 0
	return decodeList(r.Decoder, minRerouteBytes, func(d *wire.Decoder) Reroute {
		at := done + int(d.Uint(math.MaxInt32-uint64(done)-1))
		entry := spliced.at(at)
		if !d.Require(entry != nil, "a route is given to no entry") {
			return Reroute{}
		}
		done = at + 1
		return Reroute{Position: at, Route: r.route(entry)}
	})
}

// splicedEntries finds entries by their positions after some splices, without making those.
type splicedEntries struct {
	base    *Manifest
	splices []Splice // that are yet to be passed
	shift   int      // what the others have added to the positions
}

// at takes positions that ascend, and returns nil for one past the end.
func (s *splicedEntries) at(position int) Entry {
	for len(s.splices) > 0 {
		splice := s.splices[0]
		within := position - (splice.Start + s.shift)
		if within < 0 {
			break
		}
		if within < len(splice.Insert) {
			return splice.Insert[within]
		}
		s.shift += len(splice.Insert) - (splice.End - splice.Start)
		s.splices = s.splices[1:]
	}
	if position-s.shift >= s.base.Entries.Len() {
		return nil
	}
	return s.base.Entries.At(position - s.shift)
}

func (r *recordDecoder) route(entry Entry) Route {
	place := r.Uint(uint64(len(r.filters)))
	if place == 0 {
		return Route{}
	}
	f := &r.filters[place-1]
	if f.File.Kind == packFile {
		skipPlaceInPack(r.Decoder)
		return Route{File: f.File}
	}
	route := Route{File: f.File, Member: int(r.Uint(math.MaxInt32 / 2))}
	fits := f.Shape == nil || route.Member+entry.Members() <= f.Shape.Members()
	r.Require(fits && entry.Members() > 0, "a member lies outside its routing filter")

	var stored [filter.RuleBytes]byte
	copy(stored[:], r.Take(len(stored)))
	rule, err := filter.DecodeRule(stored)
	r.Fail(err)
	route.Rule = rule
	return route
}

func (r *recordDecoder) retired(d *wire.Decoder) Retired {
	retired := Retired{File: decodeFile(d), UnixMilli: d.Size()}
	if r.format > 2 {
		retired.SizeBytes = d.Size()
	}
	return retired
}

// segments reads a list of segments with their routes.
func (r *recordDecoder) segments() []Entry {
	segments := make([]Segment, r.Count(minEntryBytes))
	entries := make([]Entry, len(segments))
	for i := range segments {
		s := &segments[i]
		s.UnixMilli = r.Size()
		if r.format > 2 {
			s.confirmed = r.Uint(1) == 1
		}
		s.File = decodeFile(r.Decoder)
		if !r.Require(s.File.Kind == SegmentFile, "a segment's file is of another kind") {
			return nil
		}
		s.Name = s.File.Name()
		decodeSummary(r.Decoder, &s.Summary)
		s.route = r.route(s)
		entries[i] = s
	}
	return entries
}

// hostFiles reads a list of the host's files with their routes.
func (r *recordDecoder) hostFiles() []Entry {
	files := make([]HostFile, r.Count(minEntryBytes))
	entries := make([]Entry, len(files))
	parts := make([]int64, 0, len(files)) // shared, since most files have few
	for i := range files {
		h := &files[i]
		if r.format == 2 {
			r.Size() // the time of its commit
		}
		copy(h.EntryID[:], r.Take(len(h.EntryID)))
		h.Name = r.stringField()
		h.Version = r.stringField()

		first := len(parts)
		parts = r.appendParts(parts)
		h.Parts = slices.Clip(parts[first:])
		if r.format > 2 {
			h.Notes = r.stringField()
			h.Attachment = r.attachment()
		}
		h.route = r.route(h)
		entries[i] = h
	}
	return entries
}

func (r *recordDecoder) appendParts(parts []int64) []int64 {
	var part int64
	for range r.Count(1) {
		part += int64(r.Uint(uint64(math.MaxInt64 - part)))
		parts = append(parts, part)
	}
	return parts
}

func (r *recordDecoder) attachment() *Attachment {
	if r.Uint(1) == 0 {
		return nil
	}
	attachment := &Attachment{File: decodeFile(r.Decoder), SizeBytes: r.Size()}
	r.Require(attachment.File.Kind == AttachmentFile, "an attachment's file is of another kind")
	return attachment
}

// stringField reads a field without copying it, which would double the bytes that
// opening a large index allocates.
func (r *recordDecoder) stringField() string {
	field := r.Field(math.MaxInt32)
	return unsafe.String(unsafe.SliceData(field), len(field))
}
