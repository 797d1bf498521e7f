package encoding

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/format"
)

// ALPBytes returns the memory that ExpandALP needs for a page, by the count in its header.
func ALPBytes(t Type, data []byte) int64 {
	const countOffset = 3
	if len(data) < countOffset+4 {
		return 0
	}
	count := int64(binary.LittleEndian.Uint32(data[countOffset:]))
	return 2 * count * int64(t.WidthBytes) // as floats, and again as bytes
}

// ExpandALP turns a page of floats in the ALP encoding into PLAIN. It is the one
// encoding that is decoded whole.
func ExpandALP(t Type, data []byte) ([]byte, error) {
	switch t.Kind {
	case format.Float:
		return asPlain(new(alp.Encoding).DecodeFloat(nil, data))
	case format.Double:
		return asPlain(new(alp.Encoding).DecodeDouble(nil, data))
	default:
		return nil, fmt.Errorf("a column of %s has a page of floats", t.Kind)
	}
}

func asPlain[F float32 | float64](values []F, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, values)
}
