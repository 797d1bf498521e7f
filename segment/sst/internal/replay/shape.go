package replay

import (
	"bytes"
	"fmt"
)

// shape is what a set of keys looks like. It shows when the given keys are in
// another encoding than the stored ones, which makes every lookup a miss.
type shape struct {
	hasKeys           bool
	shortest, longest int
	// hasOtherThanHex says that some key has a byte that is no hexadecimal digit.
	hasOtherThanHex bool
}

func (s *shape) add(key []byte) {
	s.merge(shape{hasKeys: true, shortest: len(key), longest: len(key), hasOtherThanHex: s.hasOtherThanHex || !isHex(key)})
}

func (s *shape) merge(other shape) {
	switch {
	case !other.hasKeys:
	case !s.hasKeys:
		*s = other
	default:
		s.shortest = min(s.shortest, other.shortest)
		s.longest = max(s.longest, other.longest)
		s.hasOtherThanHex = s.hasOtherThanHex || other.hasOtherThanHex
	}
}

// fitsLength allows half as much again on either side. Hexadecimal doubles a length.
func (s *shape) fitsLength(length int) bool {
	return 3*length >= 2*s.shortest && 2*length <= 3*s.longest
}

func isHex(key []byte) bool { return len(bytes.TrimLeft(key, "0123456789abcdefABCDEF")) == 0 }

// looksEncoded reports whether key could be the hexadecimal form of a stored key, and is unlike one as it stands.
func (s *shape) looksEncoded(key []byte) bool {
	digits := bytes.TrimPrefix(key, []byte("0x"))
	if len(digits)%2 != 0 || !isHex(digits) || !s.fitsLength(len(digits)/2) {
		return false
	}
	return s.hasOtherThanHex || !s.fitsLength(len(key))
}

// compareShapes says how most of the keys are unlike the stored ones, or returns "".
func (r *replay) compareShapes() (difference string, looksHex bool) {
	var stored shape
	for _, t := range r.eachTrial() {
		stored.merge(t.shape)
	}
	if !stored.hasKeys {
		return "", false
	}

	var encoded, misfits int
	for _, key := range r.lookups.keys {
		if stored.looksEncoded(key) {
			encoded++
		}
		if !stored.fitsLength(len(key)) {
			misfits++
		}
	}
	switch half := len(r.lookups.keys) / 2; {
	case encoded > half:
		return "they seem to be in hexadecimal", true
	case misfits > half:
		return fmt.Sprintf("those have %d to %d bytes, and most of these are far longer or shorter", stored.shortest, stored.longest), false
	case r.keysInRange() <= half/10:
		return "nearly all are outside every table's range", false
	}
	return "", false
}

// keysInRange counts the distinct keys that are within the bounds of some table.
func (r *replay) keysInRange() int {
	inRange := make([]bool, len(r.lookups.keys))
	count := 0
	for _, p := range r.family.Tables {
		first, end := p.Reach(r.lookups.keys)
		for key := first; key < end; key++ {
			if !inRange[key] && p.Holds(r.lookups.keys[key]) {
				inRange[key] = true
				count++
			}
		}
	}
	return count
}
