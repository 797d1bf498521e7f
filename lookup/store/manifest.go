package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

const (
	// recentCommits is how many commit IDs a manifest remembers.
	recentCommits = 256
	firstEpoch    = 1
)

// manifest is one generation of a store. Only the clone that a commit is
// preparing is ever changed.
type manifest struct {
	version Version // the Storage's token for it; not stored

	generation uint64 // the number of commits; zero before the store exists
	epoch      uint64 // only files named with it can be committed
	settings   settings
	commits    []uint64       // IDs; the last made this generation, the one before it the previous
	packs      []packEntry    // each holds the filter of at least one live segment
	segments   []segmentEntry // oldest first
	retired    []retiredFile  // in order of retirement
}

type segmentEntry struct {
	file fileID
	name string // file.segmentName(), which every commit needs for every segment

	// summary.Filter is set only on the way into a commit, and asks it to put
	// that filter in a pack.
	summary segment.Summary
	filter  filterRef
}

// filterRef places a segment's current filter envelope. The digest tells it
// from the segment's earlier filters, wherever it moves.
type filterRef struct {
	pack              fileID
	offset, sizeBytes int64
	digest            uint64
}

type packEntry struct {
	file      fileID
	sizeBytes int64
	checksum  uint64 // of the whole file
	rewrite   bool   // asks the commit to move its filters out; not stored
}

// retiredFile has left the store, but a reader of an older generation may
// still need it.
type retiredFile struct {
	file      fileID
	isPack    bool
	unixMilli int64
}

// readManifest returns ErrUnchanged if known is current, and ErrNoStore if
// there is no manifest.
func readManifest(ctx context.Context, storage Storage, known Version) (*manifest, error) {
	data, version, err := storage.ReadManifest(ctx, known)
	switch {
	case errors.Is(err, ErrUnchanged) && known != "":
		return nil, ErrUnchanged
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", storageName(storage), ErrNoStore)
	case err != nil:
		return nil, fault.IO(manifestName, fault.NoOffset, err)
	}
	m, err := decodeManifest(data)
	if err != nil {
		return nil, err
	}
	m.version = version
	return m, nil
}

// successor returns a copy for the commit with the given ID to edit.
func (m *manifest) successor(commitID uint64) *manifest {
	kept := m.commits[max(0, len(m.commits)-recentCommits+1):]
	return &manifest{
		generation: m.generation + 1,
		epoch:      m.epoch,
		settings:   m.settings,
		commits:    append(slices.Clip(kept), commitID),
		packs:      slices.Clone(m.packs),
		segments:   append(make([]segmentEntry, 0, len(m.segments)+1), m.segments...),
		retired:    append(make([]retiredFile, 0, len(m.retired)+packFanIn), m.retired...),
	}
}

// madeBy returns the ID of the commit that made a generation, if m remembers it.
func (m *manifest) madeBy(generation uint64) (commitID uint64, known bool) {
	if generation > m.generation || m.generation-generation >= uint64(len(m.commits)) {
		return 0, false
	}
	return m.commits[len(m.commits)-1-int(m.generation-generation)], true
}

// mayDescendFrom reports false if m is surely not earlier itself, nor a later
// generation of the same store.
func (m *manifest) mayDescendFrom(earlier *manifest) bool {
	id, exists := earlier.madeBy(earlier.generation)
	maker, known := m.madeBy(earlier.generation)
	sameSalt := m.settings.segment.Filter.Salt == earlier.settings.segment.Filter.Salt
	return !exists || sameSalt && m.generation >= earlier.generation && (!known || maker == id)
}

// replace puts segments in the place of a contiguous run, which must not be empty.
func (m *manifest) replace(run, segments []segmentEntry) error {
	same := func(a, b segmentEntry) bool { return a.summary.ID == b.summary.ID }
	start := m.find(run[0].summary.ID)
	end := start + len(run)
	if start < 0 || end > len(m.segments) || !slices.EqualFunc(m.segments[start:end], run, same) {
		return fmt.Errorf("%w: a segment to be replaced has left the store", ErrConflict)
	}
	m.segments = slices.Replace(m.segments, start, end, segments...)
	return nil
}

func (m *manifest) find(id segment.ID) int {
	for i := range m.segments {
		if m.segments[i].summary.ID == id {
			return i
		}
	}
	return -1
}

// rewritePack has the commit move every live filter out of a pack.
func (m *manifest) rewritePack(file fileID) {
	for i := range m.packs {
		if m.packs[i].file == file {
			m.packs[i].rewrite = true
		}
	}
}

// retire drops the packs that no segment uses, and notes each file of base
// that m no longer needs.
func (m *manifest) retire(base *manifest, commitID uint64, unixMilli int64) {
	used := map[fileID]bool{}
	for i := range m.segments {
		used[m.segments[i].filter.pack] = true
	}
	m.packs = slices.DeleteFunc(m.packs, func(p packEntry) bool { return !used[p.file] })
	for _, p := range base.packs {
		if !used[p.file] {
			m.retired = append(m.retired, retiredFile{p.file, true, unixMilli})
		}
	}

	same := 0 // most commits only append
	for same < min(len(base.segments), len(m.segments)) && base.segments[same].file == m.segments[same].file {
		same++
	}
	for i := same; i < len(m.segments); i++ {
		used[m.segments[i].file] = true
	}
	for i := same; i < len(base.segments); i++ {
		if file := base.segments[i].file; !used[file] {
			m.retired = append(m.retired, retiredFile{file, false, unixMilli})
		}
	}
	// What the store's creator took for orphans may be a rival's first commit.
	m.retired = slices.DeleteFunc(m.retired, func(r retiredFile) bool { return r.kept() && r.file.writer == commitID })
}

// visitFiles visits every live or retired file.
func (m *manifest) visitFiles(visit func(fileID)) {
	for i := range m.segments {
		visit(m.segments[i].file)
	}
	for _, p := range m.packs {
		visit(p.file)
	}
	for _, r := range m.retired {
		visit(r.file)
	}
}

// list describes the segments to a caller, who may change what it gets.
func (m *manifest) list() []lookup.Segment {
	segments := make([]lookup.Segment, len(m.segments))
	for i, e := range m.segments {
		e.summary.Smallest, e.summary.Largest = slices.Clone(e.summary.Smallest), slices.Clone(e.summary.Largest)
		segments[i] = lookup.Segment{Name: e.name, Summary: e.summary}
	}
	return segments
}

func digest(envelope []byte) uint64 { return xxhash.Sum64(envelope) }
