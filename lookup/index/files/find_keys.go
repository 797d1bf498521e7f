package files

import (
	"bytes"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// keySet is the keys of one search. Each distinct key has a number, which is its
// index in distinct.
type keySet struct {
	distinct [][]byte
	numbers  []int // of each key that was asked for

	mu     sync.Mutex
	byType map[parquet.KeyType]wantedKeys
}

// wantedKeys maps a key as a file spells it to the numbers of the keys that find
// it. In a column of integers, both "7" and "007" find 7.
type wantedKeys map[string][]int

func newKeySet(asked [][]byte) *keySet {
	k := &keySet{numbers: make([]int, len(asked)), byType: map[parquet.KeyType]wantedKeys{}}
	seen := make(map[string]int, len(asked))
	for i, key := range asked {
		number, ok := seen[string(key)]
		if !ok {
			number = len(k.distinct)
			seen[string(key)] = number
			k.distinct = append(k.distinct, key)
		}
		k.numbers[i] = number
	}
	return k
}

// wantedIn returns the keys to look for in a file of that type. It is safe for concurrent use.
func (k *keySet) wantedIn(keyType parquet.KeyType) wantedKeys {
	k.mu.Lock()
	defer k.mu.Unlock()
	if wanted, ok := k.byType[keyType]; ok {
		return wanted
	}

	wanted := make(wantedKeys, len(k.distinct))
	var spelled []byte
	for number, key := range k.distinct {
		spelled = keyType.AppendKey(spelled[:0], key)
		wanted[string(spelled)] = append(wanted[string(spelled)], number)
	}
	k.byType[keyType] = wanted
	return wanted
}

// typeSet is a set of key types, with a bit for each.
type typeSet uint64

func (s *typeSet) add(keyType parquet.KeyType)     { *s |= 1 << keyType }
func (s typeSet) has(keyType parquet.KeyType) bool { return s&(1<<keyType) != 0 }

// probes are what to ask the index for some keys.
type probes struct {
	spellings [][]byte
	serves    []typeSet // for each spelling, the types of the files that have the key so
}

// add adds each distinct spelling that the types have for a key.
func (p *probes) add(key []byte, keyTypes []parquet.KeyType) {
	first := len(p.spellings)
	for _, keyType := range keyTypes {
		spelled := keyType.AppendKey(nil, key)
		same := slices.IndexFunc(p.spellings[first:], func(other []byte) bool { return bytes.Equal(other, spelled) })
		if same < 0 {
			same = len(p.spellings) - first
			p.spellings = append(p.spellings, spelled)
			p.serves = append(p.serves, 0)
		}
		p.serves[first+same].add(keyType)
	}
}
