package guard

import (
	"maps"
	"sync/atomic"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
)

// generation is one filter, from its build until the next. Lookups read the
// atomic fields and probe; all else happens under the guard's mutex.
type generation struct {
	filter *dynamic.Bloom
	// version is the newest for which the filter holds every key.
	version atomic.Uint64
	// seen is the newest that the source is known to have reached.
	seen     atomic.Uint64
	capacity uint64

	_     [64]byte // keeps the writers' fields off the lookups' cache line
	keys  uint64
	steps steps // those that version has not reached yet
}

// add puts a key in the filter. A key that passes already takes no room.
func (gen *generation) add(hash uint64) {
	if !gen.filter.MayContainHash(hash) {
		gen.filter.AddHash(hash)
		gen.keys++
	}
}

// crowded is true early enough for a rebuild to finish before the filter is full.
func (gen *generation) crowded() bool {
	return gen.keys > gen.capacity-gen.capacity/8 && gen.capacity < maxCapacity
}

func (gen *generation) see(version uint64) {
	for {
		seen := gen.seen.Load()
		if version <= seen || gen.seen.CompareAndSwap(seen, version) {
			return
		}
	}
}

// advance follows the steps that lead on from the filter's version. Writes
// return in any order, so a gap may yet be closed; one left by an outside
// writer never is.
func (gen *generation) advance() {
	version := gen.version.Load()
	for next, ok := gen.steps[version]; ok; next, ok = gen.steps[version] {
		delete(gen.steps, version)
		version = next
	}
	gen.version.Store(version)
}

// steps maps the version before each successful write to the version after it.
type steps map[uint64]uint64

// maxSteps bounds the memory behind a gap that nothing closes. A forgotten
// step is one more gap.
const maxSteps = 1 << 20

func (s steps) note(before, after uint64) {
	if len(s) < maxSteps {
		s[before] = after
	}
}

func (s steps) dropBefore(version uint64) {
	maps.DeleteFunc(s, func(before, _ uint64) bool { return before < version })
}

// hashSet holds keys by their hashes.
type hashSet map[uint64]struct{}

func (s hashSet) add(hashes []uint64) {
	for _, hash := range hashes {
		s[hash] = struct{}{}
	}
}
