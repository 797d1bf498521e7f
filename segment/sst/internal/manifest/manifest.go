// Package manifest reads which files make up a database of LevelDB, RocksDB or
// Pebble. The engines offer that only by opening the database, which takes a
// lock, replays the log and needs the comparer.
package manifest

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
)

// Engine is the name of the engine that wrote a database.
type Engine string

// The engines.
const (
	LevelDB Engine = "LevelDB"
	RocksDB Engine = "RocksDB"
	Pebble  Engine = "Pebble"
)

// Table is a live table.
type Table struct {
	// File is the number in its file's name, and SizeBytes the size of that file.
	File      uint64
	SizeBytes int64
	Level     int
	Family    *Family
	// Smallest and Largest end in eight bytes of sequence number and kind. A
	// table of only range keys has neither.
	Smallest, Largest []byte
	// Virtual says that only the keys within the bounds are live. Rewritten says
	// that Pebble changes their prefix or suffix as it reads them.
	Virtual, Rewritten bool
	// Elsewhere says that the file is in another of RocksDB's db_paths.
	Elsewhere bool
	// UniqueID is what RocksDB expects the table's properties to work out to, if it recorded that.
	UniqueID []byte

	number     uint64 // differs from File in a virtual table
	sequence   uint64 // the highest, which LevelDB does not record
	epoch      uint64 // RocksDB's order of age in L0
	oldestBlob uint64 // the first blob file that the table refers to, or 0
}

// Blob is a live file of values.
type Blob struct {
	File      uint64
	SizeBytes int64
	Family    uint64

	values uint64 // that are not yet garbage, in RocksDB
}

// Log is a write-ahead log that RocksDB tracks in its manifest.
type Log struct {
	Number      uint64
	SyncedBytes int64
}

// Family is a column family. Only RocksDB has more than the one named "default".
type Family struct {
	Name, Comparer string

	id, logNumber uint64
	tables        map[tableKey]Table
	blobs         map[uint64]Blob
}

type tableKey struct {
	level  int
	number uint64
}

// State is what a manifest's edits add up to.
type State struct {
	Engine Engine
	// Tables are by family, and then in the order in which a lookup tries them.
	Tables []Table
	Blobs  []Blob
	// FirstLog is the number of the oldest write-ahead log that is still needed.
	FirstLog uint64
	// TrackedLogs must exist, with at least the bytes that were synced.
	TrackedLogs []Log
	// Unfinished says that the last edit was partly written, and never took effect.
	Unfinished bool
}

// Read replays a manifest. The engine is "" if the folder does not tell it.
func Read(ctx context.Context, path string, r io.Reader, engine Engine) (State, error) {
	b := builder{
		path:         path,
		engine:       engine,
		families:     map[uint64]*Family{0: newFamily(0, "default")},
		everAdded:    map[uint64]bool{},
		backingBytes: map[uint64]int64{},
		syncedBytes:  map[uint64]int64{},
	}
	unfinished, err := readRecords(ctx, path, r, b.addRecord)
	if err != nil {
		return State{}, err
	}
	if b.applied == 0 {
		return State{}, fault.Damaged(path, 0, "the manifest has no intact edit")
	}

	s := b.state()
	s.Unfinished = unfinished || len(b.group) > 0
	// LevelDB and RocksDB write these after the tables, and refuse a manifest without them.
	if s.Engine != Pebble && (!b.hasNextFile || !b.hasLastSequence) {
		return State{}, fault.Damaged(path, fault.NoOffset, "the manifest ends before it gives the next file and the last sequence number")
	}
	return s, nil
}

// builder adds edits up.
type builder struct {
	path     string
	engine   Engine
	families map[uint64]*Family
	group    []*edit // those of an atomic group that is not yet whole
	applied  int

	hasNextFile, hasLastSequence bool
	everAdded                    map[uint64]bool  // by a table's number
	backingBytes                 map[uint64]int64 // by the number of a file behind virtual tables

	minLog          uint64
	firstTrackedLog uint64
	syncedBytes     map[uint64]int64 // by the number of a tracked log
}

func newFamily(id uint64, name string) *Family {
	return &Family{Name: name, id: id, tables: map[tableKey]Table{}, blobs: map[uint64]Blob{}}
}

// addRecord applies a record's edit, or keeps it until its atomic group is whole.
func (b *builder) addRecord(record []byte, offset int64) error {
	e, err := decodeEdit(b.path, offset, record, b.engine)
	if err != nil {
		return err
	}
	b.engine = e.engine
	b.group = append(b.group, e)
	if e.groupRemaining > 0 {
		return nil
	}

	for _, e := range b.group {
		if err := b.apply(e); err != nil {
			return fault.At(b.path, offset, err)
		}
	}
	b.group = b.group[:0]
	return nil
}

func (b *builder) apply(e *edit) error {
	if e.addFamily != "" && b.families[e.family] == nil {
		b.families[e.family] = newFamily(e.family, e.addFamily)
	}
	f := b.families[e.family]
	if f == nil {
		return fault.Damaged("", 0, "an edit names the column family %d, which does not exist", e.family)
	}
	if e.dropFamily {
		delete(b.families, e.family)
	}

	b.applied++
	b.hasNextFile = b.hasNextFile || e.hasNextFile
	b.hasLastSequence = b.hasLastSequence || e.hasLastSequence
	f.Comparer = cmp.Or(e.comparer, f.Comparer)
	b.applyLogs(f, e)
	f.applyBlobs(e)
	return b.applyTables(f, e)
}

func (b *builder) applyLogs(f *Family, e *edit) {
	f.logNumber = max(f.logNumber, e.logNumber)
	b.minLog = max(b.minLog, e.minLog)
	b.firstTrackedLog = max(b.firstTrackedLog, e.firstTrackedLog)
	for _, log := range e.syncedLogs { // which may be recorded out of order
		b.syncedBytes[log.Number] = max(b.syncedBytes[log.Number], log.SyncedBytes)
	}
}

// applyTables deletes before it adds, wherever the fields stood in the edit.
func (b *builder) applyTables(f *Family, e *edit) error {
	for _, key := range e.deleted {
		// Pebble and RocksDB refuse this. An engine that is still unknown may be LevelDB, which does not.
		if b.engine != "" && !b.everAdded[key.number] {
			return fault.Damaged("", 0, "an edit deletes table %d, which no edit added", key.number)
		}
		delete(f.tables, key)
	}
	for _, t := range e.added {
		t.Family = f
		f.tables[tableKey{level: t.Level, number: t.number}] = t
		b.everAdded[t.number] = true
	}
	for _, backing := range e.backings {
		b.backingBytes[backing.file] = backing.sizeBytes
	}
	return nil
}

func (f *Family) applyBlobs(e *edit) {
	for _, file := range e.deletedBlobs {
		delete(f.blobs, file)
	}
	for _, blob := range e.addedBlobs {
		blob.Family = f.id
		f.blobs[blob.File] = blob
	}
	for _, garbage := range e.garbage {
		blob := f.blobs[garbage.File]
		if blob.values <= garbage.values {
			delete(f.blobs, garbage.File)
			continue
		}
		blob.values -= garbage.values
		f.blobs[blob.File] = blob
	}
}

func (b *builder) state() State {
	s := State{FirstLog: math.MaxUint64}
	for _, id := range slices.Sorted(maps.Keys(b.families)) {
		f := b.families[id]
		s.Tables = append(s.Tables, b.liveTables(f)...)
		s.Blobs = append(s.Blobs, b.liveBlobs(f)...)
		s.FirstLog = min(s.FirstLog, max(f.logNumber, b.minLog))
	}
	for _, number := range slices.Sorted(maps.Keys(b.syncedBytes)) {
		if number >= b.firstTrackedLog {
			s.TrackedLogs = append(s.TrackedLogs, Log{Number: number, SyncedBytes: b.syncedBytes[number]})
		}
	}

	switch {
	case b.engine != "":
		s.Engine = b.engine
	case slices.ContainsFunc(s.Tables, func(t Table) bool { return t.sequence != 0 }):
		s.Engine = Pebble
	default:
		s.Engine = LevelDB
	}
	return s
}

func (b *builder) liveTables(f *Family) []Table {
	tables := slices.SortedFunc(maps.Values(f.tables), lookupOrder)
	for i, t := range tables {
		if sizeBytes, isBacking := b.backingBytes[t.File]; isBacking {
			tables[i].SizeBytes = sizeBytes
		}
	}
	return tables
}

// liveBlobs allows for RocksDB, which drops with no edit the blob files that are older than any in use.
func (b *builder) liveBlobs(f *Family) []Blob {
	oldestInUse := uint64(math.MaxUint64)
	for _, t := range f.tables {
		if t.oldestBlob != 0 {
			oldestInUse = min(oldestInUse, t.oldestBlob)
		}
	}

	var live []Blob
	for _, file := range slices.Sorted(maps.Keys(f.blobs)) {
		if b.engine != RocksDB || file >= oldestInUse {
			live = append(live, f.blobs[file])
		}
	}
	return live
}

// lookupOrder is by level, and then newest first by the best record of age that
// the engine keeps.
func lookupOrder(a, b Table) int {
	return cmp.Or(
		cmp.Compare(a.Level, b.Level),
		cmp.Compare(b.epoch, a.epoch),
		cmp.Compare(b.sequence, a.sequence),
		cmp.Compare(b.number, a.number),
	)
}
