// Package spool holds the rows that a search finds, file by file, until they can
// be given out key by key: in memory at first, and then in a temporary file.
package spool

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
)

// Spool is one sequence of bytes, whose start is in memory and whose rest is in a
// file. Writers add to it concurrently. When all have finished, one goroutine reads.
type Spool struct {
	maxMemoryBytes int64

	mu        sync.Mutex
	memory    []byte   // it no longer grows once there is a file
	file      *os.File // nil until memory is full
	fileBytes int64
	err       error

	readBuffer []byte
}

// Run is consecutive rows of one key from one Writer. Each is stored after its length.
type Run struct {
	// Key is the number that the rows were added under.
	Key int

	offset    int64
	sizeBytes int
}

// New returns an empty Spool that keeps at most so many bytes in memory.
func New(maxMemoryBytes int64) *Spool { return &Spool{maxMemoryBytes: maxMemoryBytes} }

func (s *Spool) append(key int, rows []byte) Run {
	s.mu.Lock()
	defer s.mu.Unlock()

	run := Run{Key: key, offset: int64(len(s.memory)) + s.fileBytes, sizeBytes: len(rows)}
	if s.file == nil && int64(len(s.memory)+len(rows)) <= s.maxMemoryBytes {
		s.memory = append(s.memory, rows...)
	} else if s.err == nil {
		s.err = s.appendToFile(rows)
	}
	return run
}

func (s *Spool) appendToFile(rows []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "skipstone-rows-*")
		if err != nil {
			return err
		}
		s.file = file
	}
	s.fileBytes += int64(len(rows))
	_, err := s.file.Write(rows)
	return err
}

// Err returns the first failure to keep rows. After one, no Run may be read.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return fmt.Errorf("keeping the rows that were found: %w", s.err)
	}
	return nil
}

// Each visits the rows of a run. A row is valid during its call.
func (s *Spool) Each(run Run, visit func(row []byte) error) error {
	rows, err := s.read(run)
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		rowBytes, lengthBytes := binary.Uvarint(rows)
		rows = rows[lengthBytes:]
		if err := visit(rows[:rowBytes]); err != nil {
			return err
		}
		rows = rows[rowBytes:]
	}
	return nil
}

func (s *Spool) read(run Run) ([]byte, error) {
	memoryBytes := int64(len(s.memory))
	if run.offset < memoryBytes {
		return s.memory[run.offset:][:run.sizeBytes], nil
	}
	s.readBuffer = slices.Grow(s.readBuffer[:0], run.sizeBytes)[:run.sizeBytes]
	_, err := s.file.ReadAt(s.readBuffer, run.offset-memoryBytes)
	return s.readBuffer, err
}

// Close removes the temporary file, if there is one.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// writerBytes is how much a Writer gathers before it adds to its Spool.
const writerBytes = 1 << 20

// Writer gathers one file's rows by key, so that runs are few. It is for one goroutine.
type Writer struct {
	spool     *Spool
	byKey     map[int][]byte
	heldBytes int
	runs      []Run
}

// NewWriter returns a Writer that adds to the Spool.
func (s *Spool) NewWriter() *Writer { return &Writer{spool: s, byKey: map[int][]byte{}} }

// Add copies a row, which may be empty, under the number of its key.
func (w *Writer) Add(key int, row []byte) {
	rows := binary.AppendUvarint(w.byKey[key], uint64(len(row)))
	w.byKey[key] = append(rows, row...)

	w.heldBytes += len(row)
	if w.heldBytes >= writerBytes {
		w.flush()
	}
}

func (w *Writer) flush() {
	for key, rows := range w.byKey {
		w.runs = append(w.runs, w.spool.append(key, rows))
	}
	clear(w.byKey)
	w.heldBytes = 0
}

// Finish returns all the Writer's runs. Those of one key are in the order of its rows.
func (w *Writer) Finish() []Run {
	w.flush()
	return w.runs
}
