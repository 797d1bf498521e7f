package dataset

import (
	"context"
	"io/fs"
	"os"
	"strconv"
	"time"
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
func describeLocal(name string, info fs.FileInfo) File {
	changed, inode := changeOf(info)

	version := make([]byte, 0, 48)
	for _, n := range [...]int64{info.Size(), info.ModTime().UnixNano(), changed.UnixNano()} {
		version = strconv.AppendInt(version, n, 36)
		version = append(version, '.')
	}
	version = strconv.AppendUint(version, inode, 36)

	return File{Name: name, Version: string(version), SizeBytes: info.Size(), stableAt: nextTick(changed)}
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

func openLocal(name string) (content, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	return localFile{file}, nil
}

func (f localFile) readAt(_ context.Context, p []byte, offset int64) (int64, error) {
	n, err := f.ReadAt(p, offset)
	return int64(n), err
}

func (f localFile) describe(context.Context) (File, error) {
	info, err := f.Stat()
	if err != nil {
		return File{}, err
	}
	return describeLocal(f.Name(), info), nil
}
