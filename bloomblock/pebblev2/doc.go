// Package pebblev2 speeds up misses in a database of
// github.com/cockroachdb/pebble/v2. It offers two things, which work together.
//
// [Open] puts one filter in front of the whole database, so that a miss costs
// about one memory access. Call it in place of pebble.Open. The filter grows,
// shrinks and is saved by itself, and never hides a key: whenever it may lack
// one, Pebble answers. It does not speed up hits or scans.
//
// [Install] gives each table one of the filters of package bloomblock, which can
// be smaller than Pebble's own. Kind and rate can be changed at any time: old
// tables keep their filters until they are compacted. A program without this
// package can still read the tables, unfiltered.
//
// Two limits of table filters are Pebble's own, and it reports neither. Get never
// consults one in L6; only SeekPrefixGE with UseL6Filters does. And one that is
// larger than a shard of the block cache is read from its file at every probe:
// cap it with [bloomblock.Options.MaxBytes].
package pebblev2
