package dataset

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
)

// The steps of file systems' clocks, with room to spare. Those that keep whole
// seconds may count in twos.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// describeLocal makes a version of a file's size and modification time and,
// where the system has them, its change time and inode, which no tool restores.
// Indexes store it, so a change to its form makes every local file uncovered.
func describeLocal(name string, status vfs.Status) File {
	version := make([]byte, 0, 64)
	for _, n := range [...]int64{status.SizeBytes, status.Modified.UnixNano(), status.Changed.UnixNano()} {
		version = strconv.AppendInt(version, n, 36)
		version = append(version, '.')
	}
	version = strconv.AppendUint(version, status.Inode, 36)

	identity := Identity{device: status.Device, inode: status.Inode}
	if status.Inode == 0 {
		identity = identityOfName(name)
	}
	return File{
		Name:       name,
		Version:    string(version),
		SizeBytes:  status.SizeBytes,
		Content:    Content{Identity: identity, sizeBytes: status.SizeBytes, revision: status.Modified.UnixNano()},
		stableAtNs: nextTick(status.Changed).UnixNano(),
	}
}

// nextTick returns when the file system's clock is sure to have moved on from changed.
func nextTick(changed time.Time) time.Time {
	tick := fineTick
	if changed.Nanosecond() == 0 {
		tick = coarseTick
	}
	if now := time.Now(); changed.After(now) { // a file server's clock may be ahead
		changed = now
	}
	return changed.Add(tick)
}

// localFile is the content of a file on a disk.
type localFile struct{ *os.File }

// openLocal also returns the file as it is now.
func openLocal(name string) (content, File, error) {
	file, err := vfs.Open(name)
	if err != nil {
		return nil, File{}, err
	}
	opened := localFile{file}
	now, err := opened.describe()
	if err != nil {
		_ = file.Close()
		return nil, File{}, err
	}
	return opened, now, nil
}

func (f localFile) readAt(_ context.Context, p []byte, offset int64) (int64, error) {
	n, err := f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) { // it has shrunk, which must not pass for its end
		return int64(n), ErrChanged
	}
	return int64(n), err
}

func (f localFile) describe() (File, error) {
	status, err := vfs.StatFile(f.File)
	if err != nil {
		return File{}, err
	}
	return describeLocal(f.Name(), status), nil
}

func (f localFile) writeBack() { vfs.WriteBack(f.File) }
