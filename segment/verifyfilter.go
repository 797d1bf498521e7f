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

	hidden      uint64
	firstHidden []byte
}

type filterPlace struct {
	part   Part
	file   string
	offset int64
}

type filterChecks []*filterCheck

func (cs *filterChecks) add(part Part, file string, offset int64, envelope []byte, id ID) {
	place := filterPlace{part, file, offset}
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

func (cs filterChecks) probe(key []byte, hash uint64) {
	for _, c := range cs {
		if c.err != nil {
			continue
		}
		prefix, hasPrefix := c.filter.Rule.KeyHash(key)
		if c.filter.MayContainHash(hash) && (!hasPrefix || c.filter.MayContainHash(prefix)) {
			continue
		}
		if c.hidden++; c.hidden == 1 {
			c.firstHidden = bytes.Clone(key)
		}
	}
}

func (cs filterChecks) faults(segmentName string) []Fault {
	var faults []Fault
	for _, c := range cs {
		err := c.err
		if c.hidden > 0 {
			err = fault.Damaged("", 0, "the filter hides %d of the keys of %s, the first being %.64q", c.hidden, segmentName, c.firstHidden)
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
