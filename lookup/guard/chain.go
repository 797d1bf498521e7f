package guard

import (
	"maps"
	"sync/atomic"
)

// chain follows a source's versions from the scan that built a filter. It
// advances only along an unbroken run of the guard's own writes. For a source
// with no versions it stays at zero.
type chain struct {
	// version is the newest for which the filter holds every key.
	version atomic.Uint64
	// seen is the newest that the source is known to have reached.
	seen atomic.Uint64
	// ahead are the steps that version has not reached, under the guard's mutex.
	ahead steps
}

// newChain starts at the version of a scan, and takes over the steps made during it.
func newChain(version uint64, during steps) *chain {
	maps.DeleteFunc(during, func(before, _ uint64) bool { return before < version })
	c := &chain{ahead: during}
	c.version.Store(version)
	c.advance()
	for _, after := range c.ahead {
		c.see(after)
	}
	return c
}

// step records a successful write.
func (c *chain) step(before, after uint64) {
	if before >= c.version.Load() {
		c.ahead.note(before, after)
		c.advance()
	}
	c.see(after)
}

// advance follows the steps that lead on from the filter's version. Writes
// return in any order, so a gap may yet be closed; one left by an outside
// writer never is.
func (c *chain) advance() {
	version := c.version.Load()
	for {
		next, found := c.ahead[version]
		if !found {
			break
		}
		delete(c.ahead, version)
		version = next
	}
	c.version.Store(version)
}

// see records that the source has reached a version.
func (c *chain) see(version uint64) {
	for {
		seen := c.seen.Load()
		if version <= seen {
			return
		}
		if c.seen.CompareAndSwap(seen, version) {
			return
		}
	}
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

// noteMismatch acts on a source that is not at the version of a chain.
func (g *Guard[V]) noteMismatch(c *chain, version, actual uint64) {
	if actual > version {
		c.see(actual)
		return
	}

	// The source may have been restored from a backup, and will use its
	// version numbers again for other contents.
	g.mu.Lock()
	current := g.view.Load()
	inUse := current != nil && current.chain == c
	if inUse {
		g.dropLocked()
	}
	g.mu.Unlock()

	if inUse {
		g.logger.Warn("guard dropped its filter: the source's version fell", "from", version, "to", actual)
	}
}
