// Package gzipseek reads gzip files, from their start or from a checkpoint in the middle.
//
// Deflate refers back to at most 32 KiB of its output. So at the edge of one of its
// blocks, the position and that window are all that is needed to go on. A [Reader]
// notes such places as it passes them, and [Resume] starts at one.
//
// It reads files as logs really are: members joined by cat, zeros between or after
// them, and a last one that is still being written.
package gzipseek

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

var (
	// ErrUnfinished ends a file that stops within a member, as one does that is still being written.
	ErrUnfinished = errors.New("the gzip stream is cut short")
	// ErrDamaged ends a file at bytes that cannot be right.
	ErrDamaged = errors.New("the gzip stream is damaged")
)

const bufferBytes = 32 << 10

// Reader gives the text of a gzip file. An error comes after all the text before it, and
// is io.EOF, [ErrUnfinished], [ErrDamaged] or that of the underlying reader.
type Reader struct {
	source *source
	stored *bufio.Reader
	header gzip.Reader // parses members' headers, and inflates nothing
	member *member     // nil between two
	inside int64       // a stored offset past the first byte of the last member that was begun
	text   int64       // how much has been given
	recent *recent     // nil unless checkpoints are kept
	err    error
}

// member is the one that is being inflated.
type member struct {
	inflater io.Reader
	sum      memberSum
}

// memberSum is what a member's trailer holds.
type memberSum struct{ crc, size uint32 }

func (s memberSum) plus(text []byte) memberSum {
	return memberSum{crc32.Update(s.crc, crc32.IEEETable, text), s.size + uint32(len(text))}
}

// NewReader reads a file from its start.
func NewReader(stored io.Reader) *Reader { return Resume(stored, Checkpoint{}) }

// Resume reads a file from a checkpoint. stored must start at its StoredOffset.
func Resume(stored io.Reader, from Checkpoint) *Reader {
	r := &Reader{source: &source{reader: stored, offset: from.StoredOffset}, inside: from.StoredOffset, text: from.TextOffset}
	r.stored = bufio.NewReaderSize(r.source, bufferBytes)
	if len(from.window) > 0 {
		r.startInflating(from)
	}
	return r
}

// StoredOffset returns how far into the file the reader is. The text that it has given
// depends on nothing later.
func (r *Reader) StoredOffset() int64 { return r.source.offset - int64(r.stored.Buffered()) }

func (r *Reader) Read(p []byte) (int, error) {
	for r.err == nil && len(p) > 0 {
		if r.member == nil {
			r.err = r.startMember()
			continue
		}
		n, err := r.member.inflater.Read(p)
		r.count(p[:n])
		if errors.Is(err, io.EOF) {
			r.err = r.finishMember()
		} else if err != nil {
			r.err = r.explain(err)
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, r.err
}

// count takes note of text that is about to be given.
func (r *Reader) count(text []byte) {
	if r.recent != nil {
		r.recent.completeSums(r.text, r.member.sum, text)
	}
	r.member.sum = r.member.sum.plus(text)
	r.text += int64(len(text))
}

func (r *Reader) startMember() error {
	if err := r.skipZeros(); err != nil {
		return err
	}
	start := Checkpoint{StoredOffset: r.StoredOffset(), TextOffset: r.text}
	r.inside = start.StoredOffset + 1
	if head, _ := r.stored.Peek(len(magic)); string(head) != magic[:len(head)] {
		return r.damaged("what follows a member is not another")
	}
	if err := r.header.Reset(r.stored); err != nil {
		return r.explain(err)
	}
	if r.recent != nil {
		r.recent.offer(start)
	}
	r.startInflating(Checkpoint{StoredOffset: r.StoredOffset(), TextOffset: r.text})
	return nil
}

// skipZeros passes over padding. At the end of the file it returns io.EOF.
func (r *Reader) skipZeros() error {
	for {
		c, err := r.stored.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 {
			return r.stored.UnreadByte()
		}
	}
}

func (r *Reader) startInflating(from Checkpoint) {
	resume := flate.WithResumeFrom(flate.InflateCheckpoint{
		CompressedOffset:   from.StoredOffset,
		BitOffset:          from.bit,
		UncompressedOffset: from.TextOffset,
		Window:             from.window,
	})
	inflater := flate.NewReaderOpts(r.stored, resume, flate.WithEobCallback(r.passBlock))
	r.member = &member{inflater: inflater, sum: from.sum}
}

func (r *Reader) passBlock(end flate.InflateCheckpoint) {
	if r.recent == nil || end.Final || len(end.Window) == 0 {
		return
	}
	r.recent.offer(Checkpoint{
		StoredOffset: end.CompressedOffset,
		TextOffset:   end.UncompressedOffset,
		bit:          end.BitOffset,
		sum:          r.member.sum,
		window:       end.Window,
	})
}

func (r *Reader) finishMember() error {
	var trailer [8]byte
	if _, err := io.ReadFull(r.stored, trailer[:]); err != nil {
		return r.explain(err)
	}
	if r.member.sum != (memberSum{binary.LittleEndian.Uint32(trailer[:4]), binary.LittleEndian.Uint32(trailer[4:])}) {
		return r.damaged("a member's checksum is wrong")
	}
	r.member = nil
	return nil
}

// explain gives the class of an error within a member.
func (r *Reader) explain(err error) error {
	switch {
	case r.source.err != nil:
		return r.source.err
	case !isEnd(err):
		return r.damaged("a member cannot be decoded")
	case holdsMember(r.source.tailFrom(r.inside)):
		return r.damaged("a member that is cut short has another after it")
	}
	return ErrUnfinished
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func (r *Reader) damaged(problem string) error {
	return fmt.Errorf("%w before byte %d: %s", ErrDamaged, r.StoredOffset()+1, problem)
}
