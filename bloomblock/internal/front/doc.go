// Package front keeps one filter in front of a whole Pebble database. It is all
// of that feature that needs none of Pebble's types: pebblev1 and pebblev2 each
// give it an [Engine]. The filter itself is a guard, whose source is the engine.
//
// # The invariant
//
// While the filter is trusted, it holds every covered key that is set or merged
// in any live memtable, or anywhere in a file that backs a live table.
//
// That is more than Get needs, for it includes keys that lie under a delete. It
// has to: a crash can lose the delete, and a restored copy may never have had it.
//
// A key reaches a memtable or a table in only four ways, and each keeps the invariant.
//
//  1. A commit. The adapters hand out neither Pebble's DB nor its batches, so
//     every commit passes through [Front.Write] or [Front.Apply], which add the
//     keys first.
//  2. An ingestion. [Front.Ingest] reads the files first, or drops the filter if
//     they are remote.
//  3. A flush or a compaction. It writes only keys of live memtables and tables.
//  4. Opening, which brings the tables and the log. The filter is not trusted
//     until a scan has ended.
//
// # A scan
//
// A scan gives the invariant to a new filter. The guard has first sent all
// writes to that filter, those in flight included, and waited for ingestions.
// What remains are the keys of earlier writes. The scan flushes, which moves
// those into tables, and only then lists the tables. Any later table is made
// from that listing and from writes that the new filter has. (The first scan has
// a shorter way to the same keys: see opening.go.)
//
// It reads each listed file whole, and not through an iterator of the database,
// which would leave out what lies under a delete or outside a virtual table. If
// a file has gone, its keys have moved: the scan lists again, and ends only when
// it has read all of one listing. A table whose keys are not those in a local
// file, because it is remote or has a synthetic prefix, fails the scan.
//
// # The saved filter
//
// A saved filter makes one claim: it holds every covered key of each file on its
// list. The claim is about immutable files, so it stays true whatever becomes of
// the database. It follows from the invariant, since each file on the list was
// live while this very filter was trusted, and the filter was copied afterwards.
//
// Opening is a scan into the saved filter that passes over the files on the
// list. So a crash, a restore, a run without this package and another database's
// filter are all one case. All rests on knowing a file again: see identity.go.
package front
