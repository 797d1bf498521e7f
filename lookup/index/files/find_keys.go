package files

import (
	"encoding/hex"
	"sync"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
)

// keySet is the keys of one search. Each distinct key has a number, which is its
// index in distinct. It is safe for concurrent use.
type keySet struct {
	distinct  [][]byte
	numbers   []int // of each key that was asked for
	first     []int // for each number, the first position at which it was asked for
	following []int // for each position, the next with the same key; 0 if there is none

	input    Input
	inColumn *input.Wanted      // matches the keys of rows
	inText   func() *words.Keys // matches lines
}

func newKeySet(asked [][]byte, in Input) *keySet {
	k := &keySet{numbers: make([]int, len(asked)), following: make([]int, len(asked)), input: in}
	latest := make(map[string]int, len(asked))
	for position, key := range asked {
		if before, repeats := latest[string(key)]; repeats {
			k.numbers[position] = k.numbers[before]
			k.following[before] = position
		} else {
			k.numbers[position] = len(k.distinct)
			k.distinct = append(k.distinct, key)
			k.first = append(k.first, position)
		}
		latest[string(key)] = position
	}

	k.inColumn = input.NewWanted(k.distinct, in.scanOptions(""))
	k.inText = sync.OnceValue(func() *words.Keys {
		spelled := make([][]byte, len(k.distinct))
		for number := range spelled {
			spelled[number] = k.asText(number)
		}
		return words.NewKeys(spelled, in.foldsWords())
	})
	return k
}

// asText returns a key as a line would have it.
func (k *keySet) asText(number int) []byte {
	if k.input.Hex {
		return hex.AppendEncode(nil, k.distinct[number])
	}
	return k.distinct[number]
}

// wordProbes returns entries that a part has all of, if the key matches a line in it.
func (k *keySet) wordProbes(number int) [][]byte {
	return words.Probes(k.asText(number), k.input.foldsWords())
}
