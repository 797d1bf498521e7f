package store

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strings"
)

const (
	segmentDir = "segments"
	packDir    = "filters"
)

// fileID names a segment or a pack. Clean reads from a name whether the file
// can still be committed, and which other files share its fate.
type fileID struct {
	epoch    uint64 // the manifest's, when the writer began
	writer   uint64 // random, one for each batch, compaction or other commit
	sequence uint64
}

func (f fileID) name(dir, extension string) string {
	return fmt.Sprintf("%s/%d-%016x-%06d%s", dir, f.epoch, f.writer, f.sequence, extension)
}

func (f fileID) segmentName() string { return f.name(segmentDir, ".seg") }
func (f fileID) packName() string    { return f.name(packDir, ".pack") }

// parseFileName recognises the names of segments, of packs and of their
// unfinished uploads, and nothing else that a user may keep beside them.
func parseFileName(name string) (f fileID, ok bool) {
	name = strings.TrimSuffix(name, tempSuffix)
	_, base, _ := strings.Cut(name, "/")
	if _, err := fmt.Sscanf(base, "%d-%x-%d.", &f.epoch, &f.writer, &f.sequence); err != nil {
		return fileID{}, false
	}
	return f, name == f.segmentName() || name == f.packName()
}

// randomID returns 64 random bits, never zero.
func randomID() uint64 {
	for {
		var b [8]byte
		_, _ = rand.Read(b[:]) // documented never to fail
		if id := binary.LittleEndian.Uint64(b[:]); id != 0 {
			return id
		}
	}
}
