package catalog

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
)

const (
	spoolMemoryBytes = 32 << 20
	spoolWriterBytes = 1 << 20
)

// spool holds the rows of a search until they can be printed in the order of
// their keys: in memory at first, and then in a temporary file.
type spool struct {
	limitBytes int64 // of memory

	mu        sync.Mutex
	memory    []byte
	file      *os.File
	fileBytes int64 // they follow memory, which no longer grows
	err       error

	buffer []byte // for each
}

// run is consecutive rows of one key and one file, each after its length.
type run struct {
	key, sizeBytes int
	offset         int64
}

func (s *spool) append(key int, rows []byte) run {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := run{key, len(rows), int64(len(s.memory)) + s.fileBytes}
	if s.file == nil && int64(len(s.memory)+len(rows)) <= s.limitBytes {
		s.memory = append(s.memory, rows...)
		return r
	}
	if s.file == nil && s.err == nil {
		s.file, s.err = os.CreateTemp("", "skipstone-rows-*")
	}
	if s.err == nil {
		_, s.err = s.file.Write(rows)
		s.fileBytes += int64(len(rows))
	}
	return r
}

func (s *spool) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return fmt.Errorf("keeping the rows that were found: %w", s.err)
	}
	return nil
}

// each visits the rows of a run, once all writers have finished.
func (s *spool) each(r run, visit func(row []byte) error) error {
	var rows []byte
	if inFile := r.offset - int64(len(s.memory)); inFile < 0 {
		rows = s.memory[r.offset:][:r.sizeBytes]
	} else {
		s.buffer = slices.Grow(s.buffer[:0], r.sizeBytes)[:r.sizeBytes]
		if _, err := s.file.ReadAt(s.buffer, inFile); err != nil {
			return err
		}
		rows = s.buffer
	}
	for len(rows) > 0 {
		size, n := binary.Uvarint(rows)
		if err := visit(rows[n:][:size]); err != nil {
			return err
		}
		rows = rows[n:][size:]
	}
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// spoolWriter gathers one file's rows by key, so that runs are few.
type spoolWriter struct {
	spool     *spool
	byKey     map[int][]byte
	heldBytes int
	runs      []run
}

func (s *spool) newWriter() *spoolWriter { return &spoolWriter{spool: s, byKey: map[int][]byte{}} }

func (w *spoolWriter) add(key int, row []byte) {
	w.byKey[key] = append(binary.AppendUvarint(w.byKey[key], uint64(len(row))), row...)
	if w.heldBytes += len(row); w.heldBytes >= spoolWriterBytes {
		w.flush()
	}
}

func (w *spoolWriter) flush() {
	for key, rows := range w.byKey {
		w.runs = append(w.runs, w.spool.append(key, rows))
	}
	clear(w.byKey)
	w.heldBytes = 0
}

// finish returns the runs. Those of one key are in the order of its rows.
func (w *spoolWriter) finish() []run {
	w.flush()
	return w.runs
}
