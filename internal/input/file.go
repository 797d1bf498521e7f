package input

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
)

// File is a FILE argument: a path, or "-" for standard input. Its reads end
// when its context does, even while they wait on a pipe or a terminal.
type File struct {
	Name      string // for messages
	SizeBytes int64  // 0 if unknown

	// OnRead, if set, is told how many bytes have been read so far.
	OnRead func(doneBytes int64)
	// OnWait, if set, is called before a read waits for a slow producer.
	OnWait func() error

	ctx       context.Context
	file      *os.File
	regular   bool
	doneBytes int64
	spool     *os.File // a stream's copy, if it had to be read at rest
	spoolPath string   // if it has a name
	chunk     []byte   // what a stream is read into: an abandoned read may still write to it
}

// Open opens a FILE argument. A file that is not there is bad input.
func Open(ctx context.Context, path string) (*File, error) {
	f := &File{Name: "standard input", ctx: ctx, file: os.Stdin}
	if path != "-" {
		file, err := vfs.Open(path)
		if err != nil {
			return nil, fault.Invalid("%w", err)
		}
		f.Name, f.file = path, file
	}

	info, err := f.file.Stat()
	switch {
	case err != nil: // it is read as a stream, which meets any lasting error
	case info.IsDir():
		_ = f.Close()
		return nil, fault.Invalid("%s is a directory, not a file", f.Name)
	case info.Mode().IsRegular():
		f.regular = true
		f.SizeBytes = info.Size()
	}
	return f, nil
}

// Path returns where the file can be opened again, unless it is a stream.
func (f *File) Path() (path string, ok bool) { return f.Name, f.regular && f.file != os.Stdin }

// PathAtRest returns a path at which the file can be opened, and read at any offset.
// A stream is first copied to a temporary file, which Close removes.
func (f *File) PathAtRest() (string, error) {
	if path, ok := f.Path(); ok {
		return path, nil
	}
	spool, err := os.CreateTemp("", spoolPrefix)
	if err != nil {
		return "", err
	}
	f.spoolPath = spool.Name()
	_, err = f.copyTo(spool)
	return f.spoolPath, err
}

const spoolPrefix = "skipstone-input-"

// atRest returns the file in a form that can be read at any offset.
func (f *File) atRest() (file *os.File, sizeBytes int64, err error) {
	if _, ok := f.Path(); ok {
		return f.file, f.SizeBytes, nil
	}
	spool, err := vfs.CreateTemp(spoolPrefix)
	if err != nil {
		return nil, 0, err
	}
	sizeBytes, err = f.copyTo(spool)
	return spool, sizeBytes, err
}

func (f *File) copyTo(spool *os.File) (sizeBytes int64, err error) {
	f.spool = spool
	return io.Copy(spool, f)
}

// NewReader starts to read the file's records.
func (f *File) NewReader(opts Options) (*Reader, error) {
	if opts.FormatFor(f.Name) != Parquet {
		return NewReader(f.Name, f, opts)
	}
	file, sizeBytes, err := f.atRest()
	if err != nil {
		return nil, err
	}
	f.SizeBytes = sizeBytes
	f.doneBytes = 0
	return NewReaderAt(f.ctx, f.Name, io.NewSectionReader(followed{f, file}, 0, sizeBytes), opts)
}

// followed counts reads at any offset as progress.
type followed struct {
	*File
	stored io.ReaderAt
}

func (f followed) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.stored.ReadAt(p, offset)
	f.count(n)
	return n, err
}

func (f *File) count(readBytes int) {
	f.doneBytes += int64(readBytes)
	if f.OnRead != nil {
		f.OnRead(f.doneBytes)
	}
}

// IsTerminal reports whether somebody is typing the file.
func (f *File) IsTerminal() bool { return !f.regular && term.IsTerminal(int(f.file.Fd())) }

// Read reads from the file or the stream, and reports progress to OnRead.
func (f *File) Read(p []byte) (n int, err error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	if f.regular {
		n, err = f.file.Read(p)
	} else {
		n, err = f.readStream(p)
	}
	f.count(n)
	return n, err
}

const (
	// A producer that has written nothing for this long is slow.
	slowProducer = 5 * time.Millisecond
	// Ctrl-C ends a whole pipeline, and the end of the pipe can arrive before
	// the signal does. Waiting this long keeps it from passing for all the input.
	signalLag = 25 * time.Millisecond
)

// readStream reads in a goroutine of its own, since a read of a pipe cannot be cancelled.
func (f *File) readStream(p []byte) (int, error) {
	if f.chunk == nil {
		f.chunk = make([]byte, 256<<10)
	}
	chunk := f.chunk[:min(len(p), len(f.chunk))]

	var (
		n       int
		readErr error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		n, readErr = f.file.Read(chunk)
	}()
	if err := f.await(done); err != nil {
		return 0, err
	}

	if errors.Is(readErr, io.EOF) {
		select {
		case <-f.ctx.Done():
			return 0, f.ctx.Err()
		case <-time.After(signalLag):
		}
	}
	return copy(p, chunk[:n]), readErr
}

// await waits for a read to be done, and calls OnWait once if that is slow.
func (f *File) await(done <-chan struct{}) error {
	slow := time.After(slowProducer)
	for {
		select {
		case <-done:
			return nil
		case <-f.ctx.Done():
			return f.ctx.Err()
		case <-slow:
			if f.OnWait == nil {
				continue
			}
			if err := f.OnWait(); err != nil {
				return err
			}
		}
	}
}

// Close closes the file, unless it is standard input.
func (f *File) Close() error {
	if f.spool != nil {
		_ = f.spool.Close()
	}
	if f.spoolPath != "" {
		_ = os.Remove(f.spoolPath)
	}
	if f.file == os.Stdin {
		return nil
	}
	return f.file.Close()
}
