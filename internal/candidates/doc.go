// Package candidates finds, among many immutable files, those that may hold a key.
// It knows a [File] only by its key range, its filter and its position, which counts
// from 0 for the oldest.
//
// A search prunes by key range (ranges.go), and then asks the filters. A file has a
// filter of one of two sorts:
//
//   - Its own. Where few ranges hold the key, those filters are probed one by one.
//     Otherwise package slab answers for the Bloom filters, hundreds at a time.
//   - A share in a routing filter, which answers for any number of files in one probe.
//     The routing filter knows the file as one of its members. [Routes] leads from
//     members back to positions, which edits keep moving.
//
// A [Set] never changes. It is a few tiers of neighbouring files, each several times
// smaller than the one before it. An edit rebuilds only the tiers that it touches, so
// an append costs little in any size of set. Within a tier, a file has an index,
// which is its position less that of the tier's first file.
package candidates
