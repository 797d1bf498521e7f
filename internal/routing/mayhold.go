package routing

import "slices"

// MayHold reports whether a member's number is among the matches. It takes a binary
// search, however many those are.
func (s *Shape) MayHold(member int, matches Matches) bool {
	number, first := slices.BinarySearch(s.firsts, uint32(member))
	if !first {
		number--
	}
	if matches.empty() {
		return false
	}
	matches.limit = uint64(number) + 1
	matches.seek()
	highest, found := matches.Next()
	return found && highest == number
}
