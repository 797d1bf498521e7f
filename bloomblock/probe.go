package bloomblock

import "github.com/skipstone/skipstone/internal/filter"

// Probe reports whether a filter block may hold a key, straight from the
// block's bytes. It copies and allocates nothing, so it suits the filter hook
// of a storage engine, which is handed the block anew for each key.
//
// Probe does not verify the block's checksum, and a flipped bit can hide a key.
// Use it only on bytes that the engine has verified, and [Open] on any others.
// It never panics, and is true for a block that it does not understand.
func Probe(block, key []byte) bool { return filter.ProbeBlock(block, filter.Hash(key)) }

// ProbeHash is [Probe] for a key whose [Hash] is known, so that one hashing
// serves many blocks. It does not verify the block's checksum.
func ProbeHash(block []byte, hash uint64) bool { return filter.ProbeBlock(block, hash) }
