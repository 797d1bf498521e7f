// Package routing writes, merges and probes routing filters. One such filter
// says which of many members, such as segments, may hold a key.
//
// # Entries
//
// It is a static quotient filter with an entry for each member and hash. The
// salted hash, called x, chooses a slot and a remainder, both in hash order,
// which together are its fingerprint. Consecutive members form groups, and each
// group has a number. An entry is stored as one value, remainder × numbers +
// number. A probe finds its slot's values, and reports the numbers of those that
// have its remainder.
//
// # Pages
//
// The values lie in order, with no gaps for empty slots. A unary code says how
// many each slot has: a one for each entry, and then a zero.
//
//	slot    0     1   2   3
//	values  a b       c   d e f
//	code    1 1 0 0   1 0 1 1 1 0
//
// So slot k's ones follow the kth zero, and the ones before them count the values
// to skip. A count for each bucket of 64 slots leads to the right part of both,
// so a probe waits for memory once: it asks for the code and the values together.
// A page is the counts, values and code of 29 buckets, and a checksum.
//
// # Stripes
//
// A file is a row of stripes. A stripe is a directory, up to 512 pages, and the
// rest of each of their entries: the bits of x that the fingerprint leaves open,
// and the member's place in its group. Lookups never read the rest. With it a
// merge recovers every entry exactly, in one pass, and so can choose any
// precision and any groups. docs/format.md has the bytes.
//
// # Writing and reading
//
// [Write] takes sorted entries from each input, merges them (merge.go) and encodes
// the result (encode.go). An input is a [Builder], which sorts new entries and
// spills them to disk, or a stored filter, which is decoded (decode.go).
//
// [Load] reads every page into memory (table.go). [Cache.Open] reads pages as
// probes need them (paged.go). Both search a page in the same way (search.go).
package routing
