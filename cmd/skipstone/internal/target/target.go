// Package target puts one interface over everything that inspect, verify and
// dump can be given. A kind of target is one file here, and one line in kinds.
package target

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

// Target is a store, or a file or folder of some other kind. Each call opens
// what it needs.
type Target interface {
	// Inspect describes the filters, and measures them if e asks for that.
	Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error)
	// Verify checks every byte. It may return both the faults that it found
	// and an error that kept it from finding more.
	Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error)
	// Scan opens the records that opts' Prefix and SuffixBytes select.
	Scan(ctx context.Context, opts lookup.ScanOptions) (*Records, error)
}

// Records are a target's records, in key order. The caller closes them.
type Records struct {
	segment.Source
	io.Closer
	// Stored is how many the target holds, selected or not.
	Stored int64
}

// kinds are tried in order. A recogniser returns nil for what is not its kind.
var kinds = []struct {
	contents  string
	recognise func(context.Context, clues) Target
}{
	{"Badger's files", recogniseBadger},
	{"a store", recogniseStore},
	{"a segment", recogniseSegment},
	{"another engine's files", recogniseTables},
	{"a filter block", recogniseBlock},
}

// Identify returns the target at l. It goes by a file's magic number, and by its
// extension where that is damaged. A directory that holds nothing known is taken
// for a store, whose reader says what is wrong with it.
func Identify(ctx context.Context, l Location) (Target, error) {
	c, err := readClues(l)
	if err != nil {
		return nil, err
	}

	found, _ := c.recognise(ctx)
	_, hasManifest := found.(Store) // which an index has too
	switch {
	case found != nil && !hasManifest:
		return found, nil
	case c.isFile:
		return nil, refuseFile(ctx, c)
	case l.IsIndex(ctx):
		return indexTarget{l}, nil
	case c.isDir && !hasManifest && holdsSegments(l.Path):
		return segmentFolder{l.Place}, nil
	}
	return Store{l}, nil
}

// refuseFile says what a file is that no kind claims, as far as that can be told.
func refuseFile(ctx context.Context, c clues) error {
	name := filepath.Base(c.Path)
	isFilterFile := c.extension == ".route" || c.extension == ".pack" // stores of old formats have packs
	isCheckpoint := bytes.HasPrefix(c.head, []byte(checkpointMagic))
	switch {
	case isFilterFile || isCheckpoint || name == manifestName:
		return fault.Invalid("%s is only a part of a store: give the store's directory", c.Path)
	case sst.Identify(ctx, c.Path).Form == sst.DatabasePart:
		return fault.Invalid("%s is only a part of a database: give the database's directory", c.Path)
	case isText(c.head) && isText(c.tail):
		return fault.Invalid("%s holds text, and is not a segment or a store: load makes a store of it", c.Path)
	}
	return fault.Invalid("%s is in no format that skipstone knows: "+
		"if it is a segment or a table whose end is lost, name it .seg or .sst", c.Path)
}
