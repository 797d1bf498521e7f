package manifest

import (
	"slices"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// A manifest is stored as records: a snapshot of one generation, and then an edit
// for each commit since. A snapshot is an edit of the empty manifest. This file
// writes them, record_decode.go reads them, and docs/format.md has every field.

// The flags of an edit.
const (
	hasSettings = 1 << iota
	advancesEpoch
)

// appendSnapshot appends the record that makes m from nothing.
func (m *Manifest) appendSnapshot(b []byte) ([]byte, error) {
	record := wire.AppendCount(nil, m.Epoch)
	record = appendList(record, m.commits, le.AppendUint64)
	record, err := appendChanges(record, nil, &Edit{
		Settings: &m.Settings,
		Splices:  []Splice{{Insert: m.Entries.Slice(0, m.Entries.Len())}},
		Added:    m.Filters,
		Keep:     m.Kept,
		retire:   m.Retired(),
	})
	return wire.AppendField(b, record), err
}

// appendEdit appends the record of an edit of m.
func (m *Manifest) appendEdit(b []byte, e *Edit) ([]byte, error) {
	record := le.AppendUint64(nil, m.id())
	record = le.AppendUint64(record, e.commitID)
	record = wire.AppendCount(record, e.unixMilli)
	record, err := appendChanges(record, m.Filters, e)
	return wire.AppendField(b, record), err
}

// appendChanges is given the filters that there are before the edit.
func appendChanges(b []byte, filters []Filter, e *Edit) ([]byte, error) {
	var flags byte
	if e.Settings != nil {
		flags |= hasSettings
	}
	if e.AdvanceEpoch {
		flags |= advancesEpoch
	}
	b = append(b, flags)
	if e.Settings != nil {
		b = appendSettings(b, *e.Settings)
	}
	b = appendList(b, e.Added, appendFilter)

	filters = slices.Concat(filters, e.Added)
	b, err := appendSplices(b, e.Splices, filters)
	if err != nil {
		return nil, err
	}
	b = appendReroutes(b, e.Reroutes, filters)
	b = appendList(b, e.retire, appendRetired)
	b = appendList(b, e.Keep, appendFile)
	return appendList(b, e.Forget, appendFile), nil
}

func appendFilter(b []byte, f Filter) []byte {
	shape := f.newerShape
	if f.Shape != nil {
		shape = f.Shape.Append(nil)
	}
	b = appendFile(b, f.File)
	b = wire.AppendCount(b, f.SizeBytes)
	b = wire.AppendCount(b, f.Clock)
	return wire.AppendField(b, shape)
}

func appendSplices(b []byte, splices []Splice, filters []Filter) ([]byte, error) {
	b = wire.AppendCount(b, len(splices))
	done := 0
	for _, splice := range splices {
		b = wire.AppendCount(b, splice.Start-done)
		b = wire.AppendCount(b, splice.End-splice.Start)
		done = splice.End

		b = wire.AppendCount(b, len(splice.Insert))
		for _, entry := range splice.Insert {
			var err error
			if b, err = entry.appendTo(b); err != nil {
				return nil, err
			}
			b = appendRoute(b, entry.Route(), filters)
		}
	}
	return b, nil
}

func appendReroutes(b []byte, reroutes []Reroute, filters []Filter) []byte {
	b = wire.AppendCount(b, len(reroutes))
	done := 0
	for _, reroute := range reroutes {
		b = wire.AppendCount(b, reroute.Position-done)
		b = appendRoute(b, reroute.Route, filters)
		done = reroute.Position + 1
	}
	return b
}

// appendRoute names the filter by its place among the filters, from 1.
func appendRoute(b []byte, route Route, filters []Filter) []byte {
	if !route.Exists() {
		return append(b, 0)
	}
	b = wire.AppendCount(b, 1+indexOfFilter(filters, route.File))
	b = wire.AppendCount(b, route.Member)
	return filter.AppendRule(b, route.Rule)
}

func appendRetired(b []byte, r Retired) []byte {
	b = appendFile(b, r.File)
	b = wire.AppendCount(b, r.UnixMilli)
	return wire.AppendCount(b, r.SizeBytes)
}

func (s *Segment) appendTo(b []byte) ([]byte, error) {
	var room [192]byte
	summary, err := s.Summary.AppendBinary(room[:0])
	b = wire.AppendCount(b, s.UnixMilli)
	if s.confirmed {
		b = append(b, 1)
	} else {
		b = append(b, 0)
	}
	b = appendFile(b, s.File)
	return wire.AppendField(b, summary), err
}

func (h *HostFile) appendTo(b []byte) ([]byte, error) {
	b = append(b, h.EntryID[:]...)
	b = wire.AppendField(b, h.Name)
	b = wire.AppendField(b, h.Version)

	b = wire.AppendCount(b, len(h.Parts))
	var previous int64
	for _, part := range h.Parts {
		b = wire.AppendCount(b, part-previous)
		previous = part
	}

	b = wire.AppendField(b, h.Notes)
	if h.Attachment == nil {
		return append(b, 0), nil
	}
	b = appendFile(append(b, 1), h.Attachment.File)
	return wire.AppendCount(b, h.Attachment.SizeBytes), nil
}
