package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/skipstone/skipstone/internal/gzipseek"
)

const (
	// Compressed input may expand at most maxExpansion times, once it is past freeExpansionBytes.
	// A log of one error, repeated, reaches 11,000 under zstd. gzip cannot pass 1,032.
	maxExpansion       = 20_000
	freeExpansionBytes = 256 << 20
	maxWindowBytes     = 128 << 20 // what the zstd command accepts by default, and twice what xz -9 asks for
)

func newGzipReader(r *bufio.Reader) (io.Reader, error) { return gzipseek.NewReader(r), nil }

// skipZeros returns io.EOF if nothing else is left.
func skipZeros(r *bufio.Reader) error {
	for {
		if _, err := r.Peek(1); err != nil {
			return err
		}
		buffered, _ := r.Peek(r.Buffered())
		zeros := countZeros(buffered)
		_, _ = r.Discard(zeros)
		if zeros < len(buffered) {
			return nil
		}
	}
}

func newZstdReader(r *bufio.Reader) (io.Reader, error) {
	// With a concurrency of 1 the decoder has no goroutines, and needs no Close.
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
}

var errWindowTooLarge = errors.New("the window is too large")

func newXzReader(r *bufio.Reader) (io.Reader, error) {
	if xzWindowBytes(r) > maxWindowBytes {
		return nil, errWindowTooLarge
	}
	return xz.NewReader(r)
}

// xzWindowBytes returns the memory that the first block asks for, which the library would
// reserve without a limit. It returns 0 for a header that the library will refuse.
func xzWindowBytes(r *bufio.Reader) int64 {
	const (
		flagsOffset = 13 // past the stream's header, and the size of the block's
		hasSizes    = 0xc0
		lzma2Filter = "\x21\x01"
	)
	head, _ := r.Peek(flagsOffset + 1 + 2*binary.MaxVarintLen64 + len(lzma2Filter) + 1)
	if len(head) <= flagsOffset {
		return 0
	}
	flags, rest := head[flagsOffset], head[flagsOffset+1:]
	for range bits.OnesCount8(flags & hasSizes) {
		_, n := binary.Uvarint(rest)
		rest = rest[max(n, 0):]
	}
	properties, ok := bytes.CutPrefix(rest, []byte(lzma2Filter))
	if !ok || len(properties) == 0 {
		return 0
	}
	windowBytes, _ := lzma.DecodeDictCap(properties[0])
	return windowBytes
}

func newBzip2Reader(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }

// onUnfinished is told the codec of a stream that just stops, and returns the error with which its text ends.
type onUnfinished func(codec string) error

func refuseUnfinished(codec string) error { return problem(0, "the %s stream is cut short", codec) }

// expander is a decompressor under the limit on expansion, which tells a stream that stops from one that is damaged.
type expander struct {
	codec      magic
	file       *source
	unfinished onUnfinished

	tail          recorder
	stored        *bufio.Reader // of tail
	r             io.Reader
	expandedBytes int64
	err           error
}

// newExpander decompresses r, which reads from file.
func newExpander(r io.Reader, file *source, codec magic, unfinished onUnfinished) *expander {
	e := &expander{codec: codec, file: file, unfinished: unfinished, tail: recorder{r: r}}
	if codec.container != Gzip { // which judges its own end
		r = &e.tail
	}
	e.stored = bufio.NewReaderSize(r, 32<<10)
	decompressor, err := codec.decompress(e.stored)
	if err != nil {
		e.err = e.explain(err)
	}
	e.r = decompressor
	return e
}

func (e *expander) Read(p []byte) (int, error) {
	if e.err != nil {
		return 0, e.err
	}

	n, err := e.r.Read(p)
	e.expandedBytes += int64(n)
	if errors.Is(err, io.EOF) && e.lacksXzFooter() {
		err = io.ErrUnexpectedEOF
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		e.err = e.explain(err)
	case e.expandedBytes > max(freeExpansionBytes, maxExpansion*e.file.readBytes):
		e.err = problem(0, "the %s stream expands more than the limit of %d times; if that is right, decompress it first",
			e.codec.name, maxExpansion)
	default:
		e.err = err
	}
	return n, e.err
}

// lacksXzFooter reports xz that stops between two blocks, which the library takes for its end.
func (e *expander) lacksXzFooter() bool {
	if e.codec.container != Xz {
		return false
	}
	unpadded := bytes.TrimRight(e.tail.latest, "\x00")
	return len(unpadded) > 0 && !bytes.HasSuffix(unpadded, []byte("YZ"))
}

// explain returns the error with which the text ends, after the decompressor has failed.
func (e *expander) explain(err error) error {
	if _, ofInnerLayer := errors.AsType[*Error](err); ofInnerLayer {
		return err
	}
	switch {
	case errors.Is(err, gzipseek.ErrDamaged):
		return problem(0, "%v", err)
	case errors.Is(err, gzipseek.ErrUnfinished):
		return e.unfinished(e.codec.name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded): // which is also its error for a block that is too large
		return problem(0, "the zstd stream is damaged, or its window is larger than the limit of %d MiB; decompress the file first",
			maxWindowBytes>>20)
	case errors.Is(err, errWindowTooLarge), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return problem(0, "the %s window is larger than the limit of %d MiB; decompress the file first", e.codec.name, maxWindowBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF) && e.endsWithWholeStream():
		return problem(0, "the %s stream is damaged: it is cut short, and another follows it", e.codec.name)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return e.unfinished(e.codec.name)
	case isNoStream(err) && e.endsInZeros():
		return io.EOF
	default:
		return problem(0, "the %s stream is damaged: %v", e.codec.name, err)
	}
}

// isNoStream reports the error of bytes that follow a whole stream, and start no other.
func isNoStream(err error) bool {
	return errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, bzip2.StructuralError("bad magic value in continuation file"))
}

// endsInZeros reports whether the decompressor has run into padding that lasts to the end.
func (e *expander) endsInZeros() bool {
	consumed := e.tail.latest[:len(e.tail.latest)-e.stored.Buffered()]
	return bytes.HasSuffix(consumed, []byte{0, 0}) && errors.Is(skipZeros(e.stored), io.EOF)
}

// endsWithWholeStream reports whether a stream that seemed to stop was in truth torn, and
// swallowed one that a restarted writer appended.
func (e *expander) endsWithWholeStream() bool {
	const maxTries = 16 // only the start of a stream has its magic, but by chance

	if e.lacksXzFooter() {
		return false
	}
	stored := e.tail.latest
	start := []byte(e.codec.bytes)
	if e.codec.container == Bzip2 {
		start = []byte("BZh")
	}
	before := len(stored)
	for range maxTries {
		before = bytes.LastIndex(stored[:before], start)
		if before < 0 {
			return false
		}
		r, err := e.codec.decompress(bufio.NewReader(bytes.NewReader(stored[before:])))
		if err != nil {
			continue
		}
		expandedBytes, err := io.Copy(io.Discard, io.LimitReader(r, freeExpansionBytes))
		if err == nil && expandedBytes > 0 && expandedBytes < freeExpansionBytes {
			return true
		}
	}
	return false
}

// recorder keeps the latest bytes that were read through it.
type recorder struct {
	r      io.Reader
	latest []byte
}

func (r *recorder) Read(p []byte) (int, error) {
	const keptBytes = 1 << 20 // more than one block of any of the codecs can swallow

	if len(r.latest) >= 2*keptBytes {
		r.latest = append(r.latest[:0], r.latest[len(r.latest)-keptBytes:]...)
	}
	n, err := r.r.Read(p)
	r.latest = append(r.latest, p[:n]...)
	return n, err
}
