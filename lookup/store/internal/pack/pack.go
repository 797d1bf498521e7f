// Package pack keeps copies of many segments' filters in few files, so that a
// store opens in few requests and a "no" opens no segment. Packs are derived:
// a filter that its pack cannot give is taken from its segment.
package pack

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// A pack is a header and then filter envelopes, back to back. Its index is in
// the manifest, so that any of its filters is one ranged read away.
const (
	magic   = "SKPF"
	version = 1
)

// Encoder writes one pack.
type Encoder struct {
	file manifest.FilterFile
	out  *bufio.Writer // keeps its first error for Finish
	hash *xxhash.Digest
}

// NewEncoder starts the pack that will be stored as file.
func NewEncoder(w io.Writer, file manifest.File) *Encoder {
	e := &Encoder{file: manifest.FilterFile{File: file}, hash: xxhash.New()}
	e.out = bufio.NewWriterSize(io.MultiWriter(w, e.hash), 32<<10)
	e.write(binary.LittleEndian.AppendUint32([]byte(magic), version))
	return e
}

func (e *Encoder) write(b []byte) {
	_, _ = e.out.Write(b)
	e.file.SizeBytes += int64(len(b))
}

// Add appends a filter envelope.
func (e *Encoder) Add(envelope []byte) manifest.FilterRef {
	ref := manifest.FilterRef{File: e.file.File, Offset: e.file.SizeBytes, SizeBytes: int64(len(envelope)), Digest: table.Digest(envelope)}
	e.write(envelope)
	return ref
}

// Finish writes what is left, and describes the pack.
func (e *Encoder) Finish() (manifest.FilterFile, error) {
	err := e.out.Flush()
	e.file.Checksum = e.hash.Sum64()
	return e.file, err
}

func checkHeader(name string, header []byte) error {
	if string(header[:len(magic)]) != magic {
		return fault.Damaged(name, 0, "not a filter pack")
	}
	return fault.At(name, int64(len(magic)), wire.CheckVersion("pack", uint64(binary.LittleEndian.Uint32(header[len(magic):])), version))
}

// Check checks every byte of a pack, those of retired filters too.
func Check(ctx context.Context, s *stored.Files, pack manifest.FilterFile) error {
	name := pack.File.Name()
	f, hash := s.File(name), xxhash.New()
	header := make([]byte, manifest.PackHeaderBytes)
	buf := make([]byte, min(pack.SizeBytes, 4<<20))
	for offset := int64(0); offset < pack.SizeBytes; offset += int64(len(buf)) {
		part := buf[:min(int64(len(buf)), pack.SizeBytes-offset)]
		if err := wire.ReadAt(ctx, f, name, part, offset); err != nil {
			return err
		}
		if offset == 0 {
			copy(header, part)
		}
		_, _ = hash.Write(part)
	}
	if hash.Sum64() != pack.Checksum {
		return fault.Damaged(name, fault.NoOffset, "checksum mismatch")
	}
	switch err := f.ReadAt(ctx, buf[:1], pack.SizeBytes); {
	case err == nil:
		return fault.Damaged(name, pack.SizeBytes, "the file is longer than the manifest says")
	case !wire.EndsEarly(err):
		return fault.IO(name, pack.SizeBytes, err)
	}
	return checkHeader(name, header)
}
