package duel

import (
	"math/rand/v2"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// Keys is an endless stream of keys, all present or all absent.
type Keys struct {
	Present bool
	records uint64
	random  rand.PCG
	key     [workload.KeyBytes]byte
	_       [128]byte // keeps two goroutines' streams off one cache line
}

// NewKeys returns a stream of keys that are present in data, or absent from it. No two streams are the same.
func NewKeys(data rig.Dataset, present bool) *Keys {
	return &Keys{Present: present, records: data.Records(), random: *rand.NewPCG(rand.Uint64(), rand.Uint64())}
}

// AbsentKeys returns a stream of keys that are in no dataset.
func AbsentKeys() *Keys { return NewKeys(rig.Dataset{}, false) }

// Next returns a key that is valid until the next call.
func (k *Keys) Next() []byte {
	if k.Present {
		return workload.Key(k.key[:0], k.random.Uint64()%k.records)
	}
	return workload.AbsentKey(k.key[:0], k.random.Uint64()>>3)
}

// Gets returns a side that looks keys up through Store.Get. It may run on any goroutine.
func Gets(b *testing.B, name string, s *store.Store, keys *Keys) Side {
	ctx := b.Context()
	return Side{Name: name, Do: func(n int) {
		for range n {
			_, found, err := s.Get(ctx, keys.Next())
			if err != nil || found != keys.Present {
				b.Errorf("%s: found is %v, with error %v", name, found, err)
				return
			}
		}
	}}
}

// MissAndHit runs a benchmark for misses and for hits.
func MissAndHit(b *testing.B, run func(b *testing.B, present bool)) {
	b.Run("miss", func(b *testing.B) { run(b, false) })
	b.Run("hit", func(b *testing.B) { run(b, true) })
}
