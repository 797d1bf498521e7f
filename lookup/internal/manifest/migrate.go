package manifest

import (
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/immutable"
)

// Formats 1 and 2 could keep a copy of a segment's filter in a pack. Such a segment
// is read as unrouted, so the packs are never opened. They stay live until the
// first commit, which writes a snapshot in the newest format and retires them.
// That commit is one swap like any other, so a kill leaves either format whole.

// migrate makes m, which a commit has made of old, a manifest of the newest format.
func (m *Manifest) migrate(old *Manifest, unixMilli int64) {
	m.Format = NewestFormat
	var packs []Retired
	for _, pack := range old.packs {
		packs = append(packs, Retired{pack.File, unixMilli, pack.SizeBytes})
	}
	m.retire(packs)
	if old.Format > 1 {
		return
	}
	// Format 1 does not say when segments were committed, so their ages count from now.
	segments := m.Segments()
	for i, s := range segments {
		dated := *s
		dated.UnixMilli = unixMilli
		segments[i] = &dated
	}
	m.Entries = immutable.Of(AsEntries(segments)...)
}

// setPacksAside ends the decoding of an older format, during which packs were among the filters.
func (m *Manifest) setPacksAside() {
	var reroutes []Reroute
	for at, entry := range m.Entries.All() {
		if entry.Route().File.Kind == packFile {
			reroutes = append(reroutes, Reroute{Position: at})
		}
	}
	m.Filters = slices.Clone(m.Filters)
	m.reroute(reroutes)
	for _, f := range m.Filters {
		if f.File.Kind == packFile {
			m.packs = append(m.packs, f)
		}
	}
	m.Filters = slices.DeleteFunc(m.Filters, func(f Filter) bool { return f.File.Kind == packFile })
}

// decodePack reads what follows a pack's name in a list of filter files.
func decodePack(d *wire.Decoder, file File) Filter {
	pack := Filter{File: file, SizeBytes: d.Size()}
	d.Uint64() // its checksum
	return pack
}

// skipPlaceInPack passes over the offset, the length and the checksum of a filter in a pack.
func skipPlaceInPack(d *wire.Decoder) {
	d.Size()
	d.Size()
	d.Uint64()
}

// decodeMoves reads format 2's form of an edit's reroutes, whose positions are those
// before its splices.
func (r *recordDecoder) decodeMoves(base *Manifest, splices []Splice) []Reroute {
	size := base.Entries.Len()
	done, shift := 0, 0
	return decodeList(r.Decoder, minRerouteBytes, func(d *wire.Decoder) Reroute {
		at := done + int(d.Uint(uint64(size-done)))
		for ; len(splices) > 0 && splices[0].End <= at; splices = splices[1:] {
			shift += len(splices[0].Insert) - (splices[0].End - splices[0].Start)
		}
		removed := len(splices) > 0 && splices[0].Start <= at
		if !d.Require(at < size && !removed, "a filter moves for no segment") {
			return Reroute{}
		}
		done = at + 1
		return Reroute{Position: at + shift, Route: r.route(base.Entries.At(at))}
	})
}

// keptInFormat1, as the time of a retired file, marks a kept one.
const keptInFormat1 = math.MaxInt64 / 2

// decodeFormat1 reads what follows the header, and keeps no reference to it.
func decodeFormat1(d *wire.Decoder) (*Manifest, error) {
	m := &Manifest{Format: 1, Generation: d.Uint64(), Epoch: d.Uint64(), Settings: decodeSettings(d, 1)}
	m.commits = decodeCommits(d, m.Generation)
	m.packs = decodeList(d, minFileIDBytes, func(d *wire.Decoder) Filter {
		return decodePack(d, decodeFileID(d, packFile))
	})
	segments := decodeList(d, minEntryBytes, func(d *wire.Decoder) Entry {
		s := &Segment{File: decodeFileID(d, SegmentFile)}
		s.Name = s.File.Name()
		d.Require(d.Uint(math.MaxUint64) < uint64(len(m.packs)), "a filter is in no listed pack")
		skipPlaceInPack(d)
		decodeSummary(d, &s.Summary)
		return s
	})
	m.Entries = immutable.Of(segments...)
	m.unrouted = len(segments)

	var retired []Retired
	for range d.Count(minFileIDBytes) {
		file := decodeFileID(d, SegmentFile)
		file.Kind = Kind(d.Uint(uint64(packFile)))
		if unixMilli := d.Size(); unixMilli == keptInFormat1 {
			m.Kept = append(m.Kept, file)
		} else {
			retired = append(retired, Retired{File: file, UnixMilli: unixMilli})
		}
	}
	m.retire(retired)
	if err := d.Finish(); err != nil {
		return nil, fault.At(Name, 0, err)
	}
	m.seal()
	return m, nil
}
