// Package spool holds what a search has found until its turn comes, in bounded
// memory. A [Relay] puts the records of parallel work in order, a [Sorter] orders
// records by a number, and a [Tape] keeps bytes, beyond some size in a temporary file.
package spool

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/skipstone/skipstone/internal/vfs"
)

// Tape is a sequence of bytes that is only appended to. It is for one goroutine.
type Tape struct {
	bufferBytes int

	file      *os.File // has the first bytes; nil until the buffer has been full
	fileBytes int64
	buffer    []byte // has the rest
}

// NewTape returns an empty Tape that keeps about so many bytes in memory.
func NewTape(bufferBytes int) *Tape { return &Tape{bufferBytes: bufferBytes} }

// Size returns how many bytes have been appended.
func (t *Tape) Size() int64 { return t.fileBytes + int64(len(t.buffer)) }

// Append adds bytes at the end. After an error the Tape must not be read.
func (t *Tape) Append(p []byte) error {
	t.buffer = append(t.buffer, p...)
	if len(t.buffer) <= t.bufferBytes {
		return nil
	}
	if err := t.flush(); err != nil {
		return fmt.Errorf("keeping the rows that were found: %w", err)
	}
	return nil
}

func (t *Tape) flush() error {
	if t.file == nil {
		file, err := vfs.CreateTemp("skipstone-rows-")
		if err != nil {
			return err
		}
		t.file = file
	}
	if _, err := t.file.WriteAt(t.buffer, t.fileBytes); err != nil {
		return err
	}
	t.fileBytes += int64(len(t.buffer))
	t.buffer = t.buffer[:0]
	return nil
}

// Section reads the bytes between two earlier sizes, until the next Append.
func (t *Tape) Section(start, end int64) io.Reader {
	var parts []io.Reader
	if start < t.fileBytes {
		parts = append(parts, io.NewSectionReader(t.file, start, min(end, t.fileBytes)-start))
	}
	if end > t.fileBytes {
		parts = append(parts, bytes.NewReader(t.buffer[max(start-t.fileBytes, 0):end-t.fileBytes]))
	}
	return io.MultiReader(parts...)
}

// Close frees the temporary file, if there is one.
func (t *Tape) Close() {
	if t.file != nil {
		_ = t.file.Close()
	}
}
