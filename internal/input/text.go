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

// openText decompresses a file if need be, and decodes it by its byte-order mark or
// else by the named encoding. Nothing is guessed: text in another encoding is an error.
func openText(file *source, encodingName string) (plainText, error) {
	chosen, err := charsetNamed(encodingName)
	if err != nil {
		return plainText{}, err
	}

	r := bufio.NewReader(file)
	kind := recognise(r)
	compressed := kind.decompress != nil
	if compressed {
		expanded, err := newExpander(r, file, kind)
		if err != nil {
			return plainText{}, err
		}
		r = bufio.NewReader(expanded)
		kind = recognise(r)
	}

	switch {
	case chosen.binary: // any bytes are keys
	case kind.advice != "":
		return plainText{}, problem(0, "this is %s; %s", kind.name, kind.advice)
	case kind.charset != nil:
		chosen = *kind.charset
	}

	if chosen.encoding != nil {
		return plainText{r: chosen.encoding.NewDecoder().Reader(r), charset: chosen}, nil
	}
	return plainText{r: r, charset: chosen, verbatim: !compressed}, nil
}
