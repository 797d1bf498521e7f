// Package bloomblock builds and probes filter blocks: compact, checksummed
// summaries of a fixed set of keys. A filter answers "no", which is certain, or
// "maybe", which an exact read must decide.
//
// A [Builder] takes keys and appends a block to a byte slice, sized from the
// number of keys that it was really given. [Open] verifies a block and returns
// a [Filter]. The package does no I/O: where blocks are kept is up to the
// caller, who must treat a block that Open refuses as "maybe" for every key.
//
// There are three kinds: [Bloom], [Blocked] and [Ribbon]. [Estimate] tells what
// one would cost, and [Plan] shares a budget among many.
//
// Keys are bytes, and are hashed with XXH64, which is not a keyed hash. Two keys
// with the same hash pass each other's filters under every salt, and anyone can
// construct such keys. That costs a wasted read, never a missed key.
//
// The same keys and options give the same bytes on every platform.
package bloomblock
