package words

// seenSlots takes the entries of a usual part, and fits a core's cache beside the text.
const seenSlots = 1 << 15

// seenSet remembers hashes in fixed memory. When it is half full it forgets them all.
type seenSet struct {
	slots [seenSlots]uint64 // 0 is a free one
	count int
}

// add reports whether the hash may be new.
func (s *seenSet) add(hash uint64) bool {
	for slot := hash; ; slot++ {
		switch s.slots[slot%seenSlots] {
		case 0:
			s.slots[slot%seenSlots] = hash
			s.count++
			if s.count == seenSlots/2 {
				s.clear()
			}
			return true
		case hash:
			return false
		}
	}
}

func (s *seenSet) clear() {
	if s.count > 0 {
		*s = seenSet{}
	}
}
