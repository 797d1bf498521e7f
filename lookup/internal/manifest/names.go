package manifest

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strings"
)

// The directories of a store.
const (
	SegmentDir = "segments"
	FilterDir  = "filters"
)

// TempSuffix follows the name of an unfinished upload.
const TempSuffix = ".tmp"

// Kind is what a file holds, by its stored number.
type Kind uint8

// The kinds.
const (
	SegmentFile Kind = iota
	PackFile
)

var kinds = [...]struct{ dir, extension string }{
	SegmentFile: {SegmentDir, ".seg"},
	PackFile:    {FilterDir, ".pack"},
}

// File names a stored file. Clean-up reads from a name whether the file can
// still be committed, and which other files share its fate.
type File struct {
	Kind     Kind
	Epoch    uint64 // the manifest's, when the writer began
	Writer   uint64 // random, one for each batch, compaction or other commit
	Sequence uint64
}

// Name returns the file's name in the storage.
func (f File) Name() string {
	return fmt.Sprintf("%s/%d-%016x-%06d%s", kinds[f.Kind].dir, f.Epoch, f.Writer, f.Sequence, kinds[f.Kind].extension)
}

// ParseName recognises the names of a store's files and of their unfinished
// uploads, and nothing else that a user may keep beside them.
func ParseName(name string) (f File, ok bool) {
	name = strings.TrimSuffix(name, TempSuffix)
	_, base, _ := strings.Cut(name, "/")
	if _, err := fmt.Sscanf(base, "%d-%x-%d.", &f.Epoch, &f.Writer, &f.Sequence); err == nil {
		for kind := range kinds {
			if f.Kind = Kind(kind); f.Name() == name {
				return f, true
			}
		}
	}
	return File{}, false
}

// RandomID returns 64 random bits, never zero.
func RandomID() uint64 {
	for {
		var b [8]byte
		_, _ = rand.Read(b[:]) // documented never to fail
		if id := binary.LittleEndian.Uint64(b[:]); id != 0 {
			return id
		}
	}
}
