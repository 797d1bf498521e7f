package input

import (
	"bufio"
	"errors"
	"io"
)

// source counts the bytes of the file itself and keeps its first error, which
// a Peek would swallow and a decompressor would disguise.
type source struct {
	r         io.Reader
	readBytes int64
	err       error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.readBytes += int64(n)
	s.err = err
	return n, err
}

func (s *source) failed() bool { return s.err != nil && !errors.Is(s.err, io.EOF) }

// plainText is a file after decompression and decoding.
type plainText struct {
	r       io.Reader // of UTF-8, perhaps still with its byte-order mark
	charset charset
	// verbatim says that an offset in the text is the same offset in the file.
	verbatim bool
}

// maxCompressions is how often a file may have been compressed. Twice is a common slip of a rotation or an upload.
const maxCompressions = 3

// openText decompresses a file if need be, and decodes it by its byte-order mark or
// else by the named encoding. Nothing is guessed: text in another encoding is an error.
func openText(file *source, encodingName string, unfinished onUnfinished) (plainText, error) {
	chosen, err := charsetNamed(encodingName)
	if err != nil {
		return plainText{}, err
	}

	r := bufio.NewReader(file)
	kind := recognise(r)
	compressed := kind.decompress != nil
	for layers := 0; kind.decompress != nil; layers++ {
		if layers == maxCompressions {
			return plainText{}, problem(0, "the file is compressed more than the limit of %d times over; decompress it first", maxCompressions)
		}
		r = bufio.NewReader(newExpander(r, file, kind, unfinished))
		kind = recognise(r)
	}

	switch {
	case chosen.binary: // any bytes are keys
	case kind.advice != "":
		return plainText{}, notText("this is %s; %s", kind.name, kind.advice)
	case kind.charset != nil:
		chosen = *kind.charset
	}

	switch {
	case chosen.encoding == nil:
		return plainText{r: r, charset: chosen, verbatim: !compressed}, nil
	case chosen.isWide():
		return plainText{r: chosen.encoding.NewDecoder().Reader(&wideText{r: r, name: chosen.name}), charset: chosen}, nil
	default:
		return plainText{r: chosen.encoding.NewDecoder().Reader(r), charset: chosen}, nil
	}
}
