package sst

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// Verify returns all the faults of the table at path. It checks every block's
// checksum and, if the data blocks are sound, the count of entries. Under a
// known comparer it also checks the order of the keys, and that the filter
// lets each of them through. Values in blob files are not checked.
//
// Damage is never an error. An error means that the check could not be
// finished, and comes with the faults found until then.
func Verify(ctx context.Context, path string) ([]segment.Fault, error) {
	v := verifier{path: path}
	t, part, err := openPath(ctx, path)
	if err != nil {
		v.note(part, err)
		return v.faults, v.err
	}
	v.check(ctx, t)
	return v.faults, errors.Join(v.err, t.Close())
}

type verifier struct {
	path   string
	faults []segment.Fault
	err    error
}

// note sorts err into a fault or the end of the check, and reports whether it was nil.
func (v *verifier) note(part segment.Part, err error) bool {
	switch {
	case errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerVersion):
		v.faults = append(v.faults, segment.Fault{Part: part, File: v.path, Err: err})
	case v.err == nil:
		v.err = err
	}
	return err == nil
}

func (v *verifier) check(ctx context.Context, t *Table) {
	sound := true
	var stored []byte
	for _, h := range slices.Concat(t.layout.data, t.layout.values) {
		n := int(h.Length) + block.TrailerLen
		stored = slices.Grow(stored[:0], n)[:n]
		sound = v.note(segment.PartData, t.file.ReadAt(ctx, stored, int64(h.Offset))) && sound
		if v.err != nil {
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.layout.meta)) {
		if name != propertiesBlock && name != valueIndexBlock && name != t.layout.filter() {
			_, err := t.file.readBlock(ctx, t.layout.meta[name])
			v.note(segment.PartData, err)
		}
	}
	filter, err := t.ReadFilter(ctx)
	if v.note(segment.PartFilter, err); sound && v.err == nil {
		v.checkKeys(ctx, t, filter)
	}
}

func (v *verifier) checkKeys(ctx context.Context, t *Table, filter *Filter) {
	var hidden uint64
	var firstHidden []byte
	v.note(segment.PartData, t.FilterKeys(ctx, func(key []byte) {
		if t.info.KnownComparer && !filter.MayContain(key) {
			if hidden++; hidden == 1 {
				firstHidden = bytes.Clone(key)
			}
		}
	}))
	if hidden > 0 {
		offset := int64(t.layout.meta[t.layout.filter()].Offset)
		v.note(segment.PartFilter, fault.Damaged(v.path, offset, "the filter hides %d of the table's keys, the first being %.64q", hidden, firstHidden))
	}
}
