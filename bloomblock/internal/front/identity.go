package front

// A saved filter must know a file again. Its number, size, bounds and sequence
// numbers do not tell: a copy of the database that went another way can have a
// file with all of those, and other keys. So a file is known by a proof.
//
//   - A table written under this package has a random stamp among its properties.
//     It survives copying, so a backup or a checkpoint is still known.
//   - Any other table is known by its inode and its times. No program can set the
//     change time, which is what makes them a proof. A hard link moves it too, as
//     does a copy, and the file is then read once more.
//   - Where the file system does not give those, there is no proof, and the file
//     is read at every opening until a compaction replaces it.

import (
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/skipstone/skipstone/internal/wire"
)

// StampProperty is the user property that holds a table's stamp.
const StampProperty = "skipstone.stamp"

// NewStamp returns a stamp that no other table has.
func NewStamp() string { return rand.Text() }

// The first byte of a proof.
const (
	proofByStamp = 1
	proofByInode = 2
)

// identity is a file, as a saved filter lists it.
type identity struct {
	number    uint64
	sizeBytes uint64
	proof     string
}

// inode is what the operating system knows a file by.
type inode struct {
	number  uint64
	changed time.Time
}

// identify returns a file's identity, and whether it has one.
func (f *Front) identify(number uint64) (identity, bool, error) {
	properties, err := f.propertiesOf(number)
	if err != nil {
		return identity{}, false, err
	}
	info, err := f.db.FS.Stat(f.tablePath(number))
	if err != nil {
		return identity{}, false, err
	}
	id := identity{number: number, sizeBytes: uint64(info.Size())}
	if properties.stamp != "" {
		id.proof = string(append([]byte{proofByStamp}, properties.stamp...))
		return id, true, nil
	}

	node, known := inodeOf(info)
	// Whole seconds suggest a clock too coarse to tell two files apart.
	if !known || node.changed.Nanosecond() == 0 {
		return identity{}, false, nil
	}
	proof := wire.AppendCount([]byte{proofByInode}, node.number)
	proof = wire.AppendCount(proof, uint64(node.changed.UnixNano()))
	proof = wire.AppendCount(proof, uint64(info.ModTime().UnixNano()))
	id.proof = string(proof)
	return id, true, nil
}

// properties is what a table's file says of itself.
type properties struct {
	stamp   string
	entries uint64
}

// fileCache holds the properties of live files. While a database is open, a
// number names one file, which does not change.
type fileCache struct {
	mu       sync.Mutex
	byNumber map[uint64]properties
}

// propertiesOf reads no data block.
func (f *Front) propertiesOf(number uint64) (properties, error) {
	f.files.mu.Lock()
	defer f.files.mu.Unlock()
	if cached, found := f.files.byNumber[number]; found {
		return cached, nil
	}

	var read properties
	err := f.withTable(f.tablePath(number), func(reader TableReader) error {
		var err error
		read.stamp, read.entries, err = reader.Properties()
		return err
	})
	if err != nil {
		return properties{}, err
	}
	f.files.byNumber[number] = read
	return read, nil
}

// keepOnly forgets the files that are no longer live.
func (c *fileCache) keepOnly(tables []Table) {
	live := make(map[uint64]bool, len(tables))
	for _, table := range tables {
		live[table.Number] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byNumber, func(number uint64, _ properties) bool { return !live[number] })
}
