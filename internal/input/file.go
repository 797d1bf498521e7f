package input

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/skipstone/skipstone/internal/fault"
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
	chunk     []byte   // what a stream is read into: an abandoned read may still write to it
}

// Open opens a FILE argument. A file that is not there is bad input.
func Open(ctx context.Context, path string) (*File, error) {
	f := &File{Name: "standard input", ctx: ctx, file: os.Stdin}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fault.Invalid("%w", err)
		}
		f.Name, f.file = path, file
	}
	if info, err := f.file.Stat(); err == nil {
		if info.IsDir() {
			_ = f.Close()
			return nil, fault.Invalid("%s is a directory, not a file", f.Name)
		}
		if f.regular = info.Mode().IsRegular(); f.regular {
			f.SizeBytes = info.Size()
		}
	}
	return f, nil
}

// Path returns where the file can be opened again, unless it is a stream.
func (f *File) Path() (path string, ok bool) { return f.Name, f.regular && f.file != os.Stdin }

// AtRest returns the file in a form that can be read at any offset. A stream
// is first copied to a temporary file, which Close removes.
func (f *File) AtRest() (file *os.File, sizeBytes int64, err error) {
	if _, ok := f.Path(); ok {
		return f.file, f.SizeBytes, nil
	}
	if f.spool, err = os.CreateTemp("", "skipstone-input-*"); err != nil {
		return nil, 0, err
	}
	sizeBytes, err = io.Copy(f.spool, f)
	return f.spool, sizeBytes, err
}

// NewReader starts to read the file's records.
func (f *File) NewReader(opts Options) (*Reader, error) {
	if opts.FormatFor(f.Name) != Parquet {
		return NewReader(f.Name, f, opts)
	}
	file, sizeBytes, err := f.AtRest()
	if err != nil {
		return nil, err
	}
	f.SizeBytes, f.doneBytes = sizeBytes, 0
	return NewReaderAt(f.ctx, f.Name, io.NewSectionReader(followed{f, file}, 0, sizeBytes), opts)
}

// followed counts reads at any offset as progress.
type followed struct {
	*File
	atRest io.ReaderAt
}

func (f followed) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.atRest.ReadAt(p, offset)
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

func (f *File) readStream(p []byte) (int, error) {
	if f.chunk == nil {
		f.chunk = make([]byte, 256<<10)
	}
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	chunk := f.chunk[:min(len(p), len(f.chunk))]
	go func() {
		defer close(done)
		n, err = f.file.Read(chunk)
	}()
	for slow := time.After(slowProducer); ; {
		select {
		case <-f.ctx.Done():
			return 0, f.ctx.Err()
		case <-slow:
			if f.OnWait != nil {
				if err := f.OnWait(); err != nil {
					return 0, err
				}
			}
		case <-done:
			if err == io.EOF {
				select {
				case <-f.ctx.Done():
					return 0, f.ctx.Err()
				case <-time.After(signalLag):
				}
			}
			return copy(p, chunk[:n]), err
		}
	}
}

// Close closes the file, unless it is standard input.
func (f *File) Close() error {
	if f.spool != nil {
		_ = f.spool.Close()
		_ = os.Remove(f.spool.Name())
	}
	if f.file == os.Stdin {
		return nil
	}
	return f.file.Close()
}
