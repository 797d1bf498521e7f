package words

import "math/bits"

// An address has only short words, so four of its groups together are an entry: an IPv4
// address, or each four in a row of an IPv6 or MAC address, where "::" has an empty
// group in it. What stands around them does not count, so 1.10.0.0.1.7 has three entries.
const (
	addressGroups = 4
	maxGroupBytes = 4
)

// chain follows separators of one kind through the blocks of a text.
type chain struct{ second, third link }

// thirds returns the separators in a block that have two more before them, with at most a word between each.
func (c *chain) thirds(separators, word uint64) uint64 {
	seconds := c.second.follow(separators, word) & separators
	return c.third.follow(seconds, word) & separators
}

// link holds what one step of a chain carries into the next block.
type link struct{ shifted, carry uint64 }

// follow moves each bit of from to the first byte after it that is in no word. Adding
// one to the start of a run of ones does that.
func (l *link) follow(from, word uint64) uint64 {
	var sum uint64
	sum, l.carry = bits.Add64(from<<1|l.shifted, word, l.carry)
	l.shifted = from >> 63
	return sum
}

// addressAround returns the entry whose last separator is one that chain.thirds found, or nil.
func addressAround(text []byte, separator int) []byte {
	var groups [addressGroups][]byte
	end := wordEnd(text[:min(separator+2+maxGroupBytes, len(text))], separator+1)
	groups[addressGroups-1] = text[separator+1 : end]
	start := separator + 1
	for i := addressGroups - 2; i >= 0; i-- {
		groupEnd := start - 1
		start = groupEnd
		for start > 0 && isWordByte[text[start-1]] {
			start--
			if groupEnd-start > maxGroupBytes {
				return nil
			}
		}
		groups[i] = text[start:groupEnd]
	}
	if text[separator] == '.' && isIPv4(&groups) || text[separator] == ':' && isHexAddress(&groups) {
		return text[start:end]
	}
	return nil
}

func isIPv4(groups *[addressGroups][]byte) bool {
	for _, group := range groups {
		if len(group) == 0 || len(group) > len("255") || !isDecimal(group) {
			return false
		}
	}
	return true
}

func isHexAddress(groups *[addressGroups][]byte) bool {
	if len(groups[0]) == 0 || len(groups[addressGroups-1]) == 0 || isYearAndTime(groups) {
		return false
	}
	for _, group := range groups {
		if len(group) > maxGroupBytes || !isHex(group) {
			return false
		}
	}
	return true
}

// isYearAndTime knows the "2026:15:04:05" that every line of a web server's log has.
func isYearAndTime(groups *[addressGroups][]byte) bool {
	for i, digits := range [addressGroups]int{4, 2, 2, 2} {
		if len(groups[i]) != digits || !isDecimal(groups[i]) {
			return false
		}
	}
	return true
}

func isDecimal(group []byte) bool {
	for _, c := range group {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

func isHex(group []byte) bool {
	for _, c := range group {
		if c-'0' > 9 && (c|('a'-'A'))-'a' > 'f'-'a' {
			return false
		}
	}
	return true
}
