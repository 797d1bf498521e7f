package store

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// A pack is a header and then filter envelopes, back to back. Its index is in
// the manifest, so that any of its filters is one ranged read away.
const (
	packMagic       = "SKPF"
	packVersion     = 1
	packHeaderBytes = 8
)

type packWriter struct {
	entry packEntry
	out   *bufio.Writer // keeps its first error for finish
	hash  *xxhash.Digest
}

func newPackWriter(w io.Writer, file fileID) *packWriter {
	p := &packWriter{entry: packEntry{file: file}, hash: xxhash.New()}
	p.out = bufio.NewWriterSize(io.MultiWriter(w, p.hash), 32<<10)
	p.write(binary.LittleEndian.AppendUint32([]byte(packMagic), packVersion))
	return p
}

func (p *packWriter) write(b []byte) {
	_, _ = p.out.Write(b)
	p.entry.sizeBytes += int64(len(b))
}

func (p *packWriter) add(envelope []byte) filterRef {
	ref := filterRef{p.entry.file, p.entry.sizeBytes, int64(len(envelope)), digest(envelope)}
	p.write(envelope)
	return ref
}

func (p *packWriter) finish() (packEntry, error) {
	err := p.out.Flush()
	p.entry.checksum = p.hash.Sum64()
	return p.entry, err
}

func checkPackHeader(name string, header []byte) error {
	if string(header[:len(packMagic)]) != packMagic {
		return fault.Damaged(name, 0, "not a filter pack")
	}
	return checkVersion(name, "pack", header, packVersion)
}

// checkPack checks every byte of a pack, those of retired filters too.
func checkPack(ctx context.Context, storage Storage, pack packEntry) error {
	name := pack.file.packName()
	f, err := storage.Open(ctx, name)
	if err != nil {
		return liveFileError(name, fault.NoOffset, err)
	}
	defer func() { _ = f.Close() }()

	hash := xxhash.New()
	header := make([]byte, packHeaderBytes)
	buf := make([]byte, min(pack.sizeBytes+1, 4<<20))
	for offset := int64(0); offset < pack.sizeBytes; offset += int64(len(buf)) {
		part := buf[:min(int64(len(buf)), pack.sizeBytes-offset)]
		if err := f.ReadAt(ctx, part, offset); err != nil {
			return liveFileError(name, offset, err)
		}
		if offset == 0 {
			copy(header, part)
		}
		_, _ = hash.Write(part)
	}
	if hash.Sum64() != pack.checksum {
		return fault.Damaged(name, fault.NoOffset, "checksum mismatch")
	}
	switch err := f.ReadAt(ctx, buf[:1], pack.sizeBytes); {
	case err == nil:
		return fault.Damaged(name, pack.sizeBytes, "the file is longer than the manifest says")
	case !endsEarly(err):
		return liveFileError(name, pack.sizeBytes, err)
	}
	return checkPackHeader(name, header)
}

// liveFileError classes a failed read of a file that the manifest lists.
func liveFileError(name string, offset int64, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.Damaged(name, fault.NoOffset, "the manifest lists it, but the %w", fs.ErrNotExist)
	case endsEarly(err):
		return fault.Damaged(name, offset, "the file is shorter than the manifest says")
	}
	return fault.IO(name, offset, err)
}

// endsEarly tells a short file from a reply that was cut short.
func endsEarly(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, ErrIO) }

// transientFile opens its file for each read, so that any number of them hold
// no descriptor. It suits large reads.
type transientFile struct {
	storage Storage
	name    string
}

var _ segment.File = transientFile{}

func (t transientFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f, err := t.storage.Open(ctx, t.name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return f.ReadAt(ctx, p, offset)
}

func (transientFile) Close() error { return nil }
