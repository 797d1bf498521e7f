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

	number, epoch, oldestBlob uint64
	sequence                  uint64 // the highest, which LevelDB does not record
}

// Blob is a live file of values.
type Blob struct {
	File      uint64
	SizeBytes int64
	Family    uint64

	values uint64 // that are not yet garbage, in RocksDB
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
	// Unfinished says that the last edit was partly written, and never took effect.
	Unfinished bool
}

// replayer applies edits.
type replayer struct {
	engine       Engine
	families     map[uint64]*Family
	backingBytes map[uint64]int64 // of the files behind virtual tables
	group        []*edit          // those of an atomic group that is not yet whole
	minLog       uint64
	applied      bool
}

// Read replays a manifest. The engine is "" if the folder does not tell it.
func Read(ctx context.Context, path string, r io.Reader, engine Engine) (State, error) {
	p := replayer{engine: engine, families: map[uint64]*Family{0: newFamily(0, "default")}, backingBytes: map[uint64]int64{}}
	unfinished, err := readLog(ctx, path, r, func(record []byte, offset int64) error {
		e, err := decodeEdit(path, offset, record, p.engine)
		if err != nil {
			return err
		}
		if p.engine, p.group = e.engine, append(p.group, e); e.groupRemaining > 0 {
			return nil
		}
		for _, e := range p.group {
			if !p.apply(e) {
				return fault.Damaged(path, offset, "an edit names the column family %d, which does not exist", e.family)
			}
		}
		p.group, p.applied = p.group[:0], true
		return nil
	})
	if err != nil {
		return State{}, err
	}
	if !p.applied {
		return State{}, fault.Damaged(path, 0, "the manifest has no intact edit")
	}
	s := p.state()
	s.Unfinished = unfinished || len(p.group) > 0
	return s, nil
}

func newFamily(id uint64, name string) *Family {
	return &Family{Name: name, id: id, tables: map[tableKey]Table{}, blobs: map[uint64]Blob{}}
}

// apply reports whether the edit's family exists.
func (p *replayer) apply(e *edit) bool {
	if e.addFamily != "" && p.families[e.family] == nil {
		p.families[e.family] = newFamily(e.family, e.addFamily)
	}
	f := p.families[e.family]
	if f == nil {
		return false
	}
	if e.dropFamily {
		delete(p.families, e.family)
	}
	f.Comparer, f.logNumber, p.minLog = cmp.Or(e.comparer, f.Comparer), max(f.logNumber, e.logNumber), max(p.minLog, e.minLog)
	for _, key := range e.deleted { // before the additions, wherever they stood
		delete(f.tables, key)
	}
	for _, t := range e.added {
		t.Family = f
		f.tables[tableKey{t.Level, t.number}] = t
	}
	for _, backing := range e.backings {
		p.backingBytes[backing.File] = backing.SizeBytes
	}
	for _, file := range e.deletedBlobs {
		delete(f.blobs, file)
	}
	for _, b := range e.addedBlobs {
		b.Family = f.id
		f.blobs[b.File] = b
	}
	for _, garbage := range e.garbage {
		if b := f.blobs[garbage.File]; b.values > garbage.values {
			b.values -= garbage.values
			f.blobs[b.File] = b
		} else {
			delete(f.blobs, garbage.File)
		}
	}
	return true
}

func (p *replayer) state() State {
	s := State{Engine: p.engine, FirstLog: math.MaxUint64}
	for _, id := range slices.Sorted(maps.Keys(p.families)) {
		f := p.families[id]
		s.FirstLog = min(s.FirstLog, max(f.logNumber, p.minLog))
		oldestBlob := uint64(math.MaxUint64)
		for _, t := range slices.SortedFunc(maps.Values(f.tables), lookupOrder) {
			if size, isBacking := p.backingBytes[t.File]; isBacking {
				t.SizeBytes = size
			}
			if t.oldestBlob != 0 {
				oldestBlob = min(oldestBlob, t.oldestBlob)
			}
			if s.Tables = append(s.Tables, t); s.Engine == "" && t.sequence != 0 {
				s.Engine = Pebble
			}
		}
		// RocksDB drops, with no edit, the blob files that are older than any in use.
		for _, file := range slices.Sorted(maps.Keys(f.blobs)) {
			if p.engine != RocksDB || file >= oldestBlob {
				s.Blobs = append(s.Blobs, f.blobs[file])
			}
		}
	}
	s.Engine = cmp.Or(s.Engine, LevelDB)
	return s
}

// lookupOrder is by level, and then newest first by the best record of age that
// the engine keeps.
func lookupOrder(a, b Table) int {
	return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(b.epoch, a.epoch), cmp.Compare(b.sequence, a.sequence), cmp.Compare(b.number, a.number))
}
