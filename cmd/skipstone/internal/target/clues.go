package target

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst"
)

// clues are what a kind recognises its targets by. A bucket, or a path that
// does not exist, is neither a file nor a directory.
type clues struct {
	Location
	isFile, isDir bool
	extension     string
	head, tail    []byte // a file's first and last 8 bytes
}

func readClues(l Location) (clues, error) {
	c := clues{Location: l, extension: filepath.Ext(l.Path)}
	info, err := os.Stat(l.Path)
	switch {
	case err != nil && !strings.Contains(l.Path, "://") && (c.extension == ".seg" || sst.IsTableName(l.Path)):
		return c, err
	case err != nil:
		return c, nil
	case info.IsDir():
		c.isDir = true
		return c, nil
	case !info.Mode().IsRegular():
		return c, fault.Invalid("%s is neither a directory nor a regular file", l.Path)
	}
	c.isFile = true
	c.head, c.tail, err = readEnds(l.Path, info.Size())
	return c, err
}

// recognise returns the target of the first kind that claims it, or nil, and what that kind calls it.
func (c clues) recognise(ctx context.Context) (t Target, contents string) {
	for _, kind := range kinds {
		if t := kind.recognise(ctx, c); t != nil {
			return t, kind.contents
		}
	}
	return nil, ""
}

// isText tells a file that was named by mistake from a damaged segment, whose
// lengths and offsets make control characters.
func isText(b []byte) bool {
	return len(b) > 0 && !slices.ContainsFunc(b, func(c byte) bool { return c < ' ' && !unicode.IsSpace(rune(c)) })
}

func readEnds(path string, sizeBytes int64) (head, tail []byte, err error) {
	const magicBytes = 8
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = f.Close() }()

	n := min(sizeBytes, magicBytes)
	head = make([]byte, n)
	if _, err := f.ReadAt(head, 0); err != nil {
		return nil, nil, err
	}
	tail = make([]byte, n)
	if _, err := f.ReadAt(tail, sizeBytes-n); err != nil {
		return nil, nil, err
	}
	return head, tail, nil
}
