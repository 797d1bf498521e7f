package report

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst"
)

// Target is what an argument of inspect or verify names.
type Target int

// The targets.
const (
	StoreTarget Target = iota
	SegmentTarget
	BlockTarget
	TablesTarget // one Pebble table, or a folder of them
)

// Identify goes by a file's magic number, and by its extension where that is
// damaged. What it cannot place is a store or a segment, whose readers say
// what is wrong with it.
func Identify(ctx context.Context, location string) (Target, error) {
	info, err := os.Stat(location)
	switch {
	case err != nil && isFileName(location):
		return 0, err
	case err != nil:
		return StoreTarget, nil
	case info.IsDir():
		return identifyDir(ctx, location), nil
	case !info.Mode().IsRegular():
		return 0, fault.Invalid("%s is neither a directory nor a regular file", location)
	}
	head, tail, err := readEnds(location, info.Size())
	extension := filepath.Ext(location)
	switch {
	case err != nil:
		return 0, err
	case string(tail) == "SKIPSEG\n", extension == ".seg":
		return SegmentTarget, nil
	case extension == ".sst", extension == ".ldb", isTable(ctx, location):
		return TablesTarget, nil
	case bytes.HasPrefix(head, []byte("SKFB")):
		return BlockTarget, nil
	case extension == ".pack", filepath.Base(location) == "MANIFEST":
		return 0, fault.Invalid("%s is only a part of a store: give the store's directory", location)
	case isText(head) && isText(tail):
		return 0, fault.Invalid("%s holds text, and is not a segment or a store: load makes a store of it", location)
	}
	return SegmentTarget, nil
}

// isText tells a file that was named by mistake from a damaged segment, whose
// lengths and offsets make control characters.
func isText(b []byte) bool {
	return len(b) > 0 && !slices.ContainsFunc(b, func(c byte) bool { return c < ' ' && !unicode.IsSpace(rune(c)) })
}

func isFileName(location string) bool {
	return !strings.Contains(location, "://") && (filepath.Ext(location) == ".seg" || filepath.Ext(location) == ".sst")
}

func identifyDir(ctx context.Context, dir string) Target {
	if _, err := os.Stat(filepath.Join(dir, "MANIFEST")); err == nil {
		return StoreTarget
	}
	if _, err := sst.ReadDir(ctx, dir); err == nil {
		return TablesTarget
	}
	return StoreTarget
}

func isTable(ctx context.Context, path string) bool {
	t, err := sst.Open(ctx, path)
	if err == nil {
		_ = t.Close()
	}
	return err == nil || errors.Is(err, errors.ErrUnsupported)
}

func readEnds(path string, sizeBytes int64) (head, tail []byte, err error) {
	const magicBytes = 8
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = f.Close() }()
	n := min(sizeBytes, magicBytes)
	head, tail = make([]byte, n), make([]byte, n)
	if _, err = f.ReadAt(head, 0); err == nil {
		_, err = f.ReadAt(tail, sizeBytes-n)
	}
	return head, tail, err
}
