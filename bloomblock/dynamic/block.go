package dynamic

import (
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	frameBytes = filter.FrameBytes
	// maxHashes is above what the last layer of a Scalable needs at the lowest rate.
	maxHashes = 64
)

// Inspect describes a saved filter of any kind in this package. For an intact
// block of package bloomblock the error is [ErrInvalid].
func Inspect(block []byte) (Info, error) {
	header, body, err := unseal(block)
	if err != nil {
		return Info{}, err
	}
	switch Kind(header.Kind) {
	case KindBloom:
		return describe(decodeBloom(header, body))
	case KindCounting:
		return describe(decodeCounting(header, body))
	case KindScalable:
		return describe(decodeScalable(header, body))
	default:
		return describe(decodeCuckoo(header, body))
	}
}

func describe[F interface{ Info() Info }](f F, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	return f.Info(), nil
}

// unseal checks a block's frame, and that its kind is one of this package.
func unseal(block []byte) (filter.Header, []byte, error) {
	header, body, err := filter.Unseal(block)
	if err != nil {
		return filter.Header{}, nil, err
	}
	if header.Kind >= filter.Bloom && header.Kind <= filter.Ribbon {
		return filter.Header{}, nil, fault.Invalid("the block is an immutable filter: open it with package bloomblock")
	}
	if kind := Kind(header.Kind); kind < KindBloom || kind > KindCuckoo {
		cause := fmt.Errorf("unknown filter kind %d", kind)
		return filter.Header{}, nil, &fault.Error{Class: ErrNewerVersion, Offset: fault.NoOffset, Cause: cause}
	}
	return header, body, nil
}

// open checks that a block is of the kind wanted, and decodes it.
func open[F any](block []byte, want Kind, decode func(filter.Header, []byte) (*F, error)) (*F, error) {
	header, body, err := unseal(block)
	if err != nil {
		return nil, err
	}
	if got := Kind(header.Kind); got != want {
		return nil, fault.Invalid("the block is a %v filter, not a %v filter", got, want)
	}
	return decode(header, body)
}

// decodeCells reads the table of a Bloom filter with cells of cellBits.
func decodeCells(data []byte, hashes, cellBits uint64) (words, error) {
	if hashes == 0 || hashes > maxHashes {
		return nil, damaged("%d hashes", hashes)
	}
	if len(data)%wordBytes != 0 || uint64(len(data))*8 < minCells*cellBits {
		return nil, damaged("a table of %d bytes", len(data))
	}
	return decodeWords(data), nil
}

func damaged(format string, args ...any) error {
	return fault.Damaged("", fault.NoOffset, "no writer makes a filter with "+format, args...)
}

func headerOf(kind Kind, param int, salt, keys uint64) filter.Header {
	return filter.Header{Kind: filter.Kind(kind), Param: uint8(param), Salt: salt, Keys: keys}
}

// appendBlock appends a sealed block, whose body of bodyBytes comes from appendBody.
func appendBlock(dst []byte, header filter.Header, bodyBytes uint64, appendBody func([]byte) []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, int(frameBytes+bodyBytes))
	dst = filter.AppendHeader(dst, header)
	dst = appendBody(dst)
	return wire.Seal(dst, start)
}
