package words

import (
	"cmp"
	"iter"
	"slices"
)

// Keys is a list of keys, made ready for matching. It is safe for concurrent use.
type Keys struct {
	ignoreCase bool
	spellings  [foldings]*keySet
	// foldsToASCII says that a key which is not ASCII can match a line that is, as the Kelvin sign matches "k".
	foldsToASCII bool
}

// NewKeys prepares keys, and keeps them.
func NewKeys(keys [][]byte, ignoreCase bool) *Keys {
	k := &Keys{ignoreCase: ignoreCase}
	if !ignoreCase {
		k.spellings[unfolded] = newKeySet(keys)
		return k
	}
	lower := make([][]byte, len(keys))
	folded := make([][]byte, len(keys))
	for i, key := range keys {
		lower[i] = appendLower(nil, key)
		folded[i] = AppendFolded(nil, key)
		if !isASCII(key) && isASCII(folded[i]) {
			k.foldsToASCII = true
		}
	}
	k.spellings[foldedASCII] = newKeySet(lower)
	k.spellings[foldedUnicode] = newKeySet(folded)
	return k
}

// first returns the keys as they are spelled for the first form of a line.
func (k *Keys) first() *keySet { return cmp.Or(k.spellings[unfolded], k.spellings[foldedASCII]) }

// Matcher finds the lines that keys match. It serves one goroutine at a time.
type Matcher struct {
	keys       *Keys
	former     former
	lineBounds []bounds
	// lastLine has, for each key, the last line that it matched, as a value of lines.
	lastLine []uint64
	lines    uint64
	found    []int
}

// NewMatcher returns a matcher of the keys.
func (k *Keys) NewMatcher() *Matcher {
	return &Matcher{keys: k, former: former{ignoreCase: k.ignoreCase}, lastLine: make([]uint64, len(k.first().keys))}
}

// Line returns the positions of the keys that match a line, in order. The line comes
// without its line feed. The result lasts until the next call.
func (m *Matcher) Line(line []byte) []int {
	m.lines++
	m.found = m.found[:0]
	m.matchForm(m.former.first(line))
	marks := markFinder{text: line}
	if m.keys.ignoreCase || marks.next(0) < len(line) {
		m.former.others(line, m.matchForm)
	}
	slices.Sort(m.found)
	return m.found
}

func (m *Matcher) matchForm(form []byte, how folding) {
	m.keys.spellings[how].match(form, func(key int) {
		if m.lastLine[key] != m.lines {
			m.lastLine[key] = m.lines
			m.found = append(m.found, key)
		}
	})
}

// Match is a line that a key matches.
type Match struct {
	Start, End int // the line's bounds, without its line feed
	Key        int // the key's position in the list
}

// Search yields the matches among the lines of text, in the order of lines and then of
// keys. It is much faster than a call of Line for each.
func (m *Matcher) Search(text []byte) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for offset, chunk := range chunks(text) {
			for _, line := range m.suspects(chunk) {
				for _, key := range m.Line(chunk[line.start:line.end]) {
					if !yield(Match{offset + line.start, offset + line.end, key}) {
						return
					}
				}
			}
		}
	}
}

// bounds are those of a line in a chunk, without its line feed.
type bounds struct{ start, end int }

// suspects returns, in order, lines of a chunk that include all those that match.
func (m *Matcher) suspects(chunk []byte) []bounds {
	lines := m.lineBounds[:0]
	first, _ := m.former.first(chunk)
	lines = m.keys.first().appendSuspects(lines, first)
	if m.keys.foldsToASCII {
		lines = m.keys.spellings[foldedUnicode].appendSuspects(lines, first)
	}
	for start, end := range m.former.unusualLines(chunk) {
		lines = append(lines, bounds{start, end})
	}
	slices.SortFunc(lines, func(a, b bounds) int { return cmp.Compare(a.start, b.start) })
	m.lineBounds = slices.Compact(lines)
	return m.lineBounds
}
