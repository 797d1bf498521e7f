package words

import "bytes"

// searchedKeys is how many keys are searched for one by one. With more, it is faster to
// look up each word of the text.
const searchedKeys = 8

// keySet finds keys in one form of a text, byte for byte.
type keySet struct {
	keys     [][]byte
	searched []int               // the keys that are searched for one by one
	byWord   map[string][]anchor // the others, each under one of its words
}

// anchor is the place of a word in a key.
type anchor struct{ key, offset int }

func newKeySet(keys [][]byte) *keySet {
	s := &keySet{keys: keys}
	if len(keys) <= searchedKeys {
		for i := range keys {
			s.searched = append(s.searched, i)
		}
		return s
	}
	uses := map[string]int{}
	for _, key := range keys {
		for _, word := range allWords(key) {
			uses[string(word)]++
		}
	}
	s.byWord = make(map[string][]anchor, len(keys))
	for i, key := range keys {
		offset, word := rarestWord(key, uses)
		if word == "" {
			s.searched = append(s.searched, i)
			continue
		}
		s.byWord[word] = append(s.byWord[word], anchor{i, offset})
	}
	return s
}

// rarestWord returns the word of a key that the fewest keys share, and of those the longest.
func rarestWord(key []byte, uses map[string]int) (offset int, rarest string) {
	for at, word := range allWords(key) {
		fewer := uses[rarest] - uses[string(word)]
		if rarest == "" || fewer > 0 || fewer == 0 && len(word) > len(rarest) {
			offset, rarest = at, string(word)
		}
	}
	return offset, rarest
}

// match calls found with each key that stands in a form of a line, at least once.
func (s *keySet) match(form []byte, found func(key int)) {
	for _, key := range s.searched {
		if index(form, s.keys[key], 0) >= 0 {
			found(key)
		}
	}
	if len(s.byWord) == 0 {
		return
	}
	for at, word := range allWords(form) {
		for _, a := range s.byWord[string(word)] {
			key, start := s.keys[a.key], at-a.offset
			if start >= 0 && bytes.HasPrefix(form[start:], key) && standsAlone(form, start, start+len(key)) {
				found(a.key)
			}
		}
	}
}

// appendSuspects appends lines of a chunk that include all those in which a key stands.
func (s *keySet) appendSuspects(lines []bounds, chunk []byte) []bounds {
	if len(s.keys) > searchedKeys {
		for start := 0; start < len(chunk); {
			end := lineEnd(chunk, start)
			lines = append(lines, bounds{start, end})
			start = end + 1
		}
		return lines
	}
	for _, key := range s.keys {
		for offset := 0; offset < len(chunk); {
			at := index(chunk, key, offset)
			if at < 0 || lineStart(chunk, at) == len(chunk) {
				break
			}
			end := lineEnd(chunk, at)
			lines = append(lines, bounds{lineStart(chunk, at), end})
			offset = end + 1
		}
	}
	return lines
}
