// Package store keeps filtered segments in a directory or a bucket, and finds a
// key among them without opening those that do not hold it.
//
// [Open] a [Storage] such as [Dir], write with a [Batch], and read with
// [Store.Get], [Store.MultiGet] or [Store.Scan]. [Store.Compact] and
// [Store.DropOldest] take segments out of the store, and [Store.Clean] removes
// their files. [Store.Maintain] does all of that in the background.
//
// # Commits
//
// A store is a manifest, which lists immutable segments in order of precedence,
// and the few routing filters that answer for them, each for many
// segments. A commit makes its files durable and then replaces the
// manifest by compare-and-swap, so writers in any number of processes lose nothing
// of each other's. There is no log: a batch is durable when Commit returns, and
// not before.
//
// When a swap fails, the store finds out whether it took effect before it
// returns. Only if that cannot be done does it return [ErrCommitUnknown].
//
// # Freshness
//
// A Store answers from one generation: that of Open, of its last
// [Store.Refresh] or of its own last commit. [Options.MaxStaleness] and
// [Options.Strict] make reads check the manifest, and fail if they cannot.
//
// # Damage
//
// Filter files are derived. Where one cannot be used, each segment's own filter
// is, and failing that the segment is read; either way there is a warning
// and the answers stay right. A segment that cannot be read fails the lookups
// that need it, and never turns into "not found" or an older value.
package store
