package manifest

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
)

// The directories of a store.
const (
	SegmentDir    = "segments"
	FilterDir     = "filters"
	CheckpointDir = "checkpoints"
)

// TempSuffix follows the name of an unfinished upload.
const TempSuffix = ".tmp"

// Kind is what a file holds, by its stored number.
type Kind uint8

// The kinds.
const (
	SegmentFile Kind = iota
	PackFile
	RoutingFile
	CheckpointFile
)

var kinds = [...]struct{ dir, extension string }{
	SegmentFile:    {SegmentDir, ".seg"},
	PackFile:       {FilterDir, ".pack"},
	RoutingFile:    {FilterDir, ".route"},
	CheckpointFile: {CheckpointDir, ".log"},
}

// derived reports whether such a file can be lost without losing a record.
func (k Kind) derived() bool { return k == PackFile || k == RoutingFile }

// File names a stored file. Clean-up reads from a name whether the file can
// still be committed, which other files share its fate, and whether it comes
// from a manifest that is no longer there.
type File struct {
	Kind       Kind
	Epoch      uint64 // the manifest's, when the writer began
	Writer     uint64 // one for each batch, compaction or other commit; see newWriterID
	Sequence   uint64
	Generation uint64 // that the writer began from; zero in format 1
}

// Name returns the file's name in the storage.
func (f File) Name() string {
	// Opening a store names every segment, and fmt would be a fifth of that time.
	b := append(append(make([]byte, 0, 96), kinds[f.Kind].dir...), '/')
	b = append(strconv.AppendUint(b, f.Epoch, 10), '-')
	b = append(hex.AppendEncode(b, binary.BigEndian.AppendUint64(make([]byte, 0, 8), f.Writer)), '-')
	for power := uint64(100_000); power > max(f.Sequence, 1); power /= 10 {
		b = append(b, '0')
	}
	if b = strconv.AppendUint(b, f.Sequence, 10); f.Generation > 0 {
		b = strconv.AppendUint(append(b, "-g"...), f.Generation, 10)
	}
	return string(append(b, kinds[f.Kind].extension...))
}

// ParseName recognises the names of a store's files and of their unfinished
// uploads, and nothing else that a user may keep beside them.
func ParseName(name string) (f File, ok bool) {
	name = strings.TrimSuffix(name, TempSuffix)
	_, base, _ := strings.Cut(name, "/")
	base, _, _ = strings.Cut(base, ".")
	fields := append(strings.Split(base, "-"), "", "", "")
	// A field that does not parse gives another name below.
	f.Epoch, _ = strconv.ParseUint(fields[0], 10, 64)
	f.Writer, _ = strconv.ParseUint(fields[1], 16, 64)
	f.Sequence, _ = strconv.ParseUint(fields[2], 10, 64)
	f.Generation, _ = strconv.ParseUint(strings.TrimPrefix(fields[3], "g"), 10, 64)
	for kind := range kinds {
		if f.Kind = Kind(kind); strings.HasSuffix(name, kinds[kind].extension) && f.Name() == name {
			return f, true
		}
	}
	return File{}, false
}

// lineageBits is how much of the ID of the commit that a writer began from is in its own.
const lineageBits = 16

// newWriterID ends in the top bits of parent. So a file shows that its generation
// was undone even after other commits have reached the same number.
func newWriterID(parent uint64) uint64 {
	return max(RandomID()>>lineageBits, 1)<<lineageBits | parent>>(64-lineageBits)
}

func (f File) beganFrom(commitID uint64) bool {
	return f.Writer&(1<<lineageBits-1) == commitID>>(64-lineageBits)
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
