package segment

import (
	"bytes"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
)

// filterCheck tries one filter against a segment's keys. Identical copies,
// which are the rule, share one.
type filterCheck struct {
	id       ID
	envelope []byte
	places   []filterPlace

	filter table.Filter
	err    error // why there is no filter

	hidden      uint64 // the keys to which it says "no"
	firstHidden []byte
}

// filterPlace is where one copy of a filter is kept.
type filterPlace struct {
	part   Part
	file   string
	offset int64
}

type filterChecks []*filterCheck

// add takes a filter that should belong to the segment id.
func (cs *filterChecks) add(place filterPlace, envelope []byte, id ID) {
	for _, c := range *cs {
		if c.id == id && bytes.Equal(c.envelope, envelope) {
			c.places = append(c.places, place)
			return
		}
	}
	c := &filterCheck{id: id, envelope: envelope, places: []filterPlace{place}}
	c.filter, c.err = table.OpenFilter(envelope, id)
	*cs = append(*cs, c)
}

// ownOnly returns the check of the segment's own filter, if that was readable.
func (cs filterChecks) ownOnly() filterChecks {
	return slices.DeleteFunc(slices.Clone(cs), func(c *filterCheck) bool { return c.places[0].part != PartFilter })
}

// probe asks every filter that opened for a key of the segment, and for its prefix.
func (cs filterChecks) probe(key []byte, hash uint64) {
	for _, c := range cs {
		if c.err != nil || c.passes(key, hash) {
			continue
		}
		if c.hidden == 0 {
			c.firstHidden = bytes.Clone(key)
		}
		c.hidden++
	}
}

func (c *filterCheck) passes(key []byte, hash uint64) bool {
	if !c.filter.MayContainHash(hash) {
		return false
	}
	prefix, hasPrefix := c.filter.Rule.KeyHash(key)
	return !hasPrefix || c.filter.MayContainHash(prefix)
}

// faults returns one for each place of a filter that did not open, or hid a key.
func (cs filterChecks) faults(segmentName string) []Fault {
	var faults []Fault
	for _, c := range cs {
		err := c.err
		if c.hidden > 0 {
			err = fault.Damaged("", 0, "the filter hides %d of the keys of %s, the first being %.64q",
				c.hidden, segmentName, c.firstHidden)
		}
		if err == nil {
			continue
		}
		for _, place := range c.places {
			faults = append(faults, Fault{Part: place.part, File: place.file, Err: fault.At(place.file, place.offset, err)})
		}
	}
	return faults
}
