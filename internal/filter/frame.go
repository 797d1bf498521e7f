package filter

import (
	"encoding/binary"
	"fmt"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Every block is a header, a body, and a checksum of both.
const (
	HeaderBytes   = 24
	ChecksumBytes = wire.ChecksumBytes
	FrameBytes    = HeaderBytes + ChecksumBytes
)

// The header is:
//
//	offset  bytes  field
//	     0      4  magic
//	     4      1  version
//	     5      1  kind
//	     6      1  the kind's parameter
//	     7      1  reserved, zero
//	     8      8  salt
//	    16      8  number of keys
const (
	magic   = "SKFB"
	version = 1

	versionOffset  = 4
	kindOffset     = 5
	paramOffset    = 6
	reservedOffset = 7
	saltOffset     = 8
	keysOffset     = 16
)

var le = binary.LittleEndian

// Header is what the frame says of a body.
type Header struct {
	Kind  Kind
	Param uint8 // bits probed for a key; for a ribbon, its columns
	Salt  uint64
	Keys  uint64 // the count that the filter was sized for
}

// AppendHeader starts a block. The caller appends the body, and ends the block
// with wire.Seal.
func AppendHeader(dst []byte, h Header) []byte {
	dst = append(dst, magic...)
	dst = append(dst, version, byte(h.Kind), h.Param, 0)
	dst = le.AppendUint64(dst, h.Salt)
	return le.AppendUint64(dst, h.Keys)
}

// Unseal checks a block's frame, and returns its header and its body, which
// aliases block. The checksum is checked before the version, so that a flipped
// bit is never taken for a newer format.
func Unseal(block []byte) (Header, []byte, error) {
	if len(block) < FrameBytes {
		return Header{}, nil, fault.Damaged("", 0, "a filter block of %d bytes is too short", len(block))
	}
	if string(block[:len(magic)]) != magic {
		return Header{}, nil, fault.Damaged("", 0, "not a filter block")
	}
	block, intact := wire.Unseal(block)
	if !intact {
		return Header{}, nil, fault.Damaged("", 0, "filter block fails its checksum")
	}
	if v := block[versionOffset]; v > version {
		return Header{}, nil, fault.Newer("", versionOffset, "filter", uint64(v), version)
	}
	if block[versionOffset] == 0 || block[kindOffset] == 0 || block[reservedOffset] != 0 {
		return Header{}, nil, fault.Damaged("", versionOffset, "filter block has an impossible header")
	}
	return Header{
		Kind:  Kind(block[kindOffset]),
		Param: block[paramOffset],
		Salt:  le.Uint64(block[saltOffset:]),
		Keys:  le.Uint64(block[keysOffset:]),
	}, block[HeaderBytes:], nil
}

func unknownKind(kind Kind) error {
	cause := fmt.Errorf("filter kind %d is not bloom, blocked or ribbon", kind)
	return &fault.Error{Class: fault.ErrNewerVersion, Offset: kindOffset, Cause: cause}
}
