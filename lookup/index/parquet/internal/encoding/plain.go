package encoding

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

func newPlain(t Type, data []byte) Decoder {
	switch t.Kind {
	case format.Boolean:
		return &plainBooleans{data: data}
	case format.ByteArray:
		return &plainArrays{data: data}
	default:
		return &plainFixed{data: data, widthBytes: t.WidthBytes}
	}
}

// plainFixed is values of one width, end to end.
type plainFixed struct {
	data       []byte
	widthBytes int
}

func (p *plainFixed) Next() ([]byte, error) {
	if len(p.data) < p.widthBytes {
		return nil, errShort
	}
	value := p.data[:p.widthBytes:p.widthBytes]
	p.data = p.data[p.widthBytes:]
	return value, nil
}

// plainArrays is values that each follow their length.
type plainArrays struct{ data []byte }

func (p *plainArrays) Next() ([]byte, error) {
	value, rest, ok := cutSized(p.data)
	if !ok {
		return nil, errShort
	}
	p.data = rest
	return value, nil
}

// plainBooleans is a bit for each value.
type plainBooleans struct {
	data  []byte
	bit   uint64
	value [1]byte
}

func (p *plainBooleans) Next() ([]byte, error) {
	bit, ok := unpack(p.data, p.bit, 1)
	if !ok {
		return nil, errShort
	}
	p.bit++
	p.value[0] = byte(bit)
	return p.value[:], nil
}

// streams is BYTE_STREAM_SPLIT: the first bytes of all the values, then all their second bytes, and so on.
type streams struct {
	data      []byte
	at, count int
	value     []byte
}

func newStreams(t Type, data []byte) (Decoder, error) {
	if len(data) == 0 || len(data)%t.WidthBytes != 0 {
		return nil, fmt.Errorf("%d bytes cannot be split into %d streams", len(data), t.WidthBytes)
	}
	return &streams{data: data, count: len(data) / t.WidthBytes, value: make([]byte, t.WidthBytes)}, nil
}

func (s *streams) Next() ([]byte, error) {
	if s.at == s.count {
		return nil, errShort
	}
	for i := range s.value {
		s.value[i] = s.data[i*s.count+s.at]
	}
	s.at++
	return s.value, nil
}
