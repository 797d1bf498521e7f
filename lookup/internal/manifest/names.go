package manifest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/lookup/storage"
)

// The directories of a store or an index.
const (
	SegmentDir    = "segments"
	FilterDir     = "filters"
	CheckpointDir = "checkpoints"
	AttachmentDir = "attachments"
)

// tempSuffix follows the name of an unfinished upload.
const tempSuffix = ".tmp"

// Kind is what a file holds, by its stored number.
type Kind uint8

// The kinds.
const (
	SegmentFile    Kind = iota
	packFile            // copies of segments' filters, in formats 1 and 2
	RoutingFile         // a routing filter
	CheckpointFile      // the older records of the manifest
	AttachmentFile      // what the host keeps with one file of an index
	markerFile          // the sign of a first commit that has not finished; never live
	clockFile           // written for the time that the storage gives it; never live
)

var kinds = [...]struct{ dir, extension string }{
	SegmentFile:    {SegmentDir, ".seg"},
	packFile:       {FilterDir, ".pack"},
	RoutingFile:    {FilterDir, ".route"},
	CheckpointFile: {CheckpointDir, ".log"},
	AttachmentFile: {AttachmentDir, ".bin"},
	markerFile:     {FilterDir, ".first"},
	clockFile:      {FilterDir, ".clock"},
}

// Derived reports whether such a file can be lost without losing a record or a commit.
func (k Kind) Derived() bool { return k != SegmentFile && k != CheckpointFile }

// File names a stored file. Clean-up reads from a name whether the file can
// still be committed, which other files share its fate, and whether it comes
// from a manifest that is no longer there.
type File struct {
	Kind       Kind
	Epoch      uint64 // the manifest's, when the writer began
	Writer     uint64 // one for each batch, compaction or other commit; see newWriterID
	Sequence   uint64
	Generation uint64 // that the writer began from; zero also if it was written in format 1
}

// Name returns the file's name in the storage, such as "segments/1-00c0ffee00c0ffee-000002-g7.seg".
func (f File) Name() string {
	// Opening a store names every segment, and fmt would be a fifth of that time.
	name := make([]byte, 0, 96)
	name = append(name, kinds[f.Kind].dir...)
	name = append(name, '/')
	name = strconv.AppendUint(name, f.Epoch, 10)
	name = append(name, '-')
	name = hex.AppendEncode(name, binary.BigEndian.AppendUint64(make([]byte, 0, 8), f.Writer))
	name = append(name, '-')
	for power := uint64(100_000); power > max(f.Sequence, 1); power /= 10 {
		name = append(name, '0')
	}
	name = strconv.AppendUint(name, f.Sequence, 10)
	if f.Generation > 0 {
		name = append(name, "-g"...)
		name = strconv.AppendUint(name, f.Generation, 10)
	}
	return string(append(name, kinds[f.Kind].extension...))
}

// ParseName recognises the names of a store's files and of their unfinished
// uploads, and nothing else that a user may keep beside them.
func ParseName(name string) (File, bool) {
	name = strings.TrimSuffix(name, tempSuffix)
	_, base, _ := strings.Cut(name, "/")
	base, _, _ = strings.Cut(base, ".")
	fields := append(strings.Split(base, "-"), "", "", "")

	// A field that does not parse gives a file of another name, which is refused below.
	var f File
	f.Epoch, _ = strconv.ParseUint(fields[0], 10, 64)
	f.Writer, _ = strconv.ParseUint(fields[1], 16, 64)
	f.Sequence, _ = strconv.ParseUint(fields[2], 10, 64)
	f.Generation, _ = strconv.ParseUint(strings.TrimPrefix(fields[3], "g"), 10, 64)
	for kind := range kinds {
		f.Kind = Kind(kind)
		if strings.HasSuffix(name, kinds[kind].extension) && f.Name() == name {
			return f, true
		}
	}
	return File{}, false
}

// StoredFile is a file in the storage that is named as ours are.
type StoredFile struct {
	storage.FileInfo
	File     File
	Finished bool // false for what an unfinished upload has left
}

// List returns the files in the storage that a store or an index would name, sorted by name.
func (l *Log) List(ctx context.Context) ([]StoredFile, error) {
	// The markers come before the segments, which checkNotLost relies on.
	dirs := []string{FilterDir, SegmentDir, CheckpointDir}
	if l.role == IndexRole {
		dirs = append(dirs, AttachmentDir)
	}
	return l.listDirs(ctx, dirs...)
}

func (l *Log) listDirs(ctx context.Context, dirs ...string) ([]StoredFile, error) {
	listed, err := l.Files.List(ctx, dirs...)
	if err != nil {
		return nil, err
	}
	files := make([]StoredFile, 0, len(listed))
	for _, info := range listed {
		if file, ours := ParseName(info.Name); ours {
			files = append(files, StoredFile{FileInfo: info, File: file, Finished: !strings.HasSuffix(info.Name, tempSuffix)})
		}
	}
	slices.SortFunc(files, func(a, b StoredFile) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

// lineageBits is how much of the ID of the commit that a writer began from is in its own.
const lineageBits = 16

// newWriterID ends in the top bits of parent. So a file shows that its generation
// was undone even after other commits have reached the same number.
func newWriterID(parent uint64) uint64 {
	random := max(RandomID()>>lineageBits, 1)
	return random<<lineageBits | parent>>(64-lineageBits)
}

func (f File) beganFrom(commitID uint64) bool {
	return f.Writer&(1<<lineageBits-1) == commitID>>(64-lineageBits)
}

// ofFirstCommit reports whether the file's writer may have begun where there was no manifest.
func (f File) ofFirstCommit() bool { return f.Epoch == firstEpoch && f.Generation == 0 }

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
