package spool

import (
	"bufio"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// Sorter gives records back in the order of their numbers, and those of one number
// in the order in which they came. It is an external merge sort, for one goroutine.
type Sorter struct {
	memoryBytes int

	stored      []byte   // the held records, each after its length
	held, spare []uint64 // the number of each above its place in stored; spare serves the sort

	tape *Tape
	ends []int64 // of the sorted runs on the tape, where a record is after its number and its length
}

const (
	heldRecordBytes = 16
	placeBits       = 32
	ioBufferBytes   = 64 << 10
	// A merge of very many runs exceeds its memory rather than read less than this at once.
	leastReadBytes = 1 << 10
)

// NewSorter returns an empty Sorter that holds about so many bytes in memory, and at most 2 GiB.
func NewSorter(memoryBytes int) *Sorter {
	return &Sorter{memoryBytes: min(memoryBytes, math.MaxInt32), tape: NewTape(min(memoryBytes, ioBufferBytes))}
}

// Add copies a record. Its number is not negative, and fits 32 bits.
func (s *Sorter) Add(number int, record []byte) error {
	s.held = append(s.held, uint64(number)<<placeBits|uint64(len(s.stored)))
	s.stored = appendRecord(s.stored, record)
	if len(s.stored)+heldRecordBytes*len(s.held) <= s.memoryBytes {
		return nil
	}
	return s.writeRun()
}

// sortHeld is a radix sort, which keeps the order of equal numbers.
func (s *Sorter) sortHeld() {
	const digitBits, digits = 9, 1 << 9
	if len(s.held) == 0 {
		return
	}
	s.spare = slices.Grow(s.spare[:0], len(s.held))[:len(s.held)]
	largest := slices.Max(s.held)
	for shift := placeBits; largest>>shift != 0; shift += digitBits {
		var starts [digits]int
		for _, r := range s.held {
			starts[r>>shift%digits]++
		}
		sum := 0
		for digit, count := range starts {
			starts[digit] = sum
			sum += count
		}
		for _, r := range s.held {
			digit := r >> shift % digits
			s.spare[starts[digit]] = r
			starts[digit]++
		}
		s.held, s.spare = s.spare, s.held
	}
}

func (s *Sorter) eachHeld(visit func(number int, record []byte) error) error {
	s.sortHeld()

	// The records are scattered. Those of a group are found first, so that the waits for memory overlap.
	var records [32][]byte
	for group := range slices.Chunk(s.held, len(records)) {
		for i, r := range group {
			records[i], _ = cutRecord(s.stored[uint32(r):])
		}
		for i, r := range group {
			if err := visit(int(r>>placeBits), records[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sorter) writeRun() error {
	var encoded []byte
	err := s.eachHeld(func(number int, record []byte) error {
		encoded = appendRecord(binary.AppendUvarint(encoded[:0], uint64(number)), record)
		return s.tape.Append(encoded)
	})
	s.ends = append(s.ends, s.tape.Size())
	s.held, s.stored = s.held[:0], s.stored[:0]
	return err
}

// Each visits all the records, once. A record is valid during its call.
func (s *Sorter) Each(visit func(number int, record []byte) error) error {
	if len(s.ends) > 0 {
		return s.merge(visit)
	}
	return s.eachHeld(visit)
}

func (s *Sorter) merge(visit func(number int, record []byte) error) error {
	if err := s.writeRun(); err != nil {
		return err
	}
	s.held, s.spare, s.stored = nil, nil, nil
	open, err := s.openRuns()
	if err != nil {
		return err
	}

	var record []byte
	for len(open) > 0 {
		first := open[0]
		record, err = first.readRecord(record)
		if err != nil {
			return err
		}
		if err := visit(first.number, record); err != nil {
			return err
		}

		number := first.number
		more, err := first.advance()
		switch {
		case err != nil:
			return err
		case !more:
			heap.Pop(&open)
		case first.number != number:
			heap.Fix(&open, 0)
		}
	}
	return nil
}

func (s *Sorter) openRuns() (runs, error) {
	var open runs
	readBytes := min(max(s.memoryBytes/len(s.ends), leastReadBytes), ioBufferBytes)
	var start int64
	for i, end := range s.ends {
		r := &run{age: i, reader: bufio.NewReaderSize(s.tape.Section(start, end), readBytes)}
		start = end
		more, err := r.advance()
		if err != nil {
			return nil, err
		}
		if more {
			open = append(open, r)
		}
	}
	heap.Init(&open)
	return open, nil
}

// Close frees the temporary file, if there is one.
func (s *Sorter) Close() { s.tape.Close() }

// run is a sorted run that is being merged. It stands between a record's number and its length.
type run struct {
	age    int
	reader *bufio.Reader
	number int
}

// advance reads the next number, and reports whether there is one.
func (r *run) advance() (bool, error) {
	number, err := binary.ReadUvarint(r.reader)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	r.number = int(number)
	return err == nil, err
}

func (r *run) readRecord(buffer []byte) ([]byte, error) {
	length, err := binary.ReadUvarint(r.reader)
	if err != nil {
		return nil, err
	}
	record := slices.Grow(buffer[:0], int(length))[:length]
	_, err = io.ReadFull(r.reader, record)
	return record, err
}

// runs is a heap, with the run of the next record first.
type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runs) Less(i, j int) bool {
	if h[i].number != h[j].number {
		return h[i].number < h[j].number
	}
	return h[i].age < h[j].age
}

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func appendRecord(dst, record []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(record))), record...)
}

func cutRecord(stored []byte) (record, rest []byte) {
	length, lengthBytes := binary.Uvarint(stored)
	stored = stored[lengthBytes:]
	return stored[:length], stored[length:]
}
