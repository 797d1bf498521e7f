package meta

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Decode decodes the structure at the start of data, and returns its length.
// Strings in it point into data. If data is cut short, the error is io.EOF or
// io.ErrUnexpectedEOF.
func Decode[T Footer | PageIndex | PageHeader](data []byte, into *T) (sizeBytes int, err error) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data).(protocolReader)
	err = thrift.NewDecoder(&shallow{protocolReader: r}).Decode(into)
	return r.BytesRead(), err
}

// maxDepth is several times the depth of any of Parquet's structures.
const maxDepth = 32

var errShape = errors.New("a structure is nested as none of Parquet's is")

// protocolReader is what Thrift's decoder uses of a reader of bytes.
type protocolReader interface {
	thrift.Reader
	Discard(n int) (int, error)
}

// shallow refuses deep nesting. Thrift's decoder recurses into the fields that it
// passes over, and a stack that overflows ends the process.
type shallow struct {
	protocolReader
	depth int
	open  [maxDepth]int32 // at each depth, how many structures are still to end
}

func (s *shallow) ReadField() (thrift.Field, error) {
	field, err := s.protocolReader.ReadField()
	switch {
	case err != nil:
		return field, err
	case field.Type == thrift.STRUCT:
		return field, s.enter(1)
	case field.Type == thrift.MAP, field.Type == thrift.SET:
		return field, errShape
	case field.Type == thrift.STOP && s.depth > 0:
		s.open[s.depth-1]--
		if s.open[s.depth-1] == 0 {
			s.depth--
		}
	}
	return field, nil
}

func (s *shallow) ReadList() (thrift.List, error) {
	list, err := s.protocolReader.ReadList()
	switch {
	case err != nil, list.Size == 0:
		return list, err
	case list.Type == thrift.STRUCT:
		return list, s.enter(list.Size)
	case list.Type == thrift.LIST, list.Type == thrift.MAP, list.Type == thrift.SET:
		return list, errShape
	}
	return list, nil
}

func (s *shallow) enter(structures int32) error {
	if s.depth == maxDepth {
		return errShape
	}
	s.open[s.depth] = structures
	s.depth++
	return nil
}
