package gzipseek

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// A writer that crashed and began again leaves a torn member with a new one after it. The
// inflater takes the new one for more of the old, and soon fails. But if the file ends
// first, that looks like a member that is still being written, and the new lines would be
// hidden. So the end of an unfinished member is searched for the start of another.
const (
	// magic is the start of every member: two fixed bytes, and the number of Deflate.
	magic = "\x1f\x8b\x08"
	// tailBytes is several times the longest block that is stored as it is, and far more
	// than an inflater takes of foreign bytes before it fails.
	tailBytes = 256 << 10
	// maxTrials and trialBytes bound the search.
	maxTrials  = 64
	trialBytes = 1 << 20
)

// source reads the stored bytes, and remembers the last of them.
type source struct {
	reader io.Reader
	offset int64
	tail   []byte
	err    error // a failure to read, which is never taken for the end of the file
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p)
	s.offset += int64(n)
	if len(s.tail) >= 2*tailBytes {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-tailBytes:]...)
	}
	s.tail = append(s.tail, p[:n]...)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// tailFrom returns what is remembered from an offset on.
func (s *source) tailFrom(offset int64) []byte {
	return s.tail[len(s.tail)-int(min(s.offset-offset, int64(len(s.tail)))):]
}

// holdsMember reports whether a member that has text starts somewhere in stored.
func holdsMember(stored []byte) bool {
	for range maxTrials {
		at := bytes.Index(stored, []byte(magic))
		if at < 0 {
			return false
		}
		if startsMember(stored[at:]) {
			return true
		}
		stored = stored[at+1:]
	}
	return true // chance does not write the magic number that often
}

func startsMember(stored []byte) bool {
	member, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return false
	}
	member.Multistream(false)
	n, err := io.CopyN(io.Discard, member, trialBytes)
	return n > 0 && (err == nil || isEnd(err))
}
