package manifest

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/wire"
)

const (
	checkpointMagic       = "SKCP"
	checkpointHeaderBytes = 8

	// maxRootBytes of records stay in the root, which every commit writes again.
	maxRootBytes = 8 << 10
	// A new snapshot is taken once the edits are a snapshotShare of the last.
	// Replaying an edit costs a reader several times what its bytes in a snapshot do.
	snapshotShare = 4
)

// history is where the records of a generation lie. The first is a snapshot.
//
// The newest are in the root, which is the file that commits swap. When they grow
// too many, they go to an immutable checkpoint, which takes in the ones before it
// that are no larger. So an edit is written a logarithmic number of times, and
// snapshots cost a constant per byte of edits.
type history struct {
	first       uint64 // the generation of the snapshot
	checkpoints []checkpoint
	inRoot      []byte
}

type checkpoint struct {
	file      File
	sizeBytes int64
	checksum  uint64
	last      uint64 // the generation of its last record
	records   []byte // kept for the next to take in; nil for the first, which none does
}

// SizeBytes returns the size of the manifest's records, in its root and its checkpoints.
func (m *Manifest) SizeBytes() int64 {
	sizeBytes := int64(len(m.history.inRoot))
	for _, c := range m.history.checkpoints {
		sizeBytes += c.sizeBytes
	}
	return sizeBytes
}

// advance returns the generation that an edit makes of base, having written the
// checkpoint that it needs, if any.
func (p *Pending) advance(ctx context.Context, base *Manifest, e *Edit) (*Manifest, error) {
	if base.Generation == 0 || base.Format < NewestFormat {
		return p.advanceBySnapshot(ctx, base, e)
	}
	// The history has the names of files that were removed, and a rebuild of an index is meant to erase those.
	if base.Role == IndexRole && e.replacesAll(base) && !p.skipsCheckpoint {
		return p.advanceBySnapshot(ctx, base, e)
	}
	h := base.history
	records, err := base.appendEdit(slices.Clip(h.inRoot), e)
	if err != nil {
		return nil, err
	}
	if len(records) <= maxRootBytes || p.skipsCheckpoint {
		next := base.apply(e)
		next.history = history{first: h.first, checkpoints: h.checkpoints, inRoot: records}
		return next, nil
	}
	if staying := h.staying(len(records)); staying > 0 {
		return p.advanceByCheckpoint(ctx, base, e, staying)
	}
	return p.advanceBySnapshot(ctx, base, e)
}

// staying returns how many checkpoints stay as they are when the root's records,
// of so many bytes, move to a new one. If none does, it is time for a snapshot.
func (h *history) staying(rootBytes int) int {
	if len(h.checkpoints) == 0 {
		return 0
	}
	editBytes := int64(rootBytes)
	for _, c := range h.checkpoints[1:] {
		editBytes += c.sizeBytes
	}
	if editBytes > h.checkpoints[0].sizeBytes/snapshotShare {
		return 0
	}
	staying, takenBytes := len(h.checkpoints), int64(rootBytes)
	for staying > 1 && h.checkpoints[staying-1].sizeBytes <= takenBytes+takenBytes/2 {
		staying--
		takenBytes += h.checkpoints[staying].sizeBytes
	}
	return staying
}

// advanceBySnapshot starts the history afresh, in the newest format.
func (p *Pending) advanceBySnapshot(ctx context.Context, base *Manifest, e *Edit) (*Manifest, error) {
	e.retireCheckpoints(base.history.checkpoints)
	next := base.apply(e)
	if base.Format < NewestFormat {
		next.migrate(base, e.unixMilli)
	}
	records, err := next.appendSnapshot(nil)
	if err != nil {
		return nil, err
	}
	if len(records) <= maxRootBytes/2 {
		next.history = history{first: next.Generation, inRoot: records}
		return next, nil
	}
	c, err := p.writeCheckpoint(ctx, records, next.Generation)
	next.history = history{first: next.Generation, checkpoints: []checkpoint{c}}
	return next, err
}

// advanceByCheckpoint puts the edit, the root's records and those of all but so many
// checkpoints in a new one.
func (p *Pending) advanceByCheckpoint(ctx context.Context, base *Manifest, e *Edit, staying int) (*Manifest, error) {
	h := base.history
	e.retireCheckpoints(h.checkpoints[staying:])
	var records []byte
	for _, c := range h.checkpoints[staying:] {
		records = append(records, c.records...)
	}
	records, err := base.appendEdit(append(records, h.inRoot...), e)
	if err != nil {
		return nil, err
	}
	next := base.apply(e)
	c, err := p.writeCheckpoint(ctx, records, next.Generation)
	c.records = records
	next.history = history{first: h.first, checkpoints: append(slices.Clip(h.checkpoints[:staying]), c)}
	return next, err
}

func (e *Edit) retireCheckpoints(checkpoints []checkpoint) {
	for _, c := range checkpoints {
		e.retire = append(e.retire, Retired{c.file, e.unixMilli, c.sizeBytes})
	}
}

// writeCheckpoint stores records, of which the last makes the generation given.
func (p *Pending) writeCheckpoint(ctx context.Context, records []byte, last uint64) (checkpoint, error) {
	file, upload, err := p.Create(ctx, CheckpointFile)
	if err != nil {
		return checkpoint{}, err
	}
	data := append(appendHeader(nil, checkpointMagic), records...)
	_, err = upload.Write(data)
	c := checkpoint{file: file, sizeBytes: int64(len(data)), checksum: xxhash.Sum64(data), last: last}
	return c, upload.Finish(ctx, err)
}

func (m *Manifest) encodeRoot() []byte {
	h := &m.history
	b := appendHeader(make([]byte, 0, 512+len(h.inRoot)), magic)
	b = le.AppendUint64(b, m.Generation)
	b = le.AppendUint64(b, m.id())
	b = le.AppendUint64(b, h.first)
	b = append(b, byte(m.Role))
	b = appendList(b, h.checkpoints, appendCheckpoint)
	b = wire.AppendField(b, h.inRoot)
	return wire.Seal(b, 0)
}

func appendCheckpoint(b []byte, c checkpoint) []byte {
	b = appendFile(b, c.file)
	b = wire.AppendCount(b, c.sizeBytes)
	b = le.AppendUint64(b, c.checksum)
	return wire.AppendCount(b, c.last)
}
